"""The report of a random profile, against the stacks that it was made from."""

import pytest
from commands import report_json
from writers.random_profiles import KINDS, LIBRARY, random_stacks, write_random_profile

pytestmark = pytest.mark.sanitized


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("my_code", [[], ["--my-code-only"]])
def test_what_is_not_marked_is_true(kind, my_code, tmp_path):
    for seed in range(4):
        path = write_random_profile(tmp_path / "p.arc", seed, kind)
        report = report_json(path, "--by=line", "--thread=2", *my_code)
        stacks = [
            ([s for frame in frames for s in frame if not (my_code and s[0] in LIBRARY)], costs[0])
            for thread, frames, costs in random_stacks(seed)
            if thread == 2
        ]
        assert report["totals"]["Ir"] == sum(cost for _, cost in stacks) and report["lines"]
        for f in report["functions"]:
            own = sum(cost for steps, cost in stacks if steps[-1][0] == f["name"])
            below = sum(cost for steps, cost in stacks if f["name"] in dict(steps))
            assert f["self"]["Ir"] == own or "Ir" in f["self_estimated"]
            assert f["inclusive"]["Ir"] == below or "Ir" in f["estimated"]
            assert not f["estimated"] or f["inlined"] or kind == "arcs"
        for row in report["lines"]:
            place = row["function"], row["line"]
            own = sum(cost for steps, cost in stacks if steps[-1] == place)
            below = sum(cost for steps, cost in stacks if place in steps)
            assert row["self"]["Ir"] == own or row["self_estimated"]["Ir"]
            assert row["inclusive"]["Ir"] == below or row["inclusive_estimated"]["Ir"]
            assert kind != "lines" or not row["inclusive_estimated"]["Ir"]
