"""AArch64 code is listed on any processor."""

import json
import struct

import pytest
from commands import arcprof, unwrapped
from compiling import compile_program
from readers.page_data import view
from terminal import printed_screens
from writers.elf import EM_AARCH64, GLOBAL_FUNCTION, elf

pytestmark = pytest.mark.sanitized

START = 0x1000
CODE = [
    (0xD503245F, "bti c"),
    (0xD503233F, "paciasp"),
    (0xF8200041, "ldadd x0, x1, [x2]"),
    (0xA5E24020, "ld1d { z0.d }, p0/z, [x1, x2, lsl #3]"),
    (0x65E20020, "fmla z0.d, p0/m, z1.d, z2.d"),
    (0xD503477F, "smstart"),
    (0x9ADF1020, "irg x0, x1"),
    (0x19010440, "cpyfp [x0]!, [x1]!, x2!"),
    (0x54FFFF41, "b.ne 0x1008"),
    (0xB4000040, "cbz x0, 0x102c"),
    (0x361FFEC1, "tbz w1, #0x3, 0x1000"),
    (0x17FFFFF6, "b 0x1004"),
    (0x94000100, "bl 0x1430"),
    (0x30FFFE60, "adr x0, 0x1001"),
    (0xB0000020, "adrp x0, 0x6000"),
    (0xF0FFFFE0, "adrp x0, 0x0"),
    (0x58000080, "ldr x0, 0x1050"),
    (0xFFFFFFFF, ".inst 0xffffffff"),
    (0xD65F0BFF, "retaa"),
]
TEXTS = [text for _, text in CODE]


@pytest.fixture
def profile(tmp_path):
    code = b"".join(struct.pack("<I", word) for word, _ in CODE)
    program = tmp_path / "program"
    program.write_bytes(elf([("main", START, GLOBAL_FUNCTION)], machine=EM_AARCH64, code=code))
    costs = "".join(f"{START + 4 * i:#x} 1 100\n" for i in range(len(CODE)))
    path = tmp_path / "callgrind.out"
    path.write_text(f"positions: instr line\nevents: Ir\nob={program}\nfl=a.c\nfn=main\n{costs}")
    return path


def test_annotate_lists_recent_extensions_and_names_addresses(profile):
    listing = json.loads(arcprof("annotate", "--asm", "--format=json", profile).stdout)
    assert [row["instruction"] for row in listing["instructions"]] == TEXTS


def test_the_page_has_the_code_and_its_jumps(profile):
    rows = view(profile)["code"]["functions"][0]["instructions"]
    assert [row[1] for row in rows] == TEXTS
    jumps = {row[1].split()[0]: (int(row[2], 16), row[3]) for row in rows if row[2]}
    assert jumps == {"b.ne": (0x1008, 1), "cbz": (0x102C, 1), "tbz": (0x1000, 1), "b": (0x1004, 0)}


def test_the_explorer_has_the_code(profile):
    [screen] = printed_screens(profile.parent, "8P", profile, height=40)
    assert [text for text in TEXTS if text not in screen] == []


def test_without_llvm_the_way_out_is_named(profile, tmp_path):
    """The first library that is tried stands in for an LLVM without AArch64."""
    (tmp_path / "empty.c").write_text("int nothing;\n")
    compile_program(tmp_path / "empty.c", tmp_path / "libLLVM-aarch64.so.14", "-shared")
    text = arcprof("annotate", "--asm", profile, env={"LD_LIBRARY_PATH": str(tmp_path)}).stdout
    assert "dnf install llvm-libs" in unwrapped(text)
    assert "retaa" not in text and "1048" in text
