"""Counting a part of a run: --region, --start, and the calls of arcprof.h."""

import pytest
from commands import arcprof, run
from compiling import build
from machine import for_x86_64
from needs import needs_engine
from paths import ROOT, TESTS
from readers.report import Report
from recording import record

pytestmark = [needs_engine, pytest.mark.sanitized]


def test_region_takes_in_worker_threads(modes, tmp_path_factory):
    program = build(tmp_path_factory, TESTS / "cases/region-with-workers/prog.c", "-O2")
    report = record("--region", "region", program)
    assert report.calls("crunch") == 2
    assert report.functions["crunch"]["self"]["Ir"] > 0.999 * report.totals["Ir"] > 19_900_000
    assert not {"setup", "mix"} & set(report.functions)


@pytest.mark.parametrize(
    "pattern, calls",
    [("*::solve", 1), ("Box<int>::get", 10), ("twice", 100), ("_Z5twiceIiET_S0_", 100)],
)
def test_region_is_named_as_people_write_it(modes, tmp_path_factory, pattern, calls):
    program = build(tmp_path_factory, TESTS / "programs/record/names.cc", "-O0")
    assert record("--region", pattern, program).calls("leaf") == calls


def test_empty_region_is_explained(modes):
    assert "No function matches --region wrok" in record("--region", "wrok", modes).warnings
    assert "entered no region" in record("--region", "work", modes).warnings
    assert "never switched on" in record("--start=off", modes).warnings


def test_header_marks_regions(modes):
    assert run(modes, "regions", 5).stdout == "0\n"
    assert arcprof("run", "--start=regions", modes, "regions", 5).stdout == "1\n"
    assert (Report().calls("leaf"), Report().calls("left")) == (5 + 7, 0)


def test_header_zeroes_and_dumps(modes):
    assert record(modes, "parts", 2).calls("leaf") == 103
    assert [Report("--part", part).calls("leaf") for part in (1, 2, 3)] == [1, 2, 100]
    assert "first" in arcprof("report", "--by=part").stdout
    report = record(modes, "parts", 300)
    assert report.calls("leaf") == 300 * 301 // 2 + 100 and "later dumps" in report.warnings


@pytest.mark.parametrize(
    "flags", ["-std=c89", for_x86_64("-masm=intel"), "-xc++", "-DARCPROF_DISABLE"]
)
def test_header_compiles_cleanly(tmp_path, flags):
    source = '#include "arcprof.h"\nint main(void) { return arcprof_is_running(); }'
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT}/include"]
    run("gcc", *strict, "-xc", flags, "-", "-o", tmp_path / "a", input=source)
    run(tmp_path / "a")
