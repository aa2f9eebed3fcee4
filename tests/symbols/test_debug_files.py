"""Symbols and DWARF that are kept apart from the code: they are read, or their lack is said."""

import lzma
import os
import select
import shutil
import socket

import pytest
from commands import report_json, run
from compiling import compile_program
from needs import require
from symbols_tool import (
    INLINED,
    PROGRAMS,
    addresses_of,
    assert_chain,
    build_id,
    locate,
    pause_in,
    tool,
    warnings_at,
)

pytestmark = pytest.mark.sanitized


def require_debuginfod():
    if "libdebuginfod.so.1" not in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("needs libdebuginfod")


def split_debug(program, stripped, debug, *options):
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", *options, program, stripped)


def test_debug_file_by_build_id(inlined, tmp_path):
    name = build_id(inlined)
    split_debug(inlined, tmp_path / "a", tmp_path / f"debug/.build-id/{name[:2]}/{name[2:]}.debug")
    assert_chain(tmp_path / "a", pause_in(inlined), ARCPROF_DEBUG_PATH=str(tmp_path / "debug"))


def test_debug_file_from_debuginfod(inlined, tmp_path):
    require_debuginfod()
    split_debug(inlined, tmp_path / "a", tmp_path / f"server/buildid/{build_id(inlined)}/debuginfo")
    assert_chain(
        tmp_path / "a",
        pause_in(inlined),
        DEBUGINFOD_URLS=f"file://{tmp_path}/server",
        DEBUGINFOD_CACHE_PATH=str(tmp_path / "client"),
    )


def test_debuglink_is_checked_by_its_crc(tmp_path):
    program = compile_program(INLINED, tmp_path / "full", "-O2", "-g", "-Wl,--build-id=none")
    debug = tmp_path / ".debug" / "a.debug"
    split_debug(program, tmp_path / "a", debug, f"--add-gnu-debuglink={debug}")
    assert_chain(tmp_path / "a", pause_in(program))
    debug.write_bytes(debug.read_bytes() + b"changed")
    start = addresses_of(program, "main").start
    assert locate(tmp_path / "a", [pause_in(program)]) == [[f"a+{start:#x}", "", "0"]]
    assert "a.debug is of another build" in warnings_at(tmp_path / "a", start)


@pytest.mark.parametrize("options", [[], ["-5"]])
def test_dwz_shared_file(options, inlined, tmp_path):
    require("dwz")
    for name in "ab":
        shutil.copy(inlined, tmp_path / name)
    run("dwz", *options, "-m", "common.debug", "a", "b", cwd=tmp_path)
    assert_chain(tmp_path / "a", pause_in(inlined))
    (tmp_path / "common.debug").unlink()
    assert "common.debug (made by dwz)" in warnings_at(tmp_path / "a", pause_in(inlined))


def build_split(folder, compiler, *flags):
    """inlined.cc is the second unit, so its slices do not begin the tables."""
    require(compiler)
    (folder / "first.cc").write_text(
        "static int odd(int n) { return n & 1 ? 3 * n + 1 : n / 2; }\n"
        "int steps(int n) { int s = 0; for (; n > 1; s++) n = odd(n); return s; }\n"
    )
    run(compiler, "-O2", *flags, "-c", "first.cc", INLINED, cwd=folder)
    run(compiler, "first.o", "inlined.o", "-o", "a", cwd=folder)
    return folder / "a"


def inlined_everywhere(program):
    return locate(program, [*addresses_of(program, "steps(int)"), *addresses_of(program, "main")])


@pytest.mark.parametrize(
    "command, packer",
    [
        ("g++ -gdwarf-4", "dwp"),
        ("g++ -gdwarf-4 -fno-reorder-functions", "llvm-dwp"),
        ("clang++ -gdwarf-4", "llvm-dwp"),
        ("clang++ -gdwarf-5", "llvm-dwp"),
        ("clang++ -gdwarf-5 -ffunction-sections", "llvm-dwp"),
    ],
)
def test_dwp_package_gives_what_loose_files_do(command, packer, tmp_path):
    require(packer)
    program = build_split(tmp_path, *command.split(), "-gsplit-dwarf")
    expected = inlined_everywhere(program)
    run(packer, "first.dwo", "inlined.dwo", "-o", "a.dwp", cwd=tmp_path)
    for path in tmp_path.glob("*.dwo"):
        path.unlink()
    assert_chain(program, pause_in(program))
    assert inlined_everywhere(program) == expected and any("odd" in str(row) for row in expected)
    (tmp_path / "a.dwp").unlink()
    assert "inlined.dwo, or a .dwp package) is missing" in warnings_at(program, pause_in(program))


def test_split_dwarf_in_the_object_file(tmp_path):
    program = build_split(tmp_path, "clang++", "-g", "-gsplit-dwarf=single")
    assert_chain(program, pause_in(program))


def test_dwo_files_are_found_after_a_move_and_checked(tmp_path):
    (tmp_path / "built").mkdir()
    expected = inlined_everywhere(build_split(tmp_path / "built", "g++", "-g", "-gsplit-dwarf"))
    (tmp_path / "built").rename(tmp_path / "debug")
    program = (tmp_path / "debug" / "a").rename(tmp_path / "a")
    span = [*addresses_of(program, "steps(int)"), *addresses_of(program, "main")]
    assert locate(program, span, ARCPROF_DEBUG_PATH=str(tmp_path / "debug")) == expected
    shutil.copy(tmp_path / "debug" / "first.dwo", tmp_path / "inlined.dwo")
    assert "of another build" in warnings_at(program, pause_in(program))


def test_rust_packed_debug_information(tmp_path):
    require("rustc")
    if int(run("rustc", "--version").stdout.split(".")[1]) < 65:
        pytest.skip("needs Rust 1.65, for packed debug information")
    flags = "-O", "-g", "-Csplit-debuginfo=packed"
    program = compile_program(PROGRAMS / "names.rs", tmp_path / "a", *flags)
    assert "names::shapes::wait" in locate(program, [pause_in(program, "names::shapes::rest")])[0]


def test_mini_debug_info_adds_to_the_exported_symbols(tmp_path):
    (tmp_path / "a.c").write_text("static void hidden(void) {}\nvoid shown(void) { hidden(); }\n")
    library = compile_program(tmp_path / "a.c", tmp_path / "full", "-shared")
    run("objcopy", "--only-keep-debug", "-N", "shown", library, tmp_path / "mini")
    packed = lzma.compress((tmp_path / "mini").read_bytes())
    for name, section in ("a", packed), ("damaged", packed[:-40]):
        (tmp_path / "xz").write_bytes(section)
        run("objcopy", "-S", "--add-section", ".gnu_debugdata=xz", library, name, cwd=tmp_path)
    assert {"hidden", "shown"} <= {row[3] for row in tool("ranges", tmp_path / "a")}
    assert "are damaged" in warnings_at(tmp_path / "damaged", 0)


def test_silent_debuginfod_is_asked_once_and_its_cache_still_serves(inlined, tmp_path):
    """A heap profile stands in for a run, since it too opens several binaries."""
    require_debuginfod()
    cached = tmp_path / "client" / build_id(inlined) / "debuginfo"
    split_debug(inlined, tmp_path / "known", cached)
    for name in "abc":
        compile_program(INLINED, tmp_path / name, "-s", f"-Wl,--build-id=0x{name * 40}")
    names = ["a", "b", "c", "known"]
    stack = " ".join(f"{(n + 1 << 20) + pause_in(inlined) + 1:#x}" for n in range(4))
    (tmp_path / "heap").write_text(
        f"heap profile: 1: 8 [1: 8] @ heapprofile\n1: 8 [1: 8] @ {stack}\nMAPPED_LIBRARIES:\n"
        + "".join(
            f"{n + 1 << 20:x}-{n + 2 << 20:x} r-xp 0 0:0 0 {tmp_path / name}\n"
            for n, name in enumerate(names)
        )
    )
    with socket.create_server(("127.0.0.1", 0)) as server:  # its connections wait in the queue
        env = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
        env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.getsockname()[1]}"
        env.update(DEBUGINFOD_TIMEOUT="1", DEBUGINFOD_CACHE_PATH=str(tmp_path / "client"))
        report = report_json(tmp_path / "heap", env=env)
        connections = 0
        while select.select([server], [], [], 0)[0]:
            server.accept()[0].close()
            connections += 1
    assert 1 <= connections <= 3
    assert sum("in vain for the debuginfod" in warning for warning in report["warnings"]) == 1
    assert "main" in [row["name"] for row in report["functions"]]
