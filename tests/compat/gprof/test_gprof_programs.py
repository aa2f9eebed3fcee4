"""The drop-in on real programs built with -pg, above all where gprof is wrong or silent."""

import os
import re
import shutil

import pytest
from commands import arcprof, report_json, run
from compiling import compile_program
from needs import require
from paths import TESTS
from readers.gprof import flat_rows, gprof, symbols_of
from writers.gmon import read_gmon

pytestmark = pytest.mark.sanitized

CASES, SOURCES = TESTS / "cases", TESTS / "programs" / "gprof"


def record(folder, source, *flags):
    compile_program(source, folder / "a.out", "-O2", "-g", "-pg", *flags)
    run(folder / "a.out", cwd=folder, status=None)


def set_samples(folder, samples):
    """Replace the histogram with so many samples in the middle of each named symbol."""
    require("nm")
    gmon, symbols = read_gmon(folder / "gmon.out"), symbols_of(folder / "a.out")
    low, high, bins = gmon.histograms[0]
    bins[:] = [0] * len(bins)
    for name, count in samples.items():
        address, size = symbols[name]
        bins[(address + size // 2 - low) * len(bins) // (high - low)] = count
    (folder / "gmon.out").write_bytes(gmon.gnu())


@pytest.fixture(scope="module")
def recorded_parser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parser")
    record(folder, SOURCES / "parser.c", SOURCES / "driver.c", "-O0")
    set_samples(folder, {"tick": 722, "sum": 78})
    return folder


@pytest.fixture
def parser(recorded_parser, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(recorded_parser, tmp_path, dirs_exist_ok=True)


def test_gprof_case_clone_symbols(tmp_path):
    record(tmp_path, CASES / "clone-symbols" / "prog.c")
    [(name, (seconds, calls))] = list(flat_rows(gprof(tmp_path, "-p").stdout).items())[:1]
    assert name.startswith("weigh.") and calls == 100 and seconds > 0
    assert list(flat_rows(gprof(tmp_path, "-pweigh").stdout)) == [name]
    functions = report_json("--exe", "a.out", "gmon.out", cwd=tmp_path)["functions"]
    assert [f["calls"] for f in functions if f["name"] == "weigh"] == [100]


@pytest.mark.parametrize("padding", [0, 5, 10])
def test_gprof_cold_part_keeps_its_cost_and_calls(tmp_path, padding):
    filler = tmp_path / "filler.s"
    filler.write_text(f'.section .note.GNU-stack\n.section .text.unlikely,"ax"\n.skip {padding}\n')
    # GCC splits off cold parts unasked on x86-64, but not on AArch64.
    record(tmp_path, filler, SOURCES / "cold.c", "-freorder-blocks-and-partition")
    set_samples(tmp_path, {"check.cold": 100})
    report = gprof(tmp_path).stdout
    assert flat_rows(report)["check.cold"][0] == pytest.approx(1, abs=0.01)
    assert re.search(r"25/25 +check\.cold \[", report)


def test_gprof_case_no_text_section(tmp_path):
    require("objcopy")
    record(tmp_path, CASES / "no-text-section" / "prog.c")
    run("objcopy", "--rename-section", ".text=.flash.text", "a.out", "fw", cwd=tmp_path)
    for options in [[], ["-l"], ["-c"]]:
        assert gprof(tmp_path, *options, "fw").stdout == gprof(tmp_path, *options).stdout
    rows = flat_rows(gprof(tmp_path, "fw").stdout)
    assert rows["in_flash"][1] == rows["in_ram"][1] == 50
    assert rows["in_flash"][0] > 0 and rows["in_ram"][0] > 0


def test_gprof_case_threads_lose_calls(tmp_path):
    record(tmp_path, CASES / "threads-lose-calls" / "prog.c", "-pthread")
    assert re.search("uses threads.*arcprof run", gprof(tmp_path).stderr)


def test_gprof_case_time_outside_executable(tmp_path):
    case = CASES / "time-outside-executable"
    compile_program(case / "lib.c", tmp_path / "libwork.so", "-O2", "-pg", "-fPIC", "-shared")
    record(tmp_path, case / "prog.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN")
    assert re.search(r"shared libraries \(libwork.so\).*arcprof run", gprof(tmp_path).stderr)

    compile_program(case / "libc-only.c", tmp_path / "only.o", "-O2", "-c")
    record(tmp_path, tmp_path / "only.o")
    set_samples(tmp_path, {})
    done = gprof(tmp_path)
    assert "no time accumulated" in done.stdout
    assert re.search("no samples.*shared libraries", done.stderr)
    assert re.search("no call counts.*-pg both to compile and to link", done.stderr)
    assert "no call-graph data" in gprof(tmp_path, "-q", status=2).stderr


def test_gprof_is_quiet_on_a_sound_profile(parser):
    assert gprof(parser).stderr == ""
    gprof(parser, "-s")
    assert gprof(parser, "a.out", "gmon.sum").stderr == ""


def test_gprof_warns_of_few_samples_and_unknown_symspecs(parser):
    set_samples(parser, {"tick": 4})
    warnings = gprof(parser, "-ptock").stderr
    assert "only 4 samples" in warnings and "'tock' names no function" in warnings


def test_gprof_explains_a_missing_profile(parser):
    (parser / "gmon.out").unlink()
    assert re.search("-pg both.*_exit.*signal.*arcprof run", gprof(parser, status=2).stderr)
    compile_program(SOURCES / "cold.c", parser / "plain")
    assert "not linked with -pg" in gprof(parser, "plain", status=2).stderr


def test_gprof_explains_a_wrong_executable(parser):
    require("strip")
    compile_program(SOURCES / "parser.c", parser / "other", SOURCES / "driver.c", "-pg", "-O1")
    assert "different executable" in gprof(parser, "other").stderr
    compile_program(SOURCES / "driver.c", parser / "swapped", SOURCES / "parser.c", "-pg")
    assert "different executable" in gprof(parser, "swapped").stderr
    run("strip", "a.out", "-o", "bare", cwd=parser)
    assert "stripped" in gprof(parser, "bare", status=2).stderr
    (parser / "wrapper").write_text("#!/bin/sh\n")
    assert ".libs" in gprof(parser, "wrapper", status=2).stderr
    assert "PROGRAM gmon.out" in gprof(parser, "gmon.out", status=2).stderr


def test_gprof_takes_symbols_from_a_debug_file(parser):
    require("objcopy")
    run("objcopy", "--only-keep-debug", "a.out", "a.debug", cwd=parser)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=a.debug", "a.out", "bare", cwd=parser)
    assert gprof(parser, "-l", "bare").stdout == gprof(parser, "-l").stdout


def test_gprof_undoes_the_relocation_of_a_pie(parser):
    expected, gmon, base = gprof(parser).stdout, read_gmon(parser / "gmon.out"), 0x55AA12345000
    gmon.histograms = [(low + base, high + base, bins) for low, high, bins in gmon.histograms]
    gmon.arcs = [(caller + base, callee + base, calls) for caller, callee, calls in gmon.arcs]
    (parser / "gmon.out").write_bytes(gmon.gnu())
    assert gprof(parser).stdout == expected


def test_gprof_takes_readable_names(tmp_path):
    record(tmp_path, SOURCES / "shapes.cpp", "-O0")
    rows = flat_rows(gprof(tmp_path, "-pshapes::Square::area", "-pbuild(int)").stdout)
    assert set(rows) == {"shapes::Square::area(int) const", "build(int)"}


def test_report_reads_a_gmon_out(parser):
    report = report_json("--exe", "a.out", "gmon.out", cwd=parser)
    functions = {f["name"]: f for f in report["functions"]}
    assert report["totals"] == {"cpu_ns": 8 * 10**9}
    assert (functions["tick"]["calls"], functions["tick"]["self"]["cpu_ns"]) == (722, 722 * 10**7)
    assert functions["main"]["inclusive"]["cpu_ns"] == pytest.approx(8 * 10**9, abs=100)
    assert any("estimates" in warning for warning in report["warnings"])
    table = arcprof("report", "--all", "--exe", "a.out", "gmon.out", cwd=parser).stdout
    assert re.search(r"^ +0 +0\.00% .*~.* product ", table, re.M), "a cycle's member is estimated"
    assert "--exe" in arcprof("report", "gmon.out", cwd=parser, status=2).stderr


def test_gprof_takes_a_call_of_a_library_for_no_mismatch(tmp_path):
    (tmp_path / "work.c").write_text("void work(void) {}\n")
    (tmp_path / "a.c").write_text("void work();\nvoid own() {}\nint main() { own(); work(); }\n")
    flags = "-pg", "-fPIC", "-shared"
    library = compile_program(tmp_path / "work.c", tmp_path / "libwork.so", *flags)
    record(tmp_path, tmp_path / "a.c", "-O0", library)
    done = gprof(tmp_path, "-p")
    assert flat_rows(done.stdout)["own"][1] == 1
    assert "libwork.so) are missing" in done.stderr and "different" not in done.stderr


def test_gprof_tells_of_an_executable_that_is_newer(parser):
    later = (parser / "gmon.out").stat().st_mtime + 1
    os.utime(parser / "a.out", (later, later))
    assert "a.out is newer than gmon.out" in gprof(parser).stderr
    assert "is newer" in report_json("--exe", "a.out", "gmon.out", cwd=parser)["warnings"][0]


def test_gprof_tells_of_folded_functions(tmp_path):
    require("ld.gold")
    flags = "-fno-ipa-icf", "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all"
    record(tmp_path, TESTS / "programs" / "symbols" / "folded.c", *flags)
    [told] = [line for line in gprof(tmp_path).stderr.splitlines() if "one copy" in line]
    assert "crc" in told and "hash_key" in told
    for name in "crc", "hash_key":
        arcprof("report", "--function", name, "--exe", "a.out", "gmon.out", cwd=tmp_path)
