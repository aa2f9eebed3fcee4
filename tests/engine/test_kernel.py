"""What a program asks of the kernel has the effect that it has natively."""

import signal

import pytest
from commands import run
from compiling import build
from engine_modes import CHECKED
from hazard import Outcome
from machine import CPU
from needs import needs_engine, require
from paths import ARCPROF, TESTS
from readers.report import Report

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

SOURCES = TESTS / "programs/engine/kernel"
# How a case ends if this kernel lacks its feature: as cases.h says, or at a missing entry point.
LACKING = 77, -signal.SIGSEGV
CASES = {
    "filters": "refusals short_list own_answers traps strict",
    "executable": "replaced moved nameless spellings flags busy",
    "memory": "far_break locked limited no_writable_code few_mappings",
    "entries": "interrupt vsyscall ring_mask" if CPU == "x86_64" else "ring_mask",
}


@pytest.fixture
def profile(tmp_path_factory, tmp_path):
    def run_case(source, case, *options):
        program = build(tmp_path_factory, SOURCES / f"{source}.c", "-O1", "-no-pie")
        native = Outcome([program, case], tmp_path)
        if native.status in LACKING:
            pytest.skip(f"needs a kernel with what {source}.c tries as {case}")
        assert native.status == 0, native.stderr
        command = [ARCPROF, "run", "-q", *options, program, case]
        done = Outcome(command, tmp_path, CHECKED, seconds=60)
        assert done.status == 0, done.stderr
        report = Report(tmp_path / "profile.arc")
        assert report.calls("leaf") == 10
        return report

    return run_case


@pytest.mark.parametrize("source, case", [(s, case) for s in CASES for case in CASES[s].split()])
def test_as_natively(profile, source, case):
    warnings = profile(source, case).warnings
    # These are warned of: a child that SIGKILL ends, and so many threads that they are summed.
    assert not warnings or case in ("strict", "few_mappings")


@pytest.mark.parametrize("case", ["breakpoint", "attach", "held_clone", "vfork_exec"])
def test_traced_child_runs_natively_and_is_named(profile, case):
    assert "tracers was traced" in profile("tracers", case, "--time").warnings


def test_clone_that_fails_is_no_thread_or_process(profile):
    facts = profile("entries", "bad_clones").json["facts"]
    assert (facts["threads"], facts["processes"]) == ("1", "1")


@pytest.mark.programs
def test_gdb_stops_at_a_breakpoint(tmp_path_factory):
    require("gdb")
    program = build(tmp_path_factory, SOURCES / "tracers.c", "-O1", "-no-pie")
    commands = "-ex", "break target", "-ex", "run target", "-ex", "backtrace"
    done = run(ARCPROF, "run", "gdb", "-nx", "-batch", *commands, program, timeout=300)
    assert "#0  target" in done.stdout and "was traced" in Report().warnings


@pytest.mark.parametrize("refused", ["clone3", "clone3,remap_file_pages,madvise,fallocate"])
def test_refused_calls_change_no_count(tmp_path_factory, refused):
    refuse = build(tmp_path_factory, TESTS / "programs/process/refuse.c")
    crowd = build(tmp_path_factory, SOURCES.parent / "crowd.c", "-O1")
    run(refuse, refused, ARCPROF, "run", "--stacks", crowd, "threads", 20)
    report = Report()
    assert (report.json["facts"]["threads"], report.calls("leaf")) == ("21", 200)
    assert not report.warnings
