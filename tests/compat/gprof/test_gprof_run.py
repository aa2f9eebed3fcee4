"""gprof's tables for a program that was never built with -pg."""

import re

import pytest
from commands import arcprof, report_json
from compiling import compile_program
from needs import needs_engine
from paths import TESTS
from readers.gprof import flat_rows

pytestmark = needs_engine

SOURCES = TESTS / "programs" / "gprof"


@pytest.fixture
def program(tmp_path):
    return compile_program(SOURCES / "parser.c", tmp_path / "parser", SOURCES / "driver.c", "-g")


def test_gprof_prints_the_exact_counts_of_a_run(program):
    arcprof("run", "--quiet", program, cwd=program.parent)
    functions = {f["name"]: f for f in report_json(cwd=program.parent)["functions"]}
    report = arcprof("gprof", "-b", "profile.arc", cwd=program.parent).stdout
    assert flat_rows(report)["tick"] == (functions["tick"]["self"]["Ir"], 722)
    entry = re.search(r"^\[\d+\] +[\d.]+ +([\d.]+) +([\d.]+) +20 +evaluate ", report, re.M)
    assert float(entry[1]) + float(entry[2]) == functions["evaluate"]["inclusive"]["Ir"]


def test_gprof_prints_seconds_and_calls_of_a_timed_run(program):
    arcprof("run", "--quiet", "--time", program, cwd=program.parent)
    report = arcprof("gprof", "-b", "-p", program, "profile.arc", cwd=program.parent).stdout
    assert " time   seconds   seconds    calls " in report
    assert flat_rows(report)["tick"][1] == 722
