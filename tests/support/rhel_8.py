"""A stand-in for RHEL 8: its C library and kernel headers from conda-forge, and this machine's
other libraries laid out as there."""

from pathlib import Path

from commands import run
from machine import CPU
from needs import require

PLATFORM = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}.get(CPU)
LIBRARY_HEADERS = """elfutils dwarf.h libelf.h gelf.h lzma lzma.h zstd.h zlib.h zconf.h curses.h
    ncurses_dll.h unctrl.h term.h Zydis Zycore libiberty/demangle.h libiberty/libiberty.h
    libiberty/ansidecl.h""".split()


def make_sysroot(folder, *more_packages):
    require("micromamba")
    run("micromamba", "create", "-q", "-y", "-p", folder, "--override-channels",
        "-c", "conda-forge", f"sysroot_{PLATFORM}=2.28", *more_packages, timeout=1200)
    sysroot = folder / f"{CPU}-conda-linux-gnu/sysroot"
    for name in LIBRARY_HEADERS:
        (sysroot / "usr/include" / Path(name).name).symlink_to(Path("/usr/include", name))
    return sysroot
