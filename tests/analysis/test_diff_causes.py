"""A comparison gives a cause, or a warning, only where the profiles show it."""

import json
import re

import pytest
from commands import arcprof, diff_json, report_json, run
from compiling import compile_program
from machine import CPU, on_x86_64
from needs import needs_engine, require
from paths import TESTS

pytestmark = needs_engine

PROGRAMS = TESTS / "programs/diff"


def record(folder, name, *arguments, options=()):
    command = "run", "--quiet", "--repeatable", *options, "-o", name, "./prog", *arguments
    arcprof(*command, cwd=folder, env={})


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_entries_to_inlined_functions_are_counted_from_the_jumps(compiler, tmp_path):
    require(compiler)
    run(compiler, "-O2", "-g", PROGRAMS / "entries.c", "-o", tmp_path / "prog")
    record(tmp_path, "profile.arc")
    found = {
        f["name"]: (f["entries"], f["entries_estimated"])
        for f in report_json(cwd=tmp_path)["functions"]
        if f["inlined"] and f["file"].endswith("entries.c")
    }
    assert found == {
        "classify": (30000, False),
        "count_digits": (30000, False),
        "look_up": (30000, False),
        "record": (10000, False),
        "scramble": (30000, True),  # with no branch, it might have been vectorised
    }
    assert "entered 10,000 times" in arcprof("report", "-f", "record", cwd=tmp_path).stdout


def test_an_inlined_function_that_runs_more_often_has_more_calls(tmp_path):
    compile_program(PROGRAMS / "inlined_node.c", tmp_path / "prog", "-O2", "-g")
    record(tmp_path, "old", 50)
    record(tmp_path, "new", 200)
    first = diff_json("old", "new", cwd=tmp_path)["functions"][0]
    assert (first["name"], first["cause"]) == ("node", "more calls")
    assert (first["old"]["calls"], first["new"]["calls"]) == (52, 202)


def test_an_edited_line_is_paired_by_what_it_calls(tmp_path):
    old = (PROGRAMS / "edited_line.c").read_text()
    new = re.sub(r".*s \+= validate.*\n", "", old).replace("fib(12)", "fib(14)")
    for name, text in ("old", old), ("new", new):
        (tmp_path / "p.c").write_text(text)
        compile_program("p.c", tmp_path / "prog", "-O1", "-g", "-fno-ipa-pure-const")
        record(tmp_path, name)
    command = "annotate", "--format=json", "-f", "work", "--diff", "old", "new"
    lines = json.loads(arcprof(*command, cwd=tmp_path).stdout)["lines"]
    (edited,) = [line for line in lines if "fib(14)" in (line["source"] or "")]
    assert edited["inclusive_change"] > (1_000_000 if CPU == "x86_64" else 500_000)
    (gone,) = [line for line in lines if line["inclusive_change"] < -10_000_000]
    assert gone["new"]["line"] is None


@on_x86_64
def test_a_string_routine_that_got_dearer_points_to_moved_data(tmp_path):
    for name, text in ("old", "usage"), ("new", "usage: a FILE [more options] [and yet more ones]"):
        flags = "-O2", "-g", "-fno-builtin", f'-DMSG="{text}"'
        compile_program(PROGRAMS / "moved_literals.c", tmp_path / "prog", *flags)
        record(tmp_path, name, options=["--cpu=x86-64-v2"])
    text = arcprof("diff", "old", "new", cwd=tmp_path).stdout
    assert "in strncmp; the same calls, so data may have moved" in text


@on_x86_64
def test_other_library_calls_are_not_blamed_on_the_cpu(tmp_path):
    for name in "old", "new":
        compile_program(PROGRAMS / "other_calls.c", tmp_path / "prog", "-O2", f"-D{name.upper()}")
        record(tmp_path, name, options=["--cpu=x86-64-v2"])
    result = diff_json("old", "new", cwd=tmp_path)
    assert result["change"] < 0 and not [w for w in result["warnings"] if "CPU" in w]


def test_misses_in_other_caches_get_a_warning(tmp_path):
    for name, cache in ("a", "32768 B, 64 B"), ("b", "32768 B,   64 B"), ("c", "4096 B, 64 B"):
        (tmp_path / name).write_text(
            f"desc: D1 cache: {cache}, 8-way associative\nevents: Ir D1mr\nfn=main\n1 9 2\n"
        )
    for command in "diff", "report":
        same, other = (
            json.loads(arcprof(command, "--format=json", "a", name, cwd=tmp_path).stdout)
            for name in "bc"
        )
        assert same["warnings"] == []
        assert "(D1: 32768,8,64, then 4096,8,64)" in other["warnings"][0]
