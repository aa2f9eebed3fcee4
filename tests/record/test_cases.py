"""Programs of tests/cases on which other profilers go wrong, with counts known by reasoning."""

import pytest
from commands import arcprof
from compiling import compile_program
from machine import CPU, on_x86_64
from needs import needs_engine
from paths import TESTS
from readers.report import Report
from recording import folded_stacks

pytestmark = needs_engine

CASES = TESTS / "cases"


@pytest.fixture
def profile(in_empty_folder, tmp_path):
    def build_and_run(case, *flags, options=()):
        program = compile_program(CASES / case / "prog.c", tmp_path / "prog", "-O2", "-g", *flags)
        arcprof("run", *options, program)
        return Report()

    return build_and_run


def self_cost(report, name):
    return report.functions[name]["self"]["Ir"]


@on_x86_64
def test_instructions_after_a_loop_count_once(profile):
    assert self_cost(profile("skipped-instructions"), "drain") == 4000005


def test_clone_joins_its_function(profile):
    report = profile("clone-symbols")
    assert report.arcs["main", "weigh"]["calls"] == 100
    assert 0 < self_cost(report, "weigh") - 10**9 <= 500
    assert report.calls("frame_dummy") == 1


def test_threads_lose_no_call(profile):
    report = profile("threads-lose-calls", "-pthread")
    assert (report.calls("step"), report.calls("worker")) == (20000000, 4)


def test_library_is_counted(profile, tmp_path):
    source = CASES / "time-outside-executable/lib.c"
    library = compile_program(source, tmp_path / "libwork.so", "-O2", "-g", "-fPIC", "-shared")
    report = profile("time-outside-executable", library)
    for name, loops in ("churn", 1800000000), ("local_work", 200000000):
        assert report.calls(name) == 100 and 0 < self_cost(report, name) - loops <= 300


def test_stacks_tell_which_caller_reached_which_loop(profile):
    profile("unequal-calls", options=["--stacks"])
    rows = [(stack, cost) for stack, cost in folded_stacks().items() if ";dispatch;" in stack]
    assert {stack.partition(";main;")[2]: cost // 1000 for stack, cost in rows} == {
        "nightly;dispatch;rebuild": 990000,
        "interactive;dispatch;lookup": 10000,
    }


def test_program_built_for_gprof_still_writes_its_file(profile):
    report = profile("abrupt-exit", "-pg")
    counted = {callee: arc["calls"] for (by, callee), arc in report.arcs.items() if by == "serve"}
    assert counted == {"mcount" if CPU == "x86_64" else "_mcount": 1000}
    written = Report("--exe", "prog", "gmon.out")
    assert written.arcs["main", "serve"]["calls"] == 1000
