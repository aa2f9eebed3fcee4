"""`arcprof diff --per-call`, for harnesses that choose their own number of iterations."""

import csv
import re

import pytest
from commands import arcprof, diff_json
from writers.callgrind import write_profile


def diff(folder, *options, status=0):
    return arcprof("diff", *options, "old", "new", cwd=folder, status=status)


def write_timed_loop(path, turns, steps):
    """A harness that tries its loop three times. Each turn costs 100 and 10 for each step."""
    write_profile(path, {
        "main": (50, {"loop": 3}),
        "loop": (4 * turns, {"kernel": turns}),
        "kernel": (100 * turns, {"step": steps * turns}),
        "step": (10 * steps * turns, {}),
    })


@pytest.mark.parametrize("limit", ["0%", "kernel=0%", "Ir=0%"])
def test_per_call_sees_through_the_number_of_iterations(tmp_path, limit):
    options = "--per-call", f"--fail-above={limit}"
    write_timed_loop(tmp_path / "old", 1000, 10)
    write_timed_loop(tmp_path / "new", 1337, 10)
    assert "Passed: Ir of one call of kernel, 200 -> 200" in diff(tmp_path, *options).stdout
    write_timed_loop(tmp_path / "new", 500, 13)
    text = diff(tmp_path, *options, status=1).stdout
    assert re.search(r"\+30 .* step +more calls +10 -> 13", text)
    result = diff_json(*options, "old", "new", cwd=tmp_path, status=1)
    (check,) = result["checks"]
    assert (check["old"], check["new"], check["percent"], check["new_calls"]) == (200, 230, 15, 500)
    rows = csv.DictReader(diff(tmp_path, *options, "--format=csv", status=1).stdout.splitlines())
    assert [row["change"] for row in rows] == ["30"] and result["per_call"][0]["change"] == 30


def test_per_call_divides_a_timed_loop_by_its_iterations(tmp_path):
    turn = "benchmark::State::StateIterator::operator++()"
    loops = "BM_cheap(benchmark::State&)", "BM_dear(benchmark::State&)"
    for side, turns, cheap in ("old", 1000, 9), ("new", 700, 12):
        write_profile(tmp_path / side, {
            "main": (50, dict.fromkeys(loops, 4)),
            loops[0]: (cheap * turns, {turn: turns}),
            loops[1]: (9999 * 3 * turns, {turn: 3 * turns}),
            turn: (4 * turns, {}),
        })
    checks = diff_json("--per-call", "old", "new", cwd=tmp_path)["checks"]
    assert {check["function"]: (check["per"], check["old"], check["new"]) for check in checks} == {
        loops[0]: ("iteration", 10, 13), loops[1]: ("iteration", 10000, 10000)
    }


def test_per_call_refuses_what_has_no_calls(tmp_path):
    for side in "old", "new":
        write_profile(tmp_path / side, {"main": (5, {"once": 1}), "once": (1000, {})})
    assert "finds no costly function" in diff(tmp_path, "--per-call", status=2).stderr
    assert "counts no calls of main" in diff(tmp_path, "--per-call", "-fmain", status=2).stderr
    assert "one call of once, 1,000 -> 1,000" in diff(tmp_path, "--per-call", "-fonce").stdout
