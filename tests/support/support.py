"""What the tests share: where things are, and how to run arcprof and build a program."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from machine import PATIENCE

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("ARCPROF_BUILD", ROOT / "build")).resolve()
ARCPROF = BUILD / "arcprof"
# Under emulation, the build for this machine reads the profiles, and does so much faster.
READER_BUILD = Path(os.environ.get("ARCPROF_READER_BUILD", BUILD)).resolve()
RECORDING_COMMANDS = "run", "sample", "valgrind", "control", "growth"
IS_SANITIZED = ARCPROF.exists() and b"__asan_init" in ARCPROF.read_bytes()

# Shared memory and the loopback interface only.
MPI_LAUNCHERS = {
    "openmpi": "--oversubscribe --allow-run-as-root --mca pml ob1 --mca btl self,vader"
    " --mca oob_tcp_if_include lo",
    "mpich": "-launcher fork -iface lo -genv UCX_TLS self,posix",
}


def tells_of_damage(*outputs):
    """Whether the recorder's checks have failed, which in a sound program is a false alarm."""
    signs = "stray pointer", "fail their checks"
    return any(sign in text for text in outputs if isinstance(text, str) for sign in signs)


def run(*command, status=0, timeout=180, is_damaged=False, **options):
    """Run a command and check its exit status (None accepts any). Output is text by default."""
    if options.setdefault("text", True):
        options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, timeout=timeout * PATIENCE, **options)
    assert status in (None, done.returncode), f"{words}: exit {done.returncode}\n{done.stderr}"
    assert is_damaged or not tells_of_damage(done.stdout, done.stderr), f"{words}: {done.stderr}"
    return done


def arcprof(*arguments, **options):
    build = BUILD if arguments and arguments[0] in RECORDING_COMMANDS else READER_BUILD
    return run(build / "arcprof", *arguments, **options)


def report_json(*arguments, **options):
    return json.loads(arcprof("report", "--format", "json", *arguments, **options).stdout)


def require(*programs):
    """Skip the test unless all of these are on PATH."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def compile_program(source, output, *flags):
    """Build one source file with the compiler for its suffix, and return the output's path."""
    compilers = {".cc": "g++", ".cpp": "g++", ".f90": "gfortran", ".rs": "rustc"}
    compiler = compilers.get(Path(source).suffix, "gcc")
    require(compiler)
    run(compiler, source, "-o", output, *flags, cwd=Path(output).parent, timeout=180)
    return Path(output)


def corpus():
    """The folder of third-party profiles, which is not part of the project."""
    folder = os.environ.get("ARCPROF_CORPUS")
    if not folder:
        pytest.skip("ARCPROF_CORPUS does not name the folder of third-party profiles")
    return Path(folder)


def assert_golden(name, text):
    """Compare with tests/golden/NAME, which `make golden` rewrites."""
    path = TESTS / "golden" / name
    if os.environ.get("ARCPROF_UPDATE_GOLDEN"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
