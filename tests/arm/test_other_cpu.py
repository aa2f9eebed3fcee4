"""arcprof for AArch64 agrees with arcprof for x86-64, and with the machine's own counter."""

import os

import pytest
from commands import arcprof, run
from compiling import compile_program
from hazard import measure
from needs import needs_engine
from paths import ARCPROF, BUILD, READER_BUILD, ROOT, TESTS
from readers.report import Report

pytestmark = [pytest.mark.machine("counting"), pytest.mark.usefixtures("in_empty_folder")]

WORKLOADS = ROOT / "bench/workloads"
PROGRAMS = {
    "c": (WORKLOADS / "calls.c", "-DDEPTH=22"),
    "c++": (TESTS / "programs/engine/mixed.cc", "-std=c++17"),
    "fortran": (TESTS / "programs/engine/mixed.f90",),
}


@pytest.mark.parametrize("name", ["version-1.arc", "features.out", "shop.perf"])
def test_report_is_the_same(name):
    command = ["report", "--format", "json", TESTS / "fixtures/formats" / name]
    on_arm, on_host = (run(each / "arcprof", *command).stdout for each in (BUILD, READER_BUILD))
    assert on_arm == on_host and '"functions"' in on_host


@needs_engine
@pytest.mark.parametrize("language", PROGRAMS)
def test_total_is_that_of_the_counter(language, tmp_path):
    """The counter also takes in a little for each interrupt and page fault."""
    source, *flags = PROGRAMS[language]
    program = compile_program(source, tmp_path / "program", "-O2", *flags)
    count = compile_program(ROOT / "scripts/arm/count.c", tmp_path / "count", "-O2")
    native = run(count, program)
    assert arcprof("run", "-q", program).stdout == native.stdout
    total = Report("profile.arc").totals["Ir"]
    assert total == pytest.approx(int(native.stderr), rel=0.001)


def own_calls(profiler, program):
    """Those between the functions of the source file."""
    run(profiler, "run", "-q", program)
    arcprof("export", "--to", "callgrind", "-o", "exported", "profile.arc")
    own = {
        function["name"] for function in Report("profile.arc").json["functions"]
        if function["object"] == str(program) and function["file"]
    }
    figures = measure([program.with_name("exported")])
    return {key: n for key, n in figures.items() if key[0] == "calls" and own >= set(key[1:])}


@needs_engine
@pytest.mark.parametrize("language", PROGRAMS)
def test_calls_are_those_on_x86_64(language, tmp_path, monkeypatch):
    source, *flags = PROGRAMS[language]
    on_arm = own_calls(ARCPROF, compile_program(source, tmp_path / "a", "-O0", "-g", *flags))
    monkeypatch.setenv("PATH", os.defpath)  # this machine's compilers
    program = compile_program(source, tmp_path / "b", "-O0", "-g", *flags)
    assert on_arm == own_calls(READER_BUILD / "arcprof", program)
    assert sum(on_arm.values()) > 1000
