"""No reader takes names or code from a binary of another build without a warning."""

import os
import re
import shutil

import pytest
from commands import arcprof, report_json, run, unwrapped
from compiling import compile_program
from machine import CPU
from needs import require
from profile_files import read, write
from readers.report import costs
from writers.pprof import gperftools, message

pytestmark = pytest.mark.sanitized


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Two builds without ids, whose functions are in another order."""
    folder = tmp_path_factory.mktemp("builds")
    leaf, other = "void leaf(void) {}\n", "int other(int n) { return n * n * n + 7; }\n"
    main = "int main(void) { leaf(); }\n"
    for name, text in ("a", leaf + main + other), ("b", other + leaf + main):
        source = write(folder, text, f"{name}.c")
        compile_program(source, folder / name, "-g", "-pie", "-fPIE", "-Wl,--build-id=none")
        os.utime(folder / name, (1e9, 1e9))
    return folder


BASE = 0x500000
CALL, CALL_SIZE = {"x86_64": ("call", 5), "aarch64": ("bl", 4)}[CPU]


def stack_in(program):
    """The start of leaf, and the address in main to which it returns."""
    require("objdump")
    code = run("objdump", "-d", program).stdout
    call, leaf = re.search(rf"(\w+):.*\b{CALL}\s+(\w+) <leaf>", code).groups()
    return BASE + int(leaf, 16), BASE + int(call, 16) + CALL_SIZE


def mapped_profile(kind, path, stack, build_id=""):
    """A profile of addresses alone, in a program that was loaded from `path` at BASE."""
    maps = f"{BASE:x}-{2 * BASE:x} r-xp 00000000 00:00 1 {path}\n"
    if kind == "cpu":
        return gperftools([(4, *stack)], maps)
    if kind == "heap":
        head = "heap profile: 1: 4 [1: 4] @ heapprofile\n"
        return f"{head}1: 4 [1: 4] @ {stack[-1]:#x}\nMAPPED_LIBRARIES:\n{maps}"
    return message(
        (1, message((1, 0))),
        (2, message(*((1, n + 1) for n in range(len(stack))), (2, 4))),
        (3, message((1, 1), (2, BASE), (3, 2 * BASE), (5, 1), (6, 2))),
        *((4, message((1, n + 1), (2, 1), (3, address))) for n, address in enumerate(stack)),
        *((6, text.encode()) for text in ["", str(path), build_id]),
    )


@pytest.mark.parametrize("kind", ["cpu", "heap", "pprof"])
def test_binary_without_a_build_id(kind, builds, tmp_path):
    program = shutil.copy2(builds / "a", tmp_path / "a")
    path = write(tmp_path, mapped_profile(kind, program, stack_in(program)))
    report = report_json(path)
    assert "main" in costs(report, "inclusive") and report["warnings"] == []
    assert "seems not to be the build" in report_json("--exe", builds / "b", path)["warnings"][0]
    os.utime(path, (1e9 - 1, 1e9 - 1))
    assert "is newer than" in report_json(path)["warnings"][0]


def test_binary_that_nothing_vouches_for(builds, tmp_path):
    content = mapped_profile("cpu", tmp_path / "gone", stack_in(builds / "a")[:1])
    assert "Nothing in" in read(tmp_path, content, "--exe", builds / "b")["warnings"][0]


def test_binary_that_lacks_the_profiles_build_id(builds, tmp_path):
    report = read(tmp_path, mapped_profile("pprof", builds / "a", stack_in(builds / "a"), "ab12"))
    assert "main" not in costs(report, "inclusive") and "not the build" in report["warnings"][0]


def test_machine_code_is_not_taken_from_an_older_build(builds, tmp_path):
    program = shutil.copy2(builds / "a", tmp_path / "a")
    leaf, after_call = (address - BASE for address in stack_in(program))
    text = f"positions: instr\nevents: Ir\nob={program}\nfn=leaf\n{leaf:#x} 1\n"
    path = write(tmp_path, f"{text}fn=main\n{after_call - CALL_SIZE:#x} 1\n")
    words = "annotate", "--asm", "--function", "main", path
    assert re.search(rf"\b{CALL}\b", arcprof(*words).stdout)
    shutil.copy2(builds / "b", program)
    assert "has other functions" in unwrapped(arcprof(*words).stdout)
