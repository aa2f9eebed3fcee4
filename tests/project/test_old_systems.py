"""The source on systems whose headers and C library are older than this one's."""

import json
import shlex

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
