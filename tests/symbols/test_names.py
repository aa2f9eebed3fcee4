"""Which name a function gets in a run, and which names select it."""

import pytest
from commands import arcprof, report_json, run
from compiling import compile_program
from needs import needs_engine, require
from paths import TESTS
from readers.report import costs
from symbols_tool import PROGRAMS

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]


def profile(program, *options):
    arcprof("run", "-q", "-o", "a.arc", *options, program)
    return report_json("a.arc")


def collected(program, pattern):
    """The instructions that the Valgrind drop-in counts inside the functions that match."""
    options = "--callgrind-out-file=out", f"--toggle-collect={pattern}"
    arcprof("valgrind", "-q", "--tool=callgrind", *options, program)
    return report_json("out")["totals"]["Ir"]


def spinning(folder, symbol):
    """A program that spends 2,000,002 instructions in a function with this symbol."""
    (folder / "a.c").write_text(
        f'#include "{TESTS}/programs/count_down.h"\n'
        f'void spin(long n) __asm__("{symbol}");\n'
        "__attribute__((noipa)) "
        'void spin(long n) { asm volatile("nop;" COUNT_DOWN : "+r"(n)); }'
        "\nint main(void) { spin(1000000); }\n"
    )
    return compile_program(folder / "a.c", folder / "a", "-O2")


def test_d_name(tmp_path):
    program = spinning(tmp_path, "_D4shop4cart4Cart5totalMFmZm")
    expected = {"shop.cart.Cart.total(ulong)": 2000002}
    assert costs(profile(program, "--region", "shop.cart.Cart.total")) == expected
    assert collected(program, "shop.cart.Cart.total*") == 2000002


def test_c_name_is_not_taken_for_ada(tmp_path):
    assert costs(profile(spinning(tmp_path, "uv__run")))["uv__run"] == 2000002


def test_ada_names(tmp_path):
    require("gnatmake")
    run("gnatmake", "-q", "-O1", "-g", PROGRAMS / "shop.adb")
    rows = {row["name"]: row for row in profile(tmp_path / "shop")["functions"]}
    assert [rows[name]["calls"] for name in ("shop", "shop.total", "shop.total#2")] == [1, 1, 1]
    assert rows["shop.step"]["inlined"]
    whole = rows["shop.total"]["inclusive"]["Ir"]
    assert collected("./shop", "shop.total") == collected("./shop", "shop__total.*") == whole


@pytest.mark.parametrize("compiler, body", [("g++", "actor"), ("clang++", "resume")])
def test_coroutine_goes_by_its_own_name(compiler, body):
    require(compiler)
    run(compiler, "-std=c++20", "-O2", "-g", PROGRAMS / "coroutine.cc", "-o", "a")
    report = profile("./a")
    assert not [row["name"] for row in report["functions"] if "_Z" in row["name"]]
    assert costs(report, "inclusive")[f"produce(int) [clone .{body}]"] > 2000000


@pytest.mark.parametrize("linker", ["gold", "lld"])
def test_folded_functions_are_told_and_either_name_selects(linker, tmp_path):
    require(f"ld.{linker}")
    flags = "-O2", "-g", "-fno-ipa-icf", "-ffunction-sections", "-Wl,--icf=all"
    program = compile_program(PROGRAMS / "folded.c", tmp_path / "a", *flags, f"-fuse-ld={linker}")
    warnings = [warning for warning in profile(program)["warnings"] if "share one copy" in warning]
    assert len(warnings) == 1 and warnings[0].startswith("crc and hash_key share")
    assert costs(report_json("--focus", "hash_key", "a.arc")) == {"crc": 2002000}
    assert costs(profile(program, "--region", "hash_key")) == {"crc": 2002000}
    assert collected(program, "hash_*") == 2002000
    assert list(costs(profile(program, "--region", "seek64"))) == ["seek"]
