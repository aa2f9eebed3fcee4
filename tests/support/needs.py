"""What a test may need of the build, the CPU or the installation, and is skipped without."""

import os
import shutil
from pathlib import Path

import pytest
from machine import cpu_flags
from paths import ARCPROF, BUILD

IS_SANITIZED = ARCPROF.exists() and b"__asan_init" in ARCPROF.read_bytes()
HAS_ENGINE = (BUILD / "libexec/arcprof/arcprof-engine").exists()
needs_engine = pytest.mark.skipif(not HAS_ENGINE, reason="this build has no engine")
PROFILING_COMMANDS = ["run", "sample"] if HAS_ENGINE else ["sample"]


def require(*programs):
    """Skip the test unless all of these are on PATH."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def cpu_has(flag):
    return flag in cpu_flags()


def require_cpu(*flags):
    for flag in flags:
        if not cpu_has(flag):
            pytest.skip(f"needs a CPU with {flag}")


def corpus():
    """The folder of third-party profiles, which is not part of the project."""
    folder = os.environ.get("ARCPROF_CORPUS")
    if not folder:
        pytest.skip("ARCPROF_CORPUS does not name the folder of third-party profiles")
    return Path(folder)
