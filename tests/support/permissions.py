"""For tests that depend on rights: to perf events, ptrace or namespaces, or of other users."""

import contextlib
import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from commands import run
from compiling import compile_program
from needs import require
from paths import ARCPROF, BUILD, TESTS


@functools.cache
def kernel_allows(method):
    """The kernel is asked and not arcprof, or a broken sampler would skip its own tests."""
    with tempfile.TemporaryDirectory() as folder:
        allows = compile_program(TESTS / "programs/process/allows.c", Path(folder) / "allows")
        status = run(allows, method, status=None).returncode
    assert status in (0, 1)
    return status == 0


def allowed_method(method):
    """Skips the test unless this machine lets us sample by that method."""
    if method != "timer" and not kernel_allows(method):
        pytest.skip(f"needs the right to use {method}")
    return method


def allowed_to_attach(method):
    """As allowed_method, for a process that arcprof did not start."""
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if method == "ptrace" and os.geteuid() and yama.exists() and int(yama.read_text()):
        pytest.skip("needs the right to attach by ptrace")
    return allowed_method(method)


def require_namespaces():
    require("unshare")
    if run("unshare", "--mount", "--pid", "--net", "--fork", "true", status=None).returncode:
        pytest.skip("needs the right to make namespaces")


@contextlib.contextmanager
def folder_for_anyone():
    """With a working copy of arcprof. Other users can reach neither the build nor tmp_path."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copytree(BUILD / "libexec", Path(name, "libexec"), symlinks=True)
        shutil.copy(ARCPROF, name)
        yield Path(name)
