"""The tarball of `make package`, in a root that holds nothing else but glibc 2.28, with no network.

Only `make test-package` runs this; for AArch64, on an emulated machine.
"""

import json
import os
import shutil
import struct
from pathlib import Path

import pytest
from commands import run
from machine import CPU, ON_MACHINE
from paths import BUILD, ROOT, TESTS
from permissions import allowed_method
from writers.elf import EM_AARCH64, EM_X86_64, GLOBAL_FUNCTION, elf

PREFIX = "/a folder"
ENTER = 'for name in proc dev; do mount -o rbind /$name ./$name; done; exec chroot . "$@"'


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    tools = Path(run(ROOT / "packaging/toolchain.sh", CPU, cwd=ROOT).stdout.strip())
    for name in "proc", "dev", "tmp", "lib64", PREFIX[1:]:
        (root / name).mkdir()
    (root / "lib").symlink_to("lib64")
    libraries = tools / f"{CPU}-conda-linux-gnu/sysroot/lib64"
    assert (libraries / "libc.so.6").resolve().name == "libc-2.28.so"
    for name in "ld-linux*", "libc", "libm", "libdl", "libpthread", "librt":
        for library in libraries.glob(f"{name}.so.*"):
            shutil.copy(library, root / "lib64")
    [tarball] = (BUILD / "package").glob(f"arcprof-*-{CPU}.tar.gz")
    run("tar", "-xf", tarball, "--strip-components=1", "-C", root / PREFIX[1:])
    for source in "family.c", "work.c":
        run(tools / f"bin/{CPU}-conda-linux-gnu-gcc", "-O1", "-g", "-pthread", "-DNAME=alpha",
            TESTS / "programs/process" / source, "-o", root / source[:-2])
    return root


def inside(root, *arguments, program="bin/arcprof"):
    become_root = [] if ON_MACHINE or os.getuid() == 0 else ["-r"]
    enter = *ON_MACHINE, "unshare", *become_root, "-m", "-n", "sh", "-ec", ENTER, "sh"
    return run(*enter, f"{PREFIX}/{program}", *arguments, cwd=root).stdout


def functions(root):
    return json.loads(inside(root, "report", "--format=json"))["functions"]


def test_counts(root):
    inside(root, "run", "/family")
    [work] = [row for row in functions(root) if row["name"] == "work"]
    assert work["calls"] == 4 and work["file"].endswith("family.c")
    assert "PROGRAM TOTALS" in inside(root, "profile.arc",
                                      program="libexec/arcprof/bin/callgrind_annotate")
    assert "chunk-code" in inside(root, "view", "-o", "-")


@pytest.mark.parametrize("method", ["perf", "ptrace", "timer"])
def test_samples(method, root):
    allowed_method(method)
    inside(root, "sample", "--method", method, "/work")
    assert functions(root)[0]["name"] == "alpha"


@pytest.mark.parametrize("machine, code, text", [
    (EM_AARCH64, struct.pack("<I", 0x65E20020), "fmla z0.d, p0/m, z1.d, z2.d"),
    (EM_X86_64, b"\x48\x89\xe5", "mov %rsp, %rbp"),
], ids=["aarch64", "x86_64"])
def test_lists_the_code_of_both_processors(machine, code, text, root):
    symbols = [("main", 0x1000, GLOBAL_FUNCTION)]
    (root / "code").write_bytes(elf(symbols, machine=machine, code=code))
    (root / "p").write_text("positions: instr\nevents: Ir\nob=/code\nfn=main\n0x1000 1\n")
    assert text in inside(root, "annotate", "--asm", "p")


def test_has_the_licences_of_what_is_linked_in(root):
    folder = root / PREFIX[1:] / "share/doc/arcprof/licenses"
    names = "browser-view elfutils gcc-runtime libiberty libzstd llvm ncurses xz zlib zydis LGPL-3"
    assert [name for name in names.split() if not any(folder.glob(f"{name}*"))] == []
