"""The whole build with RHEL 8's compiler, headers, C library and CMake."""

import os
from pathlib import Path

import pytest
from commands import report_json, run
from paths import ROOT, TESTS
from rhel_8 import make_sysroot


@pytest.mark.cpu("x86_64")
def test_builds_and_counts(tmp_path):
    tools, build = tmp_path / "tools", tmp_path / "build"
    sysroot = make_sysroot(tools, "gcc_impl_linux-64=8.5", "cmake=3.20")
    for name in "dw.a elf.a iberty.a lzma.a ncursesw.a tinfo.a zstd.a z.a Zydis.so".split():
        (sysroot / f"usr/lib64/lib{name}").symlink_to(Path(f"/usr/lib/x86_64-linux-gnu/lib{name}"))
    cmake, compiler = tools / "bin/cmake", tools / "bin/x86_64-conda-linux-gnu-gcc"
    run(cmake, "-S", ROOT, "-B", build, f"-DCMAKE_C_COMPILER={compiler}",
        f"-DCMAKE_SYSROOT={sysroot}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY", timeout=600)
    done = run(cmake, "--build", build, "-j", os.cpu_count(), timeout=3600)
    print(done.stderr)  # an old compiler's warnings, which fail nothing

    run(compiler, "-O1", "-pthread", TESTS / "programs/process/family.c", "-o", tmp_path / "family")
    run(build / "arcprof", "run", "./family", cwd=tmp_path)
    calls = {row["name"]: row["calls"] for row in report_json(cwd=tmp_path)["functions"]}
    assert calls["work"] == 4
