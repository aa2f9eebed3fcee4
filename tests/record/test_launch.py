"""How `arcprof run` starts a program: what the program inherits, and what is refused."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from commands import arcprof, run
from machine import CPU
from needs import needs_engine
from paths import ARCPROF
from waiting import started
from writers.elf import EM_386, EM_AARCH64, EM_ARM, EM_X86_64

pytestmark = [needs_engine, pytest.mark.sanitized]

OTHER_MACHINE = EM_AARCH64 if CPU == "x86_64" else EM_X86_64
NARROW_MACHINE = EM_386 if CPU == "x86_64" else EM_ARM


def test_program_inherits_what_it_would_natively(modes):
    def disturb():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD, signal.SIGUSR1])
        os.close(0)

    options = {"preexec_fn": disturb, "env": {"A": "1"}}
    native = run(modes, "inheritance", **options).stdout
    assert arcprof("run", modes, "inheritance", **options).stdout == native


def test_recorder_holds_none_of_the_programs_pipes(modes):
    script = "echo ready; exec >&-; read line"
    with started(ARCPROF, "run", "sh", "-c", script) as process:
        assert process.stdout.read() == ""
        assert process.poll() is None


def elf_header(size_class, machine):
    """The class is 1 for 32 bits, and 2 for 64."""
    return b"\x7fELF" + bytes([size_class, 1, 1, *[0] * 9, 2, 0, machine]) + bytes(61)


@pytest.mark.parametrize(
    "content, mode, status, words",
    [
        (None, 0, 127, "No such file"),
        (b"#!/bin/sh\n", 0o644, 126, "chmod +x"),
        (elf_header(1, NARROW_MACHINE), 0o755, 126, "32-bit"),
        (elf_header(2, OTHER_MACHINE), 0o755, 126, "another processor"),
        (b"\x7fELF\x02", 0o755, 126, "./program"),
        (b"MZ\0\0", 0o755, 126, "neither an ELF program nor"),
        (b"#!/bin/sh\r\n", 0o755, 127, "CRLF"),
        (b"#!./program\n", 0o755, 126, "./program"),
    ],
)
def test_program_that_cannot_run_is_refused(modes, content, mode, status, words):
    if content:
        Path("program").write_bytes(content)
        Path("program").chmod(mode)
    assert words in arcprof("run", "./program", status=status).stderr
    assert not Path("profile.arc").exists()


@pytest.mark.parametrize("command", [["run"], ["valgrind", "--tool=callgrind"]])
def test_script_without_an_interpreter_line_goes_to_the_shell(modes, command):
    Path("script").write_text('echo "$0" $# "$2"; exit 3\n')
    Path("script").chmod(0o755)
    assert arcprof(*command, "./script", "a", "b c", status=3).stdout == "./script 2 b c\n"


@pytest.mark.parametrize(
    "options, words",
    [
        (["-o", "nowhere/out.arc"], "cannot write nowhere/out.arc"),
        (["-o", "-"], "standard output"),
        (["--D1=30000,8,64"], "power of two"),
        (["--LL=1,2"], "three numbers"),
        (["--cpu", "pentium"], "native"),
        (["--max-contexts=9999999"], "from 0 to"),
        (["--max-contexts=0", "--stacks"], "leave out one"),
    ],
)
def test_bad_request_is_found_before_the_run(modes, options, words):
    done = arcprof("run", *options, modes, "pid", status=125)
    assert words in done.stderr and done.stdout == ""


def test_missing_engine_is_named(modes):
    alone = shutil.copy(ARCPROF, "./arcprof")
    assert "arcprof-engine" in run(alone, "run", modes, status=125).stderr


def test_soft_limits_reach_the_program(modes):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, resource.RLIM_INFINITY))

    assert arcprof("run", "bash", "-c", "ulimit -f", preexec_fn=limit).stdout == "16384\n"


# Where the code cache lies, and where the program and its libraries do.
@pytest.mark.parametrize("start, megabytes", [(0x7C000000, 16), (0x68000000, 156)])
def test_claim_on_the_profilers_addresses_is_refused(modes, start, megabytes):
    source = f"""#include <sys/mman.h>
        int main(void) {{
            int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
            return mmap((void *){start}, {megabytes} << 20, PROT_READ, flags, -1, 0) == MAP_FAILED;
        }}"""
    run("gcc", "-xc", "-", "-fPIE", "-pie", "-o", "claim", input=source)
    run("./claim")
    assert f"claims the addresses from {start:#x}" in arcprof("run", "./claim", status=125).stderr
