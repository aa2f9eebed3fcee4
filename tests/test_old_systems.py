"""The source on systems whose headers and packages are older than this one's."""

import json
import shlex
import shutil

import pytest
from commands import run
from compiling import compile_program
from paths import BUILD, ROOT
from rhel_8 import make_sysroot

# `make test-package` builds all of the source so, which takes much longer.
NEAR_THE_KERNEL = tuple(
    f"{ROOT}/src/{name}/" for name in "base cpu engine process record sample".split()
)


def test_source_compiles_with_the_headers_of_rhel_8(tmp_path):
    system = make_sysroot(tmp_path / "rhel") / "usr/include"
    own = run("gcc", "-print-file-name=include").stdout.strip()
    flags, sources = set(), set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if entry["file"].startswith(NEAR_THE_KERNEL) and entry["file"].endswith(".c"):
            flags |= {word for word in shlex.split(entry["command"]) if word[:2] in ("-I", "-D")}
            sources.add(entry["file"])
    sources.remove(f"{ROOT}/src/sample/kernel.c")  # CMake writes its table from the headers at hand
    run("gcc", "-fsyntax-only", "-Werror", "-nostdinc", *sorted(flags), f"-isystem{own}",
        f"-isystem{system}", *sources, timeout=600)


def test_a_program_that_needs_a_newer_glibc_is_not_packed(tmp_path):
    (tmp_path / "a.c").write_text("int gettid(void);\nint f(void) { return gettid(); }\n")
    compile_program(tmp_path / "a.c", tmp_path / "a.so", "-shared", "-fPIC", "-Wl,-rpath,/home")
    said = run(ROOT / "packaging/check-portable.sh", tmp_path, status=1).stderr
    assert "a.so needs GLIBC_2.30" in said and "needs /home" in said and "libc.so" not in said


@pytest.fixture
def rhel(tmp_path):
    """Runs install-packages.sh where there is dnf, no apt, no Zydis and no network."""
    (tmp_path / "scripts").mkdir()
    for name in "install-packages.sh", "build-zydis.sh":
        shutil.copy(ROOT / "scripts" / name, tmp_path / "scripts")
    (tmp_path / "scripts/packages.txt").write_text(
        "build libtool-dev tool tool-devel\nbuild libzydis-dev <Zydis/Absent.h>\n"
    )
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in "ar as cat cc cp cut dirname ln mkdir mktemp mv realpath rm sed sort xargs".split():
        (tools / name).symlink_to(shutil.which(name))
    for name, script in {
        "echo": 'echo "$@"',
        "id": "echo 0",
        "git": "exit 1",
        "dnf": f'case "$*" in install*" tool-devel") ln -s id {tools}/tool ;; esac',
    }.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    return lambda script, *words, status: run(
        tmp_path / "scripts" / script, *words, env={"PATH": str(tools)}, status=status
    ).stderr


def test_dnf_and_apt_packages_are_named(rhel):
    said = rhel("install-packages.sh", "--check", "build", status=1)
    assert "dnf install tool-devel\n" in said and "apt-get install libtool-dev" in said
    assert "tarball" in said and "Fetching" not in said


def test_without_zydis_and_a_network_the_way_out_works(rhel, tmp_path):
    said = rhel("install-packages.sh", "build", status=1)
    assert "scripts/build-zydis.sh FOLDER" in said and "libtool-dev" not in said
    assert "--recursive" in rhel("build-zydis.sh", tmp_path, status=1)

    zycore = "dependencies/zycore/include/Zycore/Types.h"
    for name in "include/Zydis/Disassembler.h", "include/Zydis/Absent.h", zycore, "src/a.c":
        (tmp_path / "zydis" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "zydis" / name).touch()
    rhel("build-zydis.sh", tmp_path / "zydis", status=0)
    assert (tmp_path / "build-tools/zydis/lib/libZydis.a").exists()
    assert rhel("install-packages.sh", "build", status=0) == ""
