"""Findings: what the summary says is slow about a loop or a build, and when it says nothing."""

import pytest
from commands import arcprof, report_json, unwrapped
from loop_programs import PROGRAMS, loop_line, record
from machine import for_x86_64
from needs import needs_engine

pytestmark = needs_engine


def findings(folder, choice):
    """Those of one run, which its summary must have too. The program reads the first letter."""
    summary = arcprof("run", folder / "prog", choice, cwd=folder, env={"COLUMNS": "80"}).stderr
    found = report_json("--findings", cwd=folder)["findings"]
    assert len(summary.splitlines()) <= 24
    words = unwrapped(summary)
    assert words.count("of the instructions") == len(found)
    assert all(finding["text"].replace(f"{PROGRAMS}/", "") in words for finding in found)
    return found


def test_findings_name_the_line_and_the_count(tmp_path):
    record("findings.c", tmp_path, "-O1", "-g")
    for choice, kind, comment, words in [
        ("floats", "scalar_loop", "scale", "all 2,000,000 of its floating-point operations"),
        ("short", "short_loop", "mix", "entered 1,000,000 times for only 3 turns each"),
        ("length", "repeated_call", "strlen", " 4,000 times"),
    ]:
        (finding,) = findings(tmp_path, choice)
        assert (finding["kind"], finding["line"]) == (kind, loop_line("findings.c", comment))
        assert words in finding["text"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_nothing_is_found_without_proof(tmp_path, compiler):
    record("findings.c", tmp_path, "-O3", "-g", "-fno-omit-frame-pointer", compiler=compiler)
    assert not findings(tmp_path, "floats in vectors") and not findings(tmp_path, "calls back")
    assert "unoptimised" not in [f["kind"] for f in findings(tmp_path, "volatile variables")]


@pytest.mark.parametrize(
    "compiler, debug, kind",
    [
        ("gcc", "-g", "unoptimised"),
        ("clang", "-g", "unoptimised"),
        for_x86_64("gcc", "-g0", "all_on_stack"),  # on AArch64 it uses no frame pointer for them
    ],
)
def test_a_build_without_optimisation_is_the_one_finding(tmp_path, compiler, debug, kind):
    record("findings.c", tmp_path, "-O0", debug, compiler=compiler)
    assert not findings(tmp_path, "brief")
    assert [(f["kind"], f["function"]) for f in findings(tmp_path, "floats")] == [(kind, "scale")]
    (tmp_path / "prog").unlink()
    assert report_json("--findings", cwd=tmp_path)["findings"] == []


def test_a_few_turns_in_vectors_are_no_short_loop(tmp_path):
    record("findings.c", tmp_path, "-O3", "-g")
    assert not findings(tmp_path, "wide turns")
