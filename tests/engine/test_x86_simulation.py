"""Simulated caches and branch predictors on x86-64: by reasoning, against plain models, and against
Callgrind and Cachegrind. tests/arm has the like for AArch64."""

import itertools
import random
from collections import Counter

import pytest
from commands import run
from compiling import build
from machine import on_x86_64
from needs import needs_engine, require, require_cpu
from simulation import PROGRAMS, SIMULATE, Cache, cache_options, ours, profile

pytestmark = [needs_engine, on_x86_64]

MISSES = ["I1mr", "D1mr", "D1mw", "ILmr", "DLmr", "DLmw", "Bcm", "Bim"]


def build_accesses(factory):
    require_cpu("avx2")
    return build(factory, PROGRAMS / "accesses_main.c", "-O1", PROGRAMS / "accesses.S")


@pytest.fixture(scope="module")
def accesses(tmp_path_factory):
    program = build_accesses(tmp_path_factory)
    return ours(tmp_path_factory.mktemp("run"), *SIMULATE, "--collect-bus=yes", program)


# Each function's `ret` is one more read, which hits.
@pytest.mark.parametrize(
    "name, expected",
    [
        ("reads_lines", dict(Dr=201, D1mr=100, DLmr=100, Bc=100)),
        ("straddles", dict(Dr=5, D1mr=2, Dw=1, D1mw=1)),
        ("keeps_recent_line", dict(Dr=13, D1mr=10, DLmr=9)),
        ("thrashes_set", dict(Dw=90, D1mw=90, DLmw=9, Bc=10)),
        ("modifies", dict(Dr=1, Dw=2, D1mr=0, D1mw=2)),
        ("returns_and_pops", dict(Ir=1, Dr=1)),
        ("locks", dict(Dr=4, Dw=3, D1mr=3, D1mw=0, Bc=3, Ge=3)),
        ("compares_and_swaps", dict(Dr=1, Dw=2, D1mw=2, Bc=0, Ge=2)),
        ("uses_stack", dict(Dr=12, Dw=11, D1mr=1, D1mw=3)),
        ("leaves_frame", dict(Dr=2, Dw=1, D1mr=0)),
        ("fills", dict(Ir=1005, Dr=1, Dw=1000, D1mw=16, Bc=1002)),
        ("copies", dict(Dr=82, Dw=81, D1mr=11, D1mw=11, Bc=81)),
        ("copies_down", dict(Dr=641, Dw=640, D1mr=10, D1mw=10)),
        ("compares", dict(Dr=241, D1mr=3, Bc=241)),
        ("tests_far_bit", dict(Dr=3, D1mr=1)),
        ("translates", dict(Dr=3, D1mr=1)),
        ("only_hints", dict(Dr=2, D1mr=1)),
        ("borrows_every_register", dict(Dw=8, D1mw=8)),
        ("moves_its_addresses", dict(Dr=10, D1mr=7)),
        ("pushes_across_lines", dict(Dw=5, D1mw=2)),
        ("fetches_lines", dict(Ir=101, I1mr=16, ILmr=16)),
        ("gathers", dict(Dr=3 + 6, Dw=1, D1mr=1 + 4, D1mw=0)),
        ("masks", dict(Dr=2 + 6, Dw=6, D1mr=1, D1mw=2)),
        ("uses_thread_storage", dict(Dr=5, D1mr=1)),
    ],
)
def test_counts_follow_by_reasoning(accesses, name, expected):
    costs = accesses.functions[name]["self"]
    assert {event: costs[event] for event in expected} == expected
    assert accesses.arcs["main", name]["inclusive"] == costs


def test_miss_in_a_run_of_pushes_goes_to_its_own_line(tmp_path_factory, tmp_path):
    options = ["--compress-pos=no", "--compress-strings=no", build_accesses(tmp_path_factory)]
    ours(tmp_path, *SIMULATE, *options)
    block = (tmp_path / "out").read_text().split("\nfn=pushes_across_lines\n")[1].split("\n\n")[0]
    rows = [line.split() + ["0"] * 6 for line in block.splitlines() if line[0].isdigit()]
    source = (PROGRAMS / "accesses.S").read_text().splitlines()
    third = source.index("    push %rbx /* misses */") + 1
    assert [int(row[0]) for row in rows if row[6] != "0"] == [third - 2, third]


def test_cachegrind_counts_a_modification_as_a_read(tmp_path_factory, tmp_path):
    report = ours(tmp_path, *SIMULATE, build_accesses(tmp_path_factory), tool="cachegrind")
    for name, reads, misses in ("modifies", 3, 2), ("locks", 7, 3), ("compares_and_swaps", 3, 2):
        costs = report.functions[name]["self"]
        assert (costs["Dr"], costs["D1mr"], costs["Dw"]) == (reads, misses, 0)


def test_each_kind_of_event_stands_alone(tmp_path_factory, tmp_path, accesses):
    program = build_accesses(tmp_path_factory)
    for option, event in ("--branch-sim=yes", "Bc"), ("--collect-bus=yes", "Ge"):
        report = ours(tmp_path, option, program)
        assert "Dr" not in report.totals
        for arc in ("main", "locks"), ("main", "fills"):
            assert report.arcs[arc]["inclusive"][event] == accesses.arcs[arc]["inclusive"][event]


@pytest.mark.parametrize("tool, level", [("callgrind", "-O2"), ("cachegrind", "-O1")])
def test_kernels_agree_with_valgrind(tmp_path_factory, tmp_path, tool, level):
    require("valgrind")
    program = build(tmp_path_factory, PROGRAMS / "kernels.c", level)
    options = [*SIMULATE, *(["--separate-recs=1"] if tool == "callgrind" else []), program]
    # Chasing branches makes Cachegrind count instructions that were skipped.
    theirs = profile(tmp_path, ["valgrind", "--vex-guest-chase=no"], tool, *options).functions
    mine = ours(tmp_path, *options, tool=tool).functions
    compared = Counter()
    for name in "fill strided product_by_columns product_by_rows search dispatch recurse".split():
        expected, found = theirs[name]["self"], mine[name]["self"]
        assert found["Ir"] == expected["Ir"], name
        for event in "Dr", "Dw", "Bc", "Bi":
            assert found[event] == pytest.approx(expected[event], rel=0.01), (name, event)
        for event in (event for event in MISSES if expected[event] > 1000):
            assert found[event] == pytest.approx(expected[event], rel=0.03), (name, event)
            compared[event] += 1
    assert compared.keys() >= {"D1mr", "D1mw", "DLmr", "DLmw", "Bcm", "Bim"}


ROUNDS = 3  # an instruction's first miss is simulated by other code than its later ones


def assemble_rounds(folder, lines, *flags):
    """A program at 0x400000 that runs through the lines ROUNDS times."""
    end = ["inc %r12", f"cmp ${ROUNDS}, %r12", "jne _start"]
    end += ["mov $60, %eax", "xor %edi, %edi", "syscall", ""]
    source = "\n".join([".globl _start", "_start:", *lines, *end])
    linking = ["-nostdlib", "-static", "-Wl,-Ttext=0x400000", "-Wl,--build-id=none", *flags]
    run("gcc", "-xassembler", "-", *linking, "-o", folder / "a", input=source)
    return folder / "a"


@pytest.mark.parametrize(
    "first, last",
    [
        ((1024, 1, 16), (8192, 2, 32)),
        ((3072, 3, 32), (24576, 6, 128)),
        ((2048, 32, 64), (65536, 16, 64)),
        ((1 << 21, 2, 64), (1 << 22, 4, 64)),
        ((4096, 8, 64), (16384, 16, 64)),
        ((3072, 12, 64), (8192, 1, 64)),
        ((512, 1, 32), (3072, 3, 32)),
    ],
)
def test_random_accesses_agree_with_a_plain_model(tmp_path, first, last):
    base, chooser = 0x10000000, random.Random(6)
    near = [chooser.randrange(1 << 24) for _ in range(first[0] // first[2] // 2 % 3000 + 8)]
    loads = {1: "movb {}, %al", 4: "adc {}, %eax", 8: "add {}, %r11", 16: "movups {}, %xmm0"}
    caches, expected, lines, steps = (Cache(*first), Cache(*last)), Counter(), [], []
    code = Cache(1 << 20, 16, 64)
    for pc in range(0x400000, 0x400000 + 16 * 3000, 16):
        offset = chooser.choice(near) + chooser.randrange(100)
        size = chooser.choice(list(loads))
        operand = chooser.choice([f"{base + offset}(%rbx)", f"area + {offset}(%rip)"])
        # With 16 bytes to each, the fetches, which share the last level, are known too.
        lines += [loads[size].format(operand), ".balign 16"]
        steps.append((pc, base + offset, size))
    for pc, address, size in [*steps, (pc + 16, 0, 0)] * ROUNDS:
        if code.misses(pc, 1):
            caches[1].misses(pc, 1)
        if size and caches[0].misses(address, size):
            expected["D1mr"] += 1
            expected["DLmr"] += caches[1].misses(address, size)
    lines += [".pushsection .bss", "area: .skip 17 << 20", ".popsection"]
    program = assemble_rounds(tmp_path, lines, f"-Wl,-Tbss={base:#x}")  # rbx starts at 0
    geometry = cache_options(D1=first, LL=last)
    totals = ours(tmp_path, "--cache-sim=yes", "--I1=1048576,16,64", *geometry, program).totals
    assert {event: totals[event] for event in expected} == expected
    assert totals["Dr"] == 3000 * ROUNDS > expected["D1mr"] > expected["DLmr"] > 0


def random_frames(chooser, top):
    """Yields instructions, each with the address, size and miss event of its access."""
    # The engine keeps a slot for each word of the stack, by its low bits (docs/simulation.md).
    # Frames a multiple of 64 KiB apart compete for slots, and those near one have two sets of them.
    frames = [top - block * 0x10000 + edge for block in (1, 2, 3) for edge in (-40, 0, 24, 900)]
    for _ in range(200):
        sp = chooser.choice(frames) + chooser.choice([0, 0, 0, 0, 3, 4])
        bp = sp + 256
        yield f"mov ${sp}, %esp; mov ${bp}, %ebp", 0, 0, None
        for _ in range(chooser.randrange(30)):
            offset = chooser.choice([8 * chooser.randrange(24), chooser.randrange(3000)])
            far = top - 0x10000 + 64 * chooser.randrange(-99, 99)
            text, address, size, event, step = chooser.choice(
                [
                    ("push %rax", sp - 8, 8, "D1mw", -8),
                    ("pop %rax", sp, 8, "D1mr", 8),
                    (f"adc {offset}(%rsp), %eax", sp + offset, 4, "D1mr", 0),
                    (f"movups %xmm0, {offset}(%rsp)", sp + offset, 16, "D1mw", 0),
                    (f"mov {-8 - offset}(%rbp), %rax", bp - 8 - offset, 8, "D1mr", 0),
                    (f"mov {far}(%rbx), %al", far, 1, "D1mr", 0),
                ]
            )
            sp += step
            yield text, address, size, event


@pytest.mark.parametrize("first", [(2048, 4, 64), (6144, 12, 64), (512, 1, 16), (256, 2, 64)])
def test_random_frames_agree_with_a_plain_model(tmp_path, first):
    base, cache, expected = 0x10000000, Cache(*first), Counter()
    steps = list(random_frames(random.Random(8), base + 0x40000))
    for _, address, size, event in steps * ROUNDS:
        if size:
            expected[event] += cache.misses(address, size)
    lines = [text for text, *_ in steps] + [".pushsection .bss", ".skip 1 << 18", ".popsection"]
    program = assemble_rounds(tmp_path, lines, f"-Wl,-Tbss={base:#x}")
    totals = ours(tmp_path, "--cache-sim=yes", *cache_options(D1=first), program).totals
    assert {event: totals[event] for event in expected} == expected
    assert min(totals["Dr"] - expected["D1mr"], *expected.values()) > 100


def test_unaligned_frame_is_not_taken_for_another(tmp_path):
    """Both frames lead to one slot, and its entry, read one byte late, names the second's block."""
    frames = {".first": 0x50000000, ".second": 0x500001}
    lines, flags = [], []
    for section, start in frames.items():
        lines += [f"lea {start}(%r13), %esp", "mov (%rsp), %al", "jmp 1f", "1:"]
        lines += [f'.pushsection {section}, "aw"', ".skip 4096", ".popsection"]
        flags.append(f"-Wl,--section-start={section}={start & -4096:#x}")
    program = assemble_rounds(tmp_path, [*lines, "add $64, %r13"], *flags)
    assert ours(tmp_path, *SIMULATE, program).totals["D1mr"] == 2 * ROUNDS


def test_stack_that_keeps_missing_is_counted_exactly(tmp_path):
    """Part of the way through, the engine gives up the stack's slots."""
    words = 1 << 19
    lines = [f"lea area + {8 * words}, %esp", ".pushsection .bss", ".balign 64"]
    lines += [f"area: .skip {8 * words}", ".popsection"]
    for step in "push", "pop":
        lines += [f"mov ${words}, %ecx", f"1: {step} %rax", "dec %ecx", "jne 1b"]
    totals = ours(tmp_path, *SIMULATE, assemble_rounds(tmp_path, lines)).totals
    missed = ROUNDS * (words // 8 - 512)  # each turn finds the data cache's 512 lines
    assert (totals["Dr"], totals["D1mr"], totals["D1mw"]) == (ROUNDS * words, missed, missed + 512)


@pytest.mark.parametrize(
    "first, last", [((2048, 8, 64), (8192, 4, 64)), ((1024, 2, 32), (16384, 16, 32))]
)
def test_random_fetches_agree_with_a_plain_model(tmp_path, first, last):
    chooser = random.Random(7)
    starts = [0x400000 + 23 * place for place in [0, *chooser.sample(range(1, 600), 500), 600]]
    lines = []
    for start, following in sorted(zip(starts, starts[1:])):
        lines += [f".org {start - 0x400000}", "movabs $1 << 40, %rax"]
        lines += [".byte 0xe9", f".long {following - start - 15}"]
    program = assemble_rounds(tmp_path, [*lines, f".org {starts[-1] - 0x400000}"])
    fetches = [fetch for start in starts[:-1] for fetch in ((start, 10), (start + 10, 5))]
    ending = itertools.accumulate([starts[-1], 3, 4, 6, 5, 2])
    ending = list(zip(ending, [3, 4, 6, 5, 2, 2]))
    caches, expected = (Cache(*first), Cache(*last)), Counter()
    for fetch in (fetches + ending[:3]) * ROUNDS + ending[3:]:
        if caches[0].misses(*fetch):
            expected["I1mr"] += 1
            expected["ILmr"] += caches[1].misses(*fetch)
    geometry = cache_options(I1=first, LL=last)
    totals = ours(tmp_path, "--cache-sim=yes", f"--D1=1024,2,{first[2]}", *geometry, program).totals
    assert {event: totals[event] for event in expected} == expected
    assert totals["Ir"] > expected["I1mr"] > expected["ILmr"] > 0
