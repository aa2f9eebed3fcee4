"""gprof's tables for profiles that are no gmon.out, of programs that were not built with -pg."""

import re
import shutil

import pytest
from commands import arcprof, report_json
from compiling import compile_program
from needs import needs_engine
from paths import TESTS
from readers.gprof import flat_rows, gprof

SOURCES = TESTS / "programs" / "gprof"


@pytest.fixture
def program(tmp_path):
    return compile_program(SOURCES / "parser.c", tmp_path / "parser", SOURCES / "driver.c", "-g")


@needs_engine
def test_gprof_prints_the_exact_counts_of_a_run(program):
    arcprof("run", "--quiet", program, cwd=program.parent)
    functions = {f["name"]: f for f in report_json(cwd=program.parent)["functions"]}
    report = arcprof("gprof", "-b", "profile.arc", cwd=program.parent).stdout
    assert flat_rows(report)["tick"] == (functions["tick"]["self"]["Ir"], 722)
    entry = re.search(r"^\[\d+\] +[\d.]+ +([\d.]+) +([\d.]+) +20 +evaluate ", report, re.M)
    assert float(entry[1]) + float(entry[2]) == functions["evaluate"]["inclusive"]["Ir"]


@needs_engine
def test_gprof_prints_seconds_and_calls_of_a_timed_run(program):
    arcprof("run", "--quiet", "--time", program, cwd=program.parent)
    report = arcprof("gprof", "-b", "-p", program, "profile.arc", cwd=program.parent).stdout
    assert " time   seconds   seconds    calls " in report
    assert flat_rows(report)["tick"][1] == 722


# cheap() and dear() each call work() once, at very different costs; walk() calls itself.
MEASURED = """events: Ir {event}
fl=a.c
fn=main
1 10 10000000
cfn=cheap
calls=1 5
2 101 101000000
cfn=dear
calls=1 7
3 9001 9001000000
cfn=walk
calls=1 20
4 30 30000000
fn=cheap
5 1 1000000
cfn=work
calls=1 10
5 100 100000000
fn=dear
7 1 1000000
cfn=work
calls=1 10
7 9000 9000000000
fn=work
10 100 100000000
11 9000 9000000000
fn=walk
20 10 10000000
cfn=walk'2
calls=1 20
20 20 20000000
fn=walk'2
20 20 20000000
cfn=walk'2
calls=1 20
20 10 10000000
"""


@pytest.mark.sanitized
def test_gprof_prints_measured_costs_in_their_own_unit(tmp_path):
    (tmp_path / "counts").write_text(MEASURED.format(event="Dr"))
    arcprof("export", "--to", "arc", "-o", "profile.arc", "counts", cwd=tmp_path)
    done = arcprof("gprof", "profile.arc", cwd=tmp_path)
    assert "seconds" not in done.stdout and "counts of instructions" in done.stderr
    assert flat_rows(done.stdout.split("Each row")[0])["work"] == (9100, 2)
    assert re.search(r" 100\.00 +0\.00 +1/2 +cheap ", done.stdout)
    assert re.search(r" 9000\.00 +0\.00 +1/2 +dear ", done.stdout)
    assert re.search(r" 30\.00 +0\.00 +1\+2 +walk ", done.stdout)
    assert re.search(r"100\.0 +10\.00 +9132\.00 +main ", done.stdout)
    program = shutil.which("true")
    assert arcprof("gprof", program, "profile.arc", cwd=tmp_path).stdout == done.stdout

    assert flat_rows(gprof(tmp_path, "profile.arc", "counts").stdout)["work"] == (18200, 4)
    assert flat_rows(gprof(tmp_path, "-l", "counts").stdout)["work (a.c:11 @ 0)"][0] == 9000
    assert flat_rows(gprof(tmp_path, "--event=Dr", "counts").stdout)["walk"][0] == 3e7
    assert "of 101.00 instructions" in gprof(tmp_path, "-F", "cheap", "counts").stdout
    assert "arcprof merge" in gprof(tmp_path, "-s", "counts", status=2).stderr


@pytest.mark.sanitized
def test_gprof_prints_seconds_when_the_profile_has_time(tmp_path):
    (tmp_path / "times").write_text(MEASURED.format(event="cpu_ns"))
    done = gprof(tmp_path, "times")
    assert " time   seconds   seconds    calls   s/call   s/call  name" in done.stdout
    assert flat_rows(done.stdout)["work"] == (9.1, 2) and done.stderr == ""


@pytest.mark.sanitized
def test_gprof_leaves_unknown_calls_blank(tmp_path):
    (tmp_path / "stacks").write_text("main;cheap;work 10\nmain;dear;work 90\n")
    done = gprof(tmp_path, "stacks")
    assert "no call counts" in done.stderr and "0/0" not in done.stdout
    assert re.search(r" 90\.00 +0\.00 +dear ", done.stdout)
