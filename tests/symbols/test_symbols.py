"""Names, lines and inlined calls from ELF and DWARF, as tests/tools/symbols.c shows them."""

import os
import random
import re
from pathlib import Path

import pytest
from commands import run
from compiling import compile_program
from machine import for_x86_64, on_x86_64
from needs import require
from paths import BUILD, TESTS
from symbols_tool import INLINED, PROGRAMS, addresses_of, assert_chain, locate, pause_in, tool

pytestmark = pytest.mark.sanitized


@pytest.mark.parametrize(
    "command",
    [
        "g++ -g -O0",
        "g++ -gdwarf-4",
        "g++ -gdwarf-5 -gdwarf64",
        "g++ -g -gz=zlib",
        "g++ -g -gz=zlib-gnu",
        "g++ -gdwarf-4 -gsplit-dwarf",
        "g++ -gdwarf-5 -gsplit-dwarf",
        "g++ -g -flto",
        "g++ -g -no-pie -ffunction-sections",
        "clang++ -gdwarf-4",
        "clang++ -gdwarf-5",
        "clang++ -gdwarf-5 -gsplit-dwarf",
    ],
)
def test_inline_chain(command, tmp_path):
    compiler, *flags = command.split()
    require(compiler)
    source = os.path.relpath(INLINED, TESTS)  # so that paths must be joined to the build folder
    run(compiler, "-O2", *flags, "-c", source, "-o", tmp_path / "a.o", cwd=TESTS)
    run(compiler, "-O2", *flags, tmp_path / "a.o", "-o", tmp_path / "a", cwd=TESTS)
    assert_chain(tmp_path / "a", pause_in(tmp_path / "a"))


def test_zstd_sections(inlined, tmp_path):
    option = "--compress-debug-sections=zstd"
    if run("objcopy", option, inlined, tmp_path / "a", status=None).returncode:
        pytest.skip("needs an objcopy that knows zstd")
    assert_chain(tmp_path / "a", pause_in(inlined))


def test_discarded_code_does_not_shadow_real_code(tmp_path):
    """The linker moves the DWARF of a dropped function to address 0, from where a long one reaches
    into a position-independent program's code."""
    (tmp_path / "dead.cc").write_text(
        f'#include "{INLINED}"\nvoid dead() {{\n' + '__asm__(".skip 64"); outer(1);\n' * 200 + "}\n"
    )
    flags = "-O2", "-g", "-ffunction-sections", "-Wl,--gc-sections"
    program = compile_program(tmp_path / "dead.cc", tmp_path / "a", *flags)
    assert_chain(program, pause_in(program))
    start = int(tool("ranges", program)[0][0], 16)
    places = locate(program, range(start, start + 0x200))
    assert "dead.cc" not in str(places + tool("rows", program))


@on_x86_64
def test_assembly_labels(tmp_path):
    program = compile_program(PROGRAMS / "labels.S", tmp_path / "a", "-nostdlib", "-static")
    rows = [(int(b, 16) - int(a, 16), kind, name) for a, b, kind, name in tool("ranges", program)]
    start = addresses_of(program, "_start").start
    assert rows == [
        (6, "function", "_start"),
        (10, "filler", f"a+{start + 6:#x}"),
        (2, "function", "sizeless"),
        (1, "function", "PMPI_Send"),
        (2, "cold", "work.cold"),
        (1, "function", f"a+{start + 21:#x}"),
        (2, "cold", f"a+{start + 22:#x}"),
    ]


@pytest.mark.parametrize("flags", ["-static", for_x86_64("-fcf-protection -Wl,-z,ibtplt")])
def test_ranges_tile_the_code_and_mark_stubs(flags, tmp_path):
    (tmp_path / "a.c").write_text('int puts(const char *);\nint main(void) { puts("a"); }\n')
    program = compile_program(tmp_path / "a.c", tmp_path / "a", *flags.split())
    rows = tool("ranges", program)
    assert all(before[1] == after[0] != after[1] for before, after in zip(rows, rows[1:]))
    sections = re.findall(r"\] \.i?plt\S* +PROGBITS +(\w+)", run("readelf", "-SW", program).stdout)
    stubs = [int(row[0], 16) for row in rows if row[2] == "plt"]
    assert stubs and stubs == [int(address, 16) for address in sections]


@pytest.mark.parametrize("keep_sections", [True, False])
def test_stripped_code_is_still_divided(library, keep_sections, tmp_path):
    run("strip", library, "-o", tmp_path / "a")
    if not keep_sections:
        data = bytearray((tmp_path / "a").read_bytes())
        data[0x28:0x30], data[0x3C:0x40] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx
        (tmp_path / "a").write_bytes(data)
    named = [row[:2] for row in tool("ranges", library) if row[3] == "main" or "std::" in row[3]]
    stripped = {(a, b): name for a, b, _, name in tool("ranges", tmp_path / "a")}
    assert len(named) > 3 and all(stripped[a, b] == f"a+0x{a}" for a, b in named)


@on_x86_64
def test_32_bit_file(tmp_path):
    flags = "-m32", "-O2", "-g", "-nostdlib", "-Wl,-e,main"
    program = compile_program(INLINED, tmp_path / "a", *flags)
    assert_chain(program, pause_in(program))


def test_lambda_is_known_by_its_line(library):
    rows = locate(library, {int(row[0], 16) for row in tool("rows", library)})
    calls = {tuple(row[3:6]) for row in rows}
    assert ("main::{lambda at line 15}::operator()", str(PROGRAMS / "library.cc"), "15") in calls


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_names(flags, tmp_path):
    program = compile_program(PROGRAMS / "names.rs", tmp_path / "a", "-O", "-g", *flags)
    calls = locate(program, [pause_in(program, "names::shapes::rest")])[0]
    source = str(PROGRAMS / "names.rs")
    assert calls[-5:] == ["names::shapes::wait", source, "3", source, "10"]


def test_fortran_inlined_name_is_the_symbol(tmp_path):
    program = compile_program(PROGRAMS / "names.f90", tmp_path / "a", "-O3", "-g")
    rows = locate(program, addresses_of(program, "main"))
    assert ["5", "__shapes_MOD_grow"] in [row[2:4] for row in rows]
    assert addresses_of(program, "__shapes_MOD_grow")


def test_go_names(tmp_path):
    require("go")
    run("go", "build", "-o", tmp_path / "a", PROGRAMS / "names.go", timeout=180)
    rows = locate(tmp_path / "a", addresses_of(tmp_path / "a", "main.main"))
    source = str(PROGRAMS / "names.go")
    assert [source, "6", "main.add", source] in [row[1:5] for row in rows]


def read_callgrind_places(path):
    """Each object's instructions, with their function, file and line."""
    objects, now, lines = {}, {}, iter(path.read_text().splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        if key == "calls":
            next(lines)
        elif line.startswith("0x"):
            address, number = line.split()[:2]
            place = re.sub(r"@.*|'\d+$", "", now["fn"]), Path(now["fl"]).name, number
            objects.setdefault(now["ob"], {})[int(address, 16)] = place
        else:
            now["fl" if key in ("fi", "fe") else key] = value
    return objects


@on_x86_64  # on AArch64, Callgrind files some instructions under another object
def test_lines_and_names_equal_callgrinds(library, tmp_path):
    require("valgrind")
    options = "--dump-instr=yes --compress-pos=no --compress-strings=no --show-below-main=yes"
    out = tmp_path / "out"
    run("valgrind", "--tool=callgrind", *options.split(), f"--callgrind-out-file={out}", library)
    objects = read_callgrind_places(out)
    for path in str(library), next(path for path in objects if "/libc.so" in path):
        theirs = objects[path]
        ours = dict(zip(theirs, locate(path, theirs)))
        assert len(ours) > 500
        assert {a: ours[a][2] for a in ours} == {a: theirs[a][2] for a in ours}
        # Callgrind charges by the function that was called, which a jump may have left.
        names = {place[0] for place in theirs.values() if not place[0].startswith("0x")}
        assert names <= {place[0] for place in ours.values()}
    own = objects[str(library)]
    files = [Path(row[1]).name or "???" for row in locate(library, own)]
    assert files == [place[1] for place in own.values()]


def test_damaged_files_do_not_crash(inlined, tmp_path):
    whole, rng = inlined.read_bytes(), random.Random(1)
    used = [at for at in range(len(whole)) if any(whole[at:at + 8])]
    text = "".join(f"{address:x}\n" for address in addresses_of(inlined, "main"))
    for turn in range(int(os.environ.get("ARCPROF_FUZZ_TURNS", 60))):
        data = bytearray(whole[: rng.randrange(len(whole))] if turn % 10 == 0 else whole)
        for at in rng.sample(used, 25):
            data[at:at + 1] = [rng.choice([0, 1, 0x80, 0xFF, rng.randrange(256)])]
        (tmp_path / "a").write_bytes(data)
        done = run(BUILD / "symbols-tool", "locate", tmp_path / "a", input=text, status=None,
                   env={**os.environ, "DEBUGINFOD_URLS": ""})
        assert done.returncode == 0 or "is not an ELF" in done.stderr, done.stderr
