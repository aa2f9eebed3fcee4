"""Loops, on programs whose counts are known."""

import csv
import re

import pytest
from commands import arcprof, report_json, run
from compiling import compile_program
from loop_programs import PROGRAMS, loop_line, record
from machine import on_x86_64
from needs import needs_engine, require
from readers.page_data import needs_viewer, view

pytestmark = needs_engine


def loops(folder, *options):
    rows = report_json("--by", "loop", *options, cwd=folder)["loops"]
    return [row for row in rows if row["object"].endswith("/prog")]


def at(rows, source, comment):
    """The rows of the loop that has this comment."""
    return [row for row in rows if row["line"] == loop_line(source, comment)]


def counts(rows):
    return sorted((row["entries"], row["iterations"]) for row in rows)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    record("shapes.c", folder, "-O2", "-g")
    return folder


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-Os"])
def test_lines_and_counts_are_those_of_the_source(tmp_path, compiler, level):
    record("shapes.c", tmp_path, level, "-g", compiler=compiler)
    rows = loops(tmp_path)
    expected = {
        "rounds": [(1, 5)],
        "outer": [(5, 100)],
        "inner": [(100, 3000)],
        "search": [(5, 250)],
        "cold": [(5, 500)],
        "recursive": [(121, 363)],
        "inlined": [(1, 10), (1, 30)],
    }
    assert {name: counts(at(rows, "shapes.c", name)) for name in expected} == expected
    assert counts(row for row in rows if row["function"] == "drain") == [(5, 50)]
    assert not any(row["function"] == "clear" or row["entries_estimated"] for row in rows)
    (outer,), (inner,) = at(rows, "shapes.c", "outer"), at(rows, "shapes.c", "inner")
    assert (outer["parent"], inner["parent"], inner["depth"]) == (None, outer["id"], 1)
    assert inner["trips"] == 30


def test_costs_agree_with_those_of_functions(shapes):
    rows = loops(shapes)
    functions = {f["name"]: f for f in report_json(cwd=shapes)["functions"]}
    leaf = functions["leaf"]["self"]["Ir"] // functions["leaf"]["calls"]
    (outer,), (inner,) = at(rows, "shapes.c", "outer"), at(rows, "shapes.c", "inner")
    assert inner["self"]["Ir"] % 3000 == 0
    assert inner["inclusive"]["Ir"] == inner["self"]["Ir"] + 3000 * leaf
    assert outer["self_with_inner"]["Ir"] == outer["self"]["Ir"] + inner["self"]["Ir"]
    assert outer["inclusive"]["Ir"] == outer["self"]["Ir"] + inner["inclusive"]["Ir"]
    for name, function in [("cold", "with_cold_part"), ("recursive", "descend")]:
        (row,) = at(rows, "shapes.c", name)
        whole = functions[function]["inclusive"]["Ir"]
        assert whole - 100 < row["inclusive"]["Ir"] < whole
        assert not row["inclusive_estimated"]["Ir"]


def test_filters_keep_just_their_loops(shapes):
    assert counts(loops(shapes, "--focus", "nest")) == [(5, 100), (100, 3000)]
    (inner,) = at(loops(shapes, "--ignore", "leaf"), "shapes.c", "inner")
    assert inner["inclusive"] == inner["self"] and inner["iterations"] == 3000


def test_a_listed_loop_brings_those_around_it(shapes):
    options = ["--by=loop", "--top=1", "--focus=main", "--format=csv"]
    text = arcprof("report", *options, cwd=shapes).stdout
    rows = list(csv.DictReader(text.splitlines()))
    assert [(row["function"], row["depth"]) for row in rows] == [("nest", "0"), ("nest", "1")]


def test_annotate_marks_lines_and_instructions(shapes):
    text = arcprof("annotate", "--all", cwd=shapes).stdout
    assert re.search(r"inner \*/\n +\^ loop: 100 entries, 3,000 iterations, 30 each\n", text)
    assert re.search(r"inlined \*/\n +\^ loop: 2 entries, 40 iterations, 20 each\n", text)
    code = arcprof("annotate", "--asm", "-f", "drain", cwd=shapes).stdout
    assert "loop: 5 entries, 50 iterations, 10 each" in code


@on_x86_64
def test_a_vector_body_and_its_remainder_are_one_loop(tmp_path):
    record("vectors.c", tmp_path, "-O2", "-g", "-fno-unroll-loops", compiler="clang")
    (row,) = at(loops(tmp_path), "vectors.c", "axpy")
    assert (row["copies"], row["entries"], row["iterations"]) == (2, 100, 100 * (250 + 3))
    assert not row["entries_estimated"]
    code = arcprof("annotate", "--asm", "-f", "axpy", cwd=tmp_path).stdout
    assert "loop, copy 2 of 2: 100 entries, 300 iterations, 3 each" in code


def test_a_copy_with_the_line_of_its_body_joins_the_others(tmp_path):
    record("vectors.c", tmp_path, "-O3", "-g")
    rows = [row for row in loops(tmp_path) if row["function"] == "multiply"]
    assert [row["depth"] for row in rows] == [0, 1, 2]
    assert rows[2]["line"] == loop_line("vectors.c", "multiply")


def test_loops_in_the_library_and_through_exceptions(tmp_path):
    record("library.cc", tmp_path, "-O1", "-g", compiler="g++")
    rows = [row for row in loops(tmp_path) if row["file"].endswith("library.cc")]
    assert counts(at(rows, "library.cc", "sum")) == [(1, 100)]
    (row,) = at(rows, "library.cc", "catches")
    assert (row["entries"], row["iterations"], row["entries_estimated"]) == (1, 100, True)


def test_without_lines_a_loop_has_an_address(tmp_path):
    program = compile_program(PROGRAMS / "shapes.c", tmp_path / "prog", "-O0", "-g0")
    arcprof("run", "-q", program, cwd=tmp_path)
    rows = [row for row in loops(tmp_path) if row["function"] == "nest"]
    assert counts(rows) == [(5, 100), (100, 3000)]
    assert f"prog+0x{rows[0]['address']}" in arcprof("report", "--by=loop", cwd=tmp_path).stdout


@needs_viewer
def test_the_page_marks_each_inlined_copy(shapes):
    page = view(cwd=shapes)
    for chunk in ["slice-0-0-all", "code-0-0"]:
        assert "loop: 1 entry, 30 iterations" in page[chunk]["loopTexts"]


def test_a_profile_without_jumps_is_refused(tmp_path):
    (tmp_path / "stacks.folded").write_text("main;work 10\n")
    result = arcprof("report", "--by=loop", "stacks.folded", cwd=tmp_path, status=2)
    assert "counts of jumps" in result.stderr and "arcprof run" in result.stderr


def test_counts_that_callgrind_leaves_open_are_marked(shapes):
    require("valgrind")
    options = ["--dump-instr=yes", "--collect-jumps=yes", "--callgrind-out-file=theirs"]
    run("valgrind", "--tool=callgrind", *options, shapes / "prog", cwd=shapes)
    rows = loops(shapes, "theirs")
    (inner,), (cold,) = at(rows, "shapes.c", "inner"), at(rows, "shapes.c", "cold")
    assert (inner["entries"], inner["iterations"], inner["entries_estimated"]) == (100, 3000, False)
    assert cold["entries_estimated"] or counts([cold]) == [(5, 500)]


NESTED = [(12, 5, 100), (13, 100, 3000)]


@pytest.mark.parametrize("first_line, tests, way_back, expected", [
    (14, 3000, "jcnd=95/95 0x14 14", NESTED),
    (14, 3095, "jump=95 0x18 13", NESTED),  # later rounds enter the inner loop at its test
    (12, 3000, "jcnd=95/95 0x14 12", [(12, 5, 3000)]),  # so line 13 is a `continue`
])
def test_outer_loop_with_no_code_before_the_inner(first_line, tests, way_back, expected, tmp_path):
    (tmp_path / "made").write_text(
        "positions: instr line\nevents: Ir\nob=/prog\nfl=made.c\n"
        f"fn=main\n0x4 1 5\ncfn=nest\ncalls=5 0x10 11\n0x4 1 {3205 + tests}\n"
        f"fn=nest\n0x10 11 5\n0x14 {first_line} 3000\n"
        f"0x18 13 {tests}\njcnd={tests - 100}/{tests} 0x14 {first_line}\n0x18 13\n"
        "0x1c 12 100\njcnd=5/100 0x24 17\n0x1c 12\n"
        f"0x20 13 95\n{way_back}\n0x20 13\n0x24 17 5\n"
    )
    rows = loops(tmp_path, "--all", "made")
    assert sorted((row["line"], row["entries"], row["iterations"]) for row in rows) == expected


def test_loops_have_time_too(tmp_path):
    record("findings.c", tmp_path, "-O1", "-g")
    arcprof("run", "-q", "--time", tmp_path / "prog", "short", cwd=tmp_path)
    rows = loops(tmp_path)
    (inner,) = at(rows, "findings.c", "mix")
    (outer,) = [row for row in rows if row["id"] == inner["parent"]]
    assert counts([inner]) == [(1_000_000, 3_000_000)]
    assert outer["inclusive"]["cpu_ns"] == outer["self"]["cpu_ns"] + inner["self"]["cpu_ns"]
