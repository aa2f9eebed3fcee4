"""Write-backs, prefetching and cache use: against Callgrind, and by reasoning."""

import random
from collections import Counter

import pytest
from commands import arcprof, run
from compiling import build
from needs import needs_engine, require
from paths import ARCPROF, ROOT
from readers.callgrind import Dump
from readers.report import Report

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

USUAL = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=1048576,16,64"]
KERNELS = "fill copy backwards one_field transpose histogram across_lines".split()
WRITE_BACKS, PREFETCHES, USE = "--simulate-wb=yes", "--simulate-hwpref=yes", "--cacheuse=yes"
LINES = 4096  # in the table of line_use.c
ONE_WORD_RUNS = 6 + 1 + 1  # in the recursion, the thread and the child


def callgrind(launcher, *arguments):
    run(*launcher, "--tool=callgrind", "--callgrind-out-file=out", *arguments)
    return Report("out")


@pytest.mark.parametrize(
    "options, events",
    [
        ([WRITE_BACKS], "DLdmr DLdmw"),
        ([PREFETCHES], "DLmr DLmw"),
        ([USE, "--branch-sim=yes"], "AcCost1 SpLoss1 AcCost2 SpLoss2"),
    ],
    ids=["write-backs", "prefetches", "use"],
)
@pytest.mark.cpu("x86_64")
def test_kernels_agree_with_callgrind(tmp_path_factory, tmp_path, options, events):
    require("valgrind")
    program = build(tmp_path_factory, ROOT / "bench/workloads/memory.c", "-O2")
    theirs = callgrind(["valgrind"], *USUAL, *options, program, "all")
    header = Dump(tmp_path / "out").header
    mine = callgrind([ARCPROF, "valgrind"], *USUAL, *options, program, "all")
    for key in "events", "positions":
        assert Dump(tmp_path / "out").header(key) == header(key)
    compared = Counter()
    for name in KERNELS:
        for cost in "self", "inclusive":
            expected, found = theirs.functions[name][cost], mine.functions[name][cost]
            for event in (event for event in expected if expected[event] > 10000):
                assert found[event] == pytest.approx(expected[event], rel=0.03), (name, event)
                compared[event] += 1
        for event in events.split():  # what is rare there is rare here
            assert found[event] <= max(1.03 * expected[event], 11000), (name, event)
    assert compared.keys() >= set(events.split())


def assemble_walks(folder):
    """Short walks up and down through memory, at addresses that are the same under any tool."""
    chooser = random.Random(11)
    forms = ["add {}, %r11", "addb {}, %al", "paddb {}, %xmm0", "movl %eax, {}", "incw {}"]
    forms += ["movups %xmm0, {}", "add {0}, %r11; movq %rax, {0}"]
    lines = [".globl _start", "_start: mov $area, %ebx", "mov $4, %r12d", "again:"]
    for _ in range(300):
        start, step = chooser.randrange(4096, 1 << 16), chooser.choice([-64, -32, 3, 24, 32, 64])
        for offset in range(start, start + step * chooser.randrange(1, 12), step):
            form = chooser.choice(forms)
            offset &= -16 if "paddb" in form else -1
            operand = chooser.choice([f"{offset}(%rbx)", f"area + {offset}(%rip)"])
            lines.append(form.format(operand))
        lines += chooser.choice([[], ["test %r12, %r12", "js again"]])
    lines += ["dec %r12", "jnz again", "mov $60, %eax", "xor %edi, %edi", "syscall"]
    lines += [".bss", ".balign 4096", "area: .skip 1 << 17", ""]
    source = "\n".join(lines)
    run("gcc", "-xassembler", "-", "-nostdlib", "-static", "-o", folder / "a", input=source)
    return folder / "a"


@pytest.mark.parametrize(
    "options", [[WRITE_BACKS], [PREFETCHES], [WRITE_BACKS, PREFETCHES], [USE]], ids=" ".join
)
@pytest.mark.parametrize(
    "first, last",
    [("4096,4,64", "32768,8,64"), ("1536,3,32", "8192,1,32"), ("16384,32,256", "65536,64,256")],
)
@pytest.mark.cpu("x86_64")
def test_random_walks_have_exactly_callgrinds_numbers(tmp_path, options, first, last):
    require("valgrind")
    arguments = f"--I1={first}", f"--D1={first}", f"--LL={last}", *options, assemble_walks(tmp_path)
    # Its optimiser would drop some loads.
    theirs = callgrind(["valgrind", "--vex-iropt-level=0"], *arguments).totals
    del theirs["Ir"], theirs["CEst"]  # it leaves out the last three instructions
    mine = callgrind([ARCPROF, "valgrind"], *arguments).totals
    assert {event: mine[event] for event in theirs} == theirs
    assert theirs["D1mw"] > theirs["DLmw"] > 0


@pytest.mark.parametrize(
    "options, sentence",
    [([WRITE_BACKS, PREFETCHES], "never hit"), ([USE, WRITE_BACKS], "neither write-backs nor")],
)
def test_models_that_clash_are_told_of(options, sentence):
    result = arcprof("valgrind", "--tool=callgrind", *options, "true")
    assert sentence in result.stderr
    assert ("DLdmw" in result.stderr) == (USE not in options)


def test_lines_that_are_charged_early_are_told_of(line_use, monkeypatch):
    arguments = "valgrind", "--tool=callgrind", USE, line_use
    assert "warning" not in arcprof(*arguments).stderr
    monkeypatch.setenv("ARCPROF_CODE_CACHE", "0x10000")
    assert "AcCost2 and SpLoss2 are too high" in arcprof(*arguments).stderr


@pytest.mark.parametrize(
    "options, tuning",
    [
        ([], {}),
        (["--stacks", "--branches"], {}),
        ([], {"ARCPROF_LAYOUT_AFTER": "1000"}),
        ([], {"ARCPROF_CONTEXT_ENTRIES": "50"}),
    ],
)
def test_waste_goes_to_the_code_and_the_calls_that_fetched(line_use, monkeypatch, options, tuning):
    for name, value in tuning.items():
        monkeypatch.setenv(name, value)
    arcprof("run", "-q", "--cacheuse", *USUAL, *options, line_use)
    report = Report()
    assert "checks" not in report.warnings
    for name, cost, runs, wasted in [
        ("one_word", "self", ONE_WORD_RUNS, 56),
        ("every_word", "self", 1, 0),
        ("first_word", "self", 1, 32),
        ("finishes_lines", "inclusive", 1, 32),
        ("strings", "self", 1, 16),
        ("recurses", "inclusive", 6, 56),
        ("in_thread", "inclusive", 1, 56),
    ]:
        costs = report.functions[name][cost]
        near = dict(abs=64 * 16)  # a return may miss too
        assert costs["fetched_bytes"] == pytest.approx(runs * LINES * 64, **near), name
        assert costs["wasted_bytes"] == pytest.approx(runs * LINES * wasted, **near), name


def test_finding_waste_changes_no_miss(line_use):
    arcprof("run", "-q", "--repeatable", "--region=finishes_lines", "--cache", line_use)
    plain = Report().totals
    arcprof("run", "-q", "--repeatable", "--region=finishes_lines", "--cacheuse", line_use)
    totals = Report().totals
    assert {event: totals[event] for event in plain} == plain
    assert totals["fetched_bytes"] == 64 * (plain["D1mr"] + plain["D1mw"])
