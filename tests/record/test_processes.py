"""`arcprof run` follows children and threads, and leaves a profile however they end."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from commands import arcprof, run
from compiling import build
from machine import on_x86_64
from needs import needs_engine
from paths import ARCPROF, TESTS
from permissions import require_namespaces
from readers.report import Report
from recording import record, recorder_of
from waiting import started, wait_until

pytestmark = [needs_engine, pytest.mark.sanitized]


@pytest.mark.parametrize(
    "ending, status",
    [("return", 0), ("_exit", 3), ("term", -15), ("abort", -6), ("kill", -9), ("exec", 0)],
)
def test_every_ending_leaves_a_profile(modes, tmp_path_factory, ending, status):
    program = build(tmp_path_factory, TESTS / "cases/abrupt-exit/prog.c", "-O2")
    report = record(program, ending, status=status)
    assert report.arcs["main", "serve"]["calls"] == 1000
    assert report.functions["serve"]["self"]["Ir"] == 20001000
    assert report.functions["main"]["inclusive"]["Ir"] > 20001000


def test_wrapper_script_is_followed(modes):
    Path("wrapper").write_text(f"#!/bin/sh\n{modes} paths 1\nexec {modes} paths 10\n")
    Path("wrapper").chmod(0o755)
    assert record("./wrapper").calls("leaf") == 44
    assert Report("--process", "1").calls("leaf") == 0


@on_x86_64
def test_child_that_cannot_be_followed_is_named_only_if_it_ran(modes):
    source = 'void _start(void) { __asm__("int $0x80" :: "a"(1), "b"(5)); }'
    run("gcc", "-m32", "-nostdlib", "-static", "-xc", "-", "-o", "old", input=source)
    Path("text").write_text("true")
    warnings = record("sh", "-c", "./text; ./old; exit", status=5).warnings
    assert "./old ran natively" in warnings and "./text" not in warnings
    assert "32-bit" in record("sh", "-c", "exec ./old", status=5).warnings


def test_pids_of_another_namespace_do_not_mislead(modes):
    require_namespaces()
    unshare = ["unshare", "--pid", "--fork"]
    report = record(*unshare, "sh", "-c", f"{modes} forks 40; exec {modes} paths 1")
    assert report.calls("leaf") == 1000 + 40 * 7 + 4
    assert "killed" not in report.warnings and "outlived" not in report.warnings


def test_many_processes_are_summed_and_none_is_lost(modes):
    report = record(modes, "forks", 300)
    assert report.calls("leaf") == 1000 + 300 * 7
    assert "later processes are summed" in report.warnings
    assert Report("--process", "1").calls("leaf") == 1000
    assert Report("--process", "2").calls("leaf") == 7


def test_many_threads_are_summed_and_none_is_lost(modes):
    done = arcprof("run", modes, "threads", 500)
    assert "501 threads" in done.stderr and "are summed" in done.stderr
    assert (Report().calls("leaf"), Report("--thread", "2").calls("leaf")) == (3500, 7)


def test_daemon_runs_on_and_does_not_hold_the_command(modes):
    words = [str(ARCPROF), "run", str(modes), "outlive", "5"]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.wait(timeout=60) == 0
        assert "outlived the command" in process.stderr.read()
        assert Report().calls("leaf") == 5
        process.stdin.close()
        assert process.stdout.read() == "still alive\n"


def test_sigkill_keeps_the_cost_of_open_calls(modes):
    with started(ARCPROF, "run", modes, "busy") as process:
        process.kill()
        assert "signal 9" in process.stderr.read()
    report = Report()
    assert "killed without notice" in report.warnings
    assert report.arcs["main", "busy"]["calls"] == 1
    assert report.functions["main"]["inclusive"]["Ir"] <= report.totals["Ir"]


def test_program_outlives_its_recorder(modes):
    with started(ARCPROF, "run", modes, "serve") as process:
        os.kill(recorder_of(process.pid), signal.SIGKILL)
        wait_until(lambda: recorder_of(process.pid) is None)
        out, err = process.communicate("5\n", timeout=60)
    assert (process.returncode, out) == (0, "ready\n")
    assert "recorder" in err
