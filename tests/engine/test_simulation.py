"""The simulated caches and branch predictors across calls, regions, threads, forks and signals."""

from collections import Counter
from pathlib import Path

import pytest
from commands import arcprof
from compiling import build
from machine import CPU, on_x86_64
from needs import needs_engine, require_cpu
from readers.report import Report
from recording import record
from simulation import CACHES, PROGRAMS, RETURN_READS, SIMULATE, ours

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]


@pytest.fixture
def scenes(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "scenes.c", "-O1", "-Wl,-z,now")


def simulate(*arguments):
    return record(*CACHES, *arguments)


def test_periodic_dumps_come_as_often_as_asked(scenes):
    arcprof("valgrind", "--tool=callgrind", "--dump-every-bb=100000", scenes, "sweeps")
    parts = [Report(path) for path in Path().glob("callgrind.out.*")]
    assert sum(part.calls("sweep") for part in parts) == 64
    assert len(parts) in (11, 12)  # a block for each of 2 ** 20 lines, and a few to start


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_inclusive_costs_add_up(tmp_path_factory, options):
    program = build(tmp_path_factory, PROGRAMS / "kernels.c", "-O1")
    report = simulate("--branches", *options, program)
    for caller, callees in ("searches", ["search"]), ("dispatch", ["twice", "thrice"]):
        parts = [Counter(report.functions[name]["self"]) for name in (caller, *callees)]
        assert +Counter(report.arcs["main", caller]["inclusive"]) == sum(parts, Counter())
    assert report.functions["dispatch"]["self"]["Bim"] == pytest.approx(10000, rel=0.05)


def test_recycling_code_changes_no_event(scenes, monkeypatch):
    """The two values have one length, so that the program's stack lies at the same address."""
    monkeypatch.setenv("ARCPROF_CODE_CACHE", "0000000")
    plain = simulate("--branches", "--repeatable", scenes, "warm").totals
    monkeypatch.setenv("ARCPROF_CODE_CACHE", "0x10000")
    assert simulate("--branches", "--repeatable", scenes, "warm").totals == plain


def measured(report):
    return report.functions["measured"]["inclusive"]


def test_caches_stay_warm_while_not_collecting(scenes):
    costs = measured(simulate("--region=measured", scenes, "warm"))
    assert costs["Dr"] > 64 and costs["DLmr"] == 0


def test_switching_instrumentation_empties_the_caches(scenes, tmp_path):
    report = ours(tmp_path, *SIMULATE, scenes, "switched")
    assert (report.calls("measured"), measured(report)["DLmr"]) == (1, 64)


def test_each_thread_starts_cold(scenes):
    assert measured(simulate(scenes, "threads"))["DLmr"] == 3 * 64


def test_forked_child_starts_warm(scenes):
    arcprof("valgrind", "--tool=callgrind", *SIMULATE, scenes, "forked")
    reports = [Report(path) for path in Path().glob("callgrind.out.*")]
    [child] = [report for report in reports if report.calls("measured")]
    assert measured(child)["Dr"] > 64 and measured(child)["DLmr"] == 0


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_signals_lose_no_access(scenes, options):
    report = simulate("--branches", *options, scenes, "interrupted")
    turns, lines = report.calls("sweep"), (1 << 20) // 64
    sweep, fill = (report.arcs["interrupted", name]["inclusive"] for name in ("sweep", "fill"))
    assert (sweep["Dr"], sweep["Bc"]) == (turns * (lines + 1 + RETURN_READS), turns * (lines + 1))
    last_test = CPU == "x86_64"  # of a repeated string instruction
    assert (fill["Dw"], fill["Bc"]) == (turns << 20, turns * ((1 << 20) + last_test))
    assert fill["D1mw"] == turns * lines
    assert 0 <= sweep["D1mr"] - turns * lines <= 2 * turns  # the returns may miss too
    assert fill == report.functions["fill"]["self"]


def test_lines_of_a_handler_grow_old(scenes):
    assert simulate(scenes, "after_handler").functions["reuse"]["inclusive"]["D1mr"] == 2


def test_retried_access_counts_once(scenes):
    costs = simulate(scenes, "retried").functions["touch"]["self"]
    assert (costs["Dr"], costs["DLmr"]) == (64 + RETURN_READS, 64)


@pytest.mark.parametrize("options", [[], ["--stacks"]])
@on_x86_64
def test_interrupted_instruction_counts_once_in_every_event(tmp_path_factory, options):
    require_cpu("avx2")
    program = build(tmp_path_factory, PROGRAMS / "interrupted.c", "-O2", "-Wl,-z,now")

    def costs(how):
        functions = simulate("--branches", "--repeatable", *options, program, how).functions
        names, events = ("gathers", "masks", "locks", "copies"), ("Ir", "Dr", "Dw", "Bc", "Bcm")
        return {name: {event: functions[name]["self"][event] for event in events} for name in names}

    plain = costs("plain")
    assert (plain["gathers"]["Dr"], plain["masks"]["Dw"]) == (8_000_001, 8_000_000)
    assert costs("timer") == plain and costs("fault") == plain
    left = costs("leave")
    assert left["gathers"]["Dr"] <= 4 and left["masks"]["Dw"] == left["locks"]["Bcm"] == 0


def test_generated_code_is_simulated(scenes):
    costs = simulate("--branches", scenes, "generated").functions["run_generated"]
    called = Counter(costs["inclusive"]) - Counter(costs["self"])
    expected = [64 + 128 * RETURN_READS, 64, 64, 0]
    assert [called[event] for event in ("Dr", "Dw", "D1mr", "D1mw")] == expected
    assert costs["self"]["Bi"] == 128
