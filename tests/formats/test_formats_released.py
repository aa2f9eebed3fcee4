"""Files that released versions of arcprof wrote, and the figures that those versions showed.

Never make these files again; a new version of the format adds a folder of its own. In the program
behind them, left() calls leaf() once and right() calls it twice. ranks.arc is the merge of two runs
with --stacks --cache --branches, and samples.arc is from `arcprof sample`.
"""

import pytest
from commands import report_json
from profile_files import FIXTURES, export, parse_folded
from readers.report import calls, costs

pytestmark = pytest.mark.sanitized

VERSION_1 = FIXTURES / "version-1"


def test_the_version_that_is_written_has_its_files():
    written = export("arc", FIXTURES / "features.out", text=False)
    version = int.from_bytes(written[8:12], "little")
    assert list((FIXTURES / f"version-{version}").glob("*.arc"))


def test_counts_and_stacks_of_version_1():
    report = report_json(VERSION_1 / "ranks.arc")
    totals = {"Ir": 12946, "Dr": 3232, "Dw": 3238, "I1mr": 6, "D1mw": 4, "Bc": 1606, "Bcm": 50}
    assert totals.items() <= report["totals"].items()
    inclusive = {"_start": 12946, "left": 3246, "right": 9680, "leaf": 12878}
    assert costs(report, "inclusive") == inclusive
    assert calls(report) == {
        ("_start", "left"): 2, ("_start", "right"): 2, ("left", "leaf"): 2, ("right", "leaf"): 4,
    }
    assert parse_folded(export("folded", VERSION_1 / "ranks.arc")) == {
        "_start": 20, "_start;left": 20, "_start;right": 28,
        "_start;left;leaf": 3226, "_start;right;leaf": 9652,
    }


def test_ranks_of_version_1():
    imbalance = report_json("--imbalance", VERSION_1 / "ranks.arc")["imbalance"]
    assert {r["file"]: r["work"] for r in imbalance["ranks"]} == {"0.arc": 3273, "1.arc": 9673}
    leaf = next(row["self"] for row in imbalance["functions"] if row["function"] == "leaf")
    assert (leaf["min"], leaf["mean"], leaf["max"]) == (3239, 6439, 9639)


def test_samples_of_version_1():
    report = report_json(VERSION_1 / "samples.arc")
    event = report["event_details"]["cpu_ns"]
    assert (event["accuracy"], event["period"]) == ("sampled", 1_000_000)
    assert "25 of 25 stacks do not reach" in report["warnings"][0]
    assert parse_folded(export("folded", VERSION_1 / "samples.arc")) == {
        "[cut stack];_start;left;leaf": 6_000_000, "[cut stack];_start;right;leaf": 19_000_000,
    }
