"""The engine among limits, other users, terminals, containers and sanitizers."""

import os
import pty
import select
import shutil
import time
from pathlib import Path

import pytest
from commands import arcprof, run
from compiling import build, compile_program
from machine import on_x86_64
from needs import needs_engine
from paths import ARCPROF, TESTS
from permissions import folder_for_anyone
from readers.report import Report
from waiting import LONGEST_WAIT, wait_until

pytestmark = [needs_engine, pytest.mark.usefixtures("modes")]

SOURCES = TESTS / "programs/engine"
NOBODY = 65534


@pytest.fixture
def crowd(tmp_path_factory):
    return build(tmp_path_factory, SOURCES / "crowd.c", "-O1")


def threads_and_processes(crowd):
    return f"{crowd} threads 20 && {crowd} processes 4"


@pytest.mark.parametrize("limit", ["-v 1000000", "-d 500000", "-s unlimited", "-s 256", "-n 32"])
def test_under_a_limit(crowd, limit):
    command = f'ulimit {limit} && exec "$0" run sh -c "{threads_and_processes(crowd)}"'
    run("sh", "-c", command, ARCPROF)
    assert Report().calls("leaf") == 240


def test_in_a_container(crowd, tmp_path_factory):
    """Without the system calls that a container's default filter may refuse."""
    refuse = build(tmp_path_factory, TESTS / "programs/process/refuse.c")
    calls = "ptrace,perf_event_open,process_vm_readv,pidfd_getfd,personality,unshare,clone3"
    run(refuse, calls, ARCPROF, "run", "sh", "-c", threads_and_processes(crowd))
    assert Report().calls("leaf") == 240


@pytest.fixture
def open_folder(crowd):
    """A copy of arcprof and a program, which any user can reach."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to become another user")
    with folder_for_anyone() as folder:
        shutil.copy(crowd, folder)
        yield folder


def as_nobody(folder, *command):
    environment = {"PATH": os.environ["PATH"]}
    return run(*command, user=NOBODY, group=NOBODY, extra_groups=[], cwd=folder, env=environment)


def test_as_an_ordinary_user(open_folder):
    as_nobody(open_folder, "./arcprof", "run", "sh", "-c", threads_and_processes("./crowd"))
    assert Report(open_folder / "profile.arc").calls("leaf") == 240


def test_setuid_child_runs_natively_and_is_named(open_folder):
    raised = Path(shutil.copy(shutil.which("id"), open_folder / "raised"))
    os.chown(raised, NOBODY - 1, NOBODY)
    raised.chmod(0o4755)
    command = ["sh", "-c", "./raised -u; exit"]
    done = as_nobody(open_folder, "./arcprof", "run", *command)
    assert done.stdout == as_nobody(open_folder, *command).stdout
    assert "./raised ran natively" in Report(open_folder / "profile.arc").warnings


def test_program_that_drops_its_privileges(open_folder):
    script = f"$) = '{NOBODY} {NOBODY}'; $< = $> = {NOBODY}; require POSIX; fork or exit; wait;"
    done = arcprof("run", "perl", "-e", script + "exec 'id', '-u'", cwd=open_folder)
    assert done.stdout == f"{NOBODY}\n"
    assert any("POSIX" in name for name in Report(open_folder / "profile.arc").functions)


class Terminal:
    """A command on a pseudo-terminal of its own."""

    def __init__(self, *command):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.execvpe(command[0], command, {**os.environ, "PS1": "prompt> ", "TERM": "dumb"})

    def answer(self, typed, wanted):
        """Types, and waits until the wanted text has been printed."""
        os.write(self.fd, typed.encode())
        seen, deadline = "", time.monotonic() + LONGEST_WAIT
        while wanted not in seen:
            assert select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0], seen
            seen += os.read(self.fd, 4096).decode(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.fd)  # hangs up
        os.waitpid(self.pid, 0)


@pytest.mark.parametrize("shell_is_profiled", [False, True])
def test_job_control(crowd, shell_is_profiled):
    launcher = [str(ARCPROF), "run"]
    with Terminal(*launcher * shell_is_profiled, "bash", "--norc", "-i") as terminal:
        job = " ".join(launcher * (not shell_is_profiled) + [f"{crowd} threads 10"])
        terminal.answer("", "prompt> ")
        terminal.answer(job + "\n", "ready")
        terminal.answer("\x1a", "Stopped")
        terminal.answer("fg\n", "threads 10")
        # The shell names the job before it hands over the terminal.
        wait_until(lambda: os.tcgetpgrp(terminal.fd) != terminal.pid)
        terminal.answer("\x03", "prompt> ")
        terminal.answer("echo status $?\n", "status 130")
        if shell_is_profiled:
            terminal.answer("exit\n", "profile.arc")
    assert Report().calls("leaf") == 100


@on_x86_64
def test_static_data_over_two_gigabytes(tmp_path):
    flags = ["-g", "-mcmodel=medium", "-no-pie"]
    program = compile_program(SOURCES / "large_static.f90", tmp_path / "large", *flags)
    assert arcprof("run", program).stdout == run(program).stdout
    report = Report()
    assert [report.calls(name) for name in report.functions if "touch" in name] == [100]


def test_generated_code_is_named_from_its_perf_map(tmp_path_factory):
    Path(arcprof("run", build(tmp_path_factory, SOURCES / "named_jit.c")).stdout.strip()).unlink()
    arc = Report().arcs["main", "compiled method"]
    assert (arc["calls"], arc["inclusive"]["Ir"]) == (10, 20)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program(tmp_path_factory, sanitizer):
    program = build(tmp_path_factory, SOURCES / "leaks.c", f"-fsanitize={sanitizer}")
    native = run(program, "leak", status=None)
    if "FATAL" in native.stderr or "fatal" in native.stderr:
        pytest.skip("this sanitizer does not work here")
    done = arcprof("run", program, "leak", status=native.returncode)
    assert ("detected memory leaks" in done.stderr) == ("detected memory leaks" in native.stderr)
    assert Report().calls("work") == 1
    arcprof("run", program)
