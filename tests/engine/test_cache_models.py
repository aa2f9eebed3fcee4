"""Write-backs, prefetching and cache use: against Callgrind, and by reasoning."""

from collections import Counter

import pytest
from record_support import Dump, Report, build, needs_engine
from support import ARCPROF, TESTS, arcprof, require, run

pytestmark = needs_engine

USUAL = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=1048576,16,64"]
ODD = ["--I1=1024,2,32", "--D1=3072,3,32", "--LL=196608,3,32"]
LARGE = ["--I1=65536,32,256", "--D1=65536,32,256", "--LL=1048576,64,256"]  # all misses go to C
KERNELS = "fill copy backwards one_field transpose histogram across_lines".split()
WRITE_BACKS, PREFETCHES, USE = "--simulate-wb=yes", "--simulate-hwpref=yes", "--cacheuse=yes"
LINES = 4096
ONE_WORD_RUNS = 6 + 1 + 1  # in the recursion, the thread and the child


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def line_use(tmp_path_factory):
    return build(tmp_path_factory, TESTS / "programs/simulation/line_use.c", "-O1", "-Wl,-z,now")


def callgrind(launcher, *arguments):
    run(*launcher, "--tool=callgrind", "--callgrind-out-file=out", *arguments)
    return Report("out")


@pytest.mark.parametrize("caches", [USUAL, ODD, LARGE], ids=["usual", "odd", "large"])
@pytest.mark.parametrize(
    "options, events",
    [
        ([WRITE_BACKS], "DLdmr DLdmw"),
        ([PREFETCHES], "DLmr DLmw"),
        ([WRITE_BACKS, PREFETCHES], "DLdmr DLdmw"),
        ([USE, "--branch-sim=yes"], "AcCost1 SpLoss1 AcCost2 SpLoss2"),
    ],
    ids=["write-backs", "prefetches", "both", "use"],
)
def test_kernels_agree_with_callgrind(tmp_path_factory, tmp_path, caches, options, events):
    require("valgrind")
    program = build(tmp_path_factory, TESTS.parent / "bench/workloads/memory.c", "-O2")
    theirs = callgrind(["valgrind"], *caches, *options, program, "all")
    header = Dump(tmp_path / "out").header
    mine = callgrind([ARCPROF, "valgrind"], *caches, *options, program, "all")
    for key in "events", "positions":
        assert Dump(tmp_path / "out").header(key) == header(key)
    compared = Counter()
    for name in KERNELS:
        for cost in "self", "inclusive":
            expected, found = theirs.functions[name][cost], mine.functions[name][cost]
            for event in (event for event in expected if expected[event] > 10000):
                assert found[event] == pytest.approx(expected[event], rel=0.03), (name, event)
                compared[event] += 1
        for event in events.split():  # what is rare there is rare here
            assert found[event] <= max(1.03 * expected[event], 11000), (name, event)
    assert compared.keys() >= set(events.split())


@pytest.mark.parametrize(
    "options, sentence",
    [([WRITE_BACKS, PREFETCHES], "never hit"), ([USE, WRITE_BACKS], "neither write-backs nor")],
)
def test_models_that_clash_are_told_of(options, sentence):
    result = arcprof("valgrind", "--tool=callgrind", *options, "true")
    assert sentence in result.stderr
    assert ("DLdmw" in result.stderr) == (USE not in options)


def test_lines_that_are_charged_early_are_told_of(line_use, monkeypatch):
    arguments = "valgrind", "--tool=callgrind", USE, line_use
    assert "warning" not in arcprof(*arguments).stderr
    monkeypatch.setenv("ARCPROF_CODE_CACHE", "0x10000")
    assert "AcCost2 and SpLoss2 are too high" in arcprof(*arguments).stderr


@pytest.mark.parametrize(
    "options, tuning",
    [
        ([], {}),
        (["--stacks", "--branches"], {}),
        ([], {"ARCPROF_LAYOUT_AFTER": "1000"}),
        ([], {"ARCPROF_CONTEXT_ENTRIES": "50"}),
    ],
)
def test_waste_goes_to_the_code_and_the_calls_that_fetched(line_use, monkeypatch, options, tuning):
    for name, value in tuning.items():
        monkeypatch.setenv(name, value)
    arcprof("run", "-q", "--cacheuse", *USUAL, *options, line_use)
    report = Report()
    assert "checks" not in report.warnings
    for name, cost, runs, wasted in [
        ("one_word", "self", ONE_WORD_RUNS, 56),
        ("every_word", "self", 1, 0),
        ("first_word", "self", 1, 32),
        ("finishes_lines", "inclusive", 1, 32),
        ("strings", "self", 1, 16),
        ("recurses", "inclusive", 6, 56),
        ("in_thread", "inclusive", 1, 56),
    ]:
        costs = report.functions[name][cost]
        near = dict(abs=64 * 16)  # a return may miss too
        assert costs["fetched_bytes"] == pytest.approx(runs * LINES * 64, **near), name
        assert costs["wasted_bytes"] == pytest.approx(runs * LINES * wasted, **near), name


def test_finding_waste_changes_no_miss(line_use):
    arcprof("run", "-q", "--repeatable", "--region=finishes_lines", "--cache", line_use)
    plain = Report().totals
    arcprof("run", "-q", "--repeatable", "--region=finishes_lines", "--cacheuse", line_use)
    totals = Report().totals
    assert {event: totals[event] for event in plain} == plain
    assert totals["fetched_bytes"] == 64 * (plain["D1mr"] + plain["D1mw"])
