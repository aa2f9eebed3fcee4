"""When the engine translates code anew, for a hot layout or a recycle, and when it does not."""

import os

import pytest
from commands import arcprof, run
from compiling import build
from hazard import Hazard
from needs import needs_engine
from paths import ARCPROF, TESTS
from readers.report import Report
from recording import record

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

SOURCES = TESTS / "programs/engine"


@pytest.mark.parametrize(
    "arguments, function, calls", [([], "step", 40_000_000), (["r"], "recurse", 2 * 7_049_155)]
)
def test_threads_that_are_always_busy_are_laid_out(arguments, function, calls):
    source = SOURCES / "busy_threads.c"
    run("gcc", "-O1", "-pthread", source, "-o", "busy")
    # Without the check in its loops, a thread would come to the engine only once, at its end.
    arcprof("run", "./busy", *arguments, env={**os.environ, "ARCPROF_LAYOUT_AFTER": "1000000"})
    report = Report()
    assert report.calls(function) == calls and not report.warnings
    assert int(report.json["facts"]["recycled"].removeprefix("hot layout ")) >= 2


def test_new_phase_in_a_new_thread_gets_a_layout():
    run("gcc", "-O1", "-pthread", SOURCES / "phases.c", "-o", "phases")

    def layouts(*arguments):
        arcprof("run", "./phases", *arguments)
        return int(Report().json["facts"]["recycled"].removeprefix("hot layout "))

    assert layouts() == layouts("same") + 1


@pytest.mark.sanitized
def test_recycled_code_cache_loses_no_count(modes):
    """The sizes have one length, so that the program's start-up costs the same."""

    def counts(**variables):
        report = record("--repeatable", modes, "descend", 50, env=variables)
        return {n: (f["calls"], f["self"], f["inclusive"]) for n, f in report.functions.items()}

    assert counts(ARCPROF_CODE_CACHE="00131072") == counts(ARCPROF_CODE_CACHE="67108864")
    assert "recycled" not in Report().json["facts"]
    counts(ARCPROF_CODE_CACHE="00131072")
    assert Report().json["facts"]["recycled"].startswith("code cache full ")


def test_a_system_call_that_restarts_between_two_recyclings(tmp_path_factory):
    source = SOURCES / "restart_between_recycles.c"
    arcprof("run", "-q", build(tmp_path_factory, source, "-O1", "-w", "-pthread"))
    report = Report()
    assert "code changed 2" in report.json["facts"]["recycled"]
    assert report.json["warnings"] == []


@pytest.mark.parametrize("linking", ["", "-Wl,-z,noseparate-code,-z,max-page-size=0x20000"])
def test_unloading_libraries_keeps_the_translations(linking, tmp_path):
    """The second way leaves a hole between a library's code and its data, as is usual on Arm."""
    hazard = Hazard(TESTS / "hazards/dlclose_reuse.c")
    hazard.header["build"] = [f"{command} {linking}" for command in hazard.header["build"]]
    hazard.build(tmp_path)
    run(ARCPROF, "run", hazard.program, cwd=tmp_path)
    report = Report(tmp_path / "profile.arc")
    assert report.calls("first") == 300 and "recycled" not in report.json["facts"]
