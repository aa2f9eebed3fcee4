"""Simulated caches and branch predictors on AArch64: by reasoning, and against plain models."""

import random
from collections import Counter

import pytest
from commands import arcprof, report_json, run
from compiling import build
from machine import cpu_flags
from needs import needs_engine
from simulation import CACHES, PROGRAMS, SIMULATE, Cache, cache_options, ours

pytestmark = [needs_engine, pytest.mark.cpu("aarch64")]

# The functions of accesses_a64.S, and their self costs.
CASES = {
    "reads_lines": dict(Dr=200, D1mr=100, DLmr=100, Bc=100),
    "straddles": dict(Dr=4, D1mr=2, Dw=1, D1mw=1),
    "pairs": dict(Dr=4, D1mr=2, Dw=1, D1mw=1),
    "indexes": dict(Dr=6, D1mr=2),
    "ignores_tags": dict(Dr=2, D1mr=1),
    "structures": dict(Dr=3, D1mr=1, Dw=1, D1mw=1),
    "loads_literal": dict(Dr=2, D1mr=1),
    "only_hints": dict(Dr=1, Dw=0, D1mr=1),
    "zeroes_block": dict(Dr=1, Dw=1, D1mw=1, D1mr=0),
    "atomics": dict(Dr=3, Dw=2, D1mr=3, D1mw=0, Ge=2),
    "exclusive_pairs": dict(D1mr=100, D1mw=0),
    "uses_the_engines_registers": dict(Dw=6, D1mw=6, Dr=2, D1mr=0, Bc=6),
    "keeps_flags": dict(Dr=1, Dw=2, Bc=2),
    "fetches_lines": dict(Ir=256, I1mr=16, ILmr=16),
}
SVE_CASES = {
    "predicated": dict(Dr=5, D1mr=3, Dw=1, D1mw=1),
    "offsets_in_vectors": dict(Dr=3, D1mr=1, Dw=1, D1mw=1),
    "gathers": dict(Dr=3 + 1 + 2 + 1, D1mr=2 + 2, Dw=3, D1mw=3),
}


@pytest.fixture
def accesses(tmp_path_factory):
    flags = ["-DWITH_SVE"] if "sve" in cpu_flags() else []
    sources = PROGRAMS / "accesses_main.c", PROGRAMS / "accesses_a64.S"
    return build(tmp_path_factory, *sources, "-O1", "-static", *flags)


@pytest.mark.parametrize("model", [[], ["--simulate-wb=yes"], ["--cacheuse=yes"]], ids=" ".join)
def test_counts_follow_by_reasoning(accesses, tmp_path, model):
    report = ours(tmp_path, *SIMULATE, "--collect-bus=yes", *model, accesses)
    for name, expected in {**CASES, **(SVE_CASES if "sve" in cpu_flags() else {})}.items():
        costs = report.functions[name]["self"]
        assert {event: costs[event] for event in expected} == expected, name
        assert all(report.arcs["main", name]["inclusive"][e] == costs[e] for e in expected), name
    pairs = report.functions["exclusive_pairs"]["self"]
    assert pairs["Dr"] == pairs["Dw"] == pairs["Ge"] >= 100  # a store may fail


def test_every_kind_of_access_has_its_datum(accesses, tmp_path):
    arcprof("run", "-q", *CACHES, "--data", "--sharing", "-o", tmp_path / "a.arc", accesses)
    rows = report_json("--by", "data", "--all", tmp_path / "a.arc")["data"]
    [memory] = [row["self"] for row in rows if row["name"] == "memory"]
    functions = report_json("--all", tmp_path / "a.arc")["functions"]
    names = {*CASES, *SVE_CASES} - {"loads_literal"}
    for event in "Dr", "Dw", "D1mr", "D1mw":
        assert memory[event] == sum(f["self"][event] for f in functions if f["name"] in names)


ROUNDS = 3


def assemble_rounds(folder, lines):
    """A program at 0x400000 that runs through the lines ROUNDS times, with memory at 0x10000000."""
    end = ["add x28, x28, 1", f"cmp x28, {ROUNDS}", "b.ne _start", "mov x8, 93", "mov x0, 0"]
    source = "\n".join([".globl _start; _start:", *lines, *end, "svc 0; .bss; .skip 1 << 20\n"])
    linking = "-nostdlib", "-static", "-Wl,-Ttext=0x400000,-Tbss=0x10000000,--build-id=none"
    run("gcc", "-xassembler", "-", *linking, "-o", folder / "a", input=source)
    return folder / "a"


@pytest.mark.parametrize(
    "first, last", [((4096, 8, 64), (16384, 16, 64)), ((1536, 3, 16), (24576, 6, 128))]
)
def test_random_accesses_agree_with_a_plain_model(tmp_path, first, last):
    chooser, lines, steps = random.Random(6), [], []
    near = [chooser.randrange(1 << 19) for _ in range(60)]
    forms = [("ldrb w13,", 1), ("ldr x18,", 8), ("str x16,", 8), ("ldp x15, x17,", 16)]
    forms += [("stp q0, q1,", 32), ("ld1 {v0.2d-v3.2d},", 64)]
    for pc in range(0x400000, 0x400000 + 12 * 1000, 12):
        address = 0x10000000 + chooser.choice(near) + chooser.randrange(100)
        (form, size), base = chooser.choice(forms), f"x{chooser.randrange(11, 19)}"
        lines += [f"mov {base}, {address & 0xFFFF}", f"movk {base}, {address >> 16}, lsl 16"]
        lines.append(f"{form} [{base}]")
        steps += [("I", "r", pc + at, 4) for at in (0, 4, 8)]
        steps.append(("D", "w" if form[0] == "s" else "r", address, size))
    ending = [("I", "r", pc + at, 4) for at in range(12, 36, 4)]
    caches, expected = dict(I=Cache(*first), D=Cache(*first), L=Cache(*last)), Counter()
    for side, how, *access in (steps + ending[:3]) * ROUNDS + ending[3:]:
        if caches[side].misses(*access):
            expected[f"{side}1m{how}"] += 1
            expected[f"{side}Lm{how}"] += caches["L"].misses(*access)
    geometry = cache_options(I1=first, D1=first, LL=last)
    totals = ours(tmp_path, "--cache-sim=yes", *geometry, assemble_rounds(tmp_path, lines)).totals
    assert {event: totals[event] for event in expected} == expected
    assert totals["Dr"] > expected["D1mr"] > expected["DLmr"] > 0


def test_random_branches_agree_with_a_plain_model(tmp_path):
    chooser, lines, branches, jumps = random.Random(9), [], [], []
    tests = {"nop; cbnz {0},": 1, "nop; tbz {0}, 0,": 0, "cmp {0}, 0; b.eq": 0}
    for pc in range(0x400000, 0x400000 + 16 * 1500, 16):
        register, value = f"x{chooser.randrange(11, 19)}", int(chooser.random() < 0.8)
        if chooser.random() < 0.1:
            lines += ["nop", "nop", f"adr {register}, . + 8", f"br {register}"]
            jumps.append(pc + 12)
            continue
        test = chooser.choice(list(tests))
        lines += [f"mov {register}, {value}", test.format(register) + " . + 8", "nop"]
        branches.append((pc + 8, value == tests[test]))
    counters, history, targets, expected = Counter(), 0, {}, Counter()
    for turn in range(ROUNDS):
        for at, is_taken in [*branches, (pc + 24, turn + 1 < ROUNDS)]:
            key = at // 4 % 128, history
            expected.update(Bc=1, Bcm=int((counters[key] >= 2) != is_taken))
            counters[key] = min(counters[key] + 1, 3) if is_taken else max(counters[key] - 1, 0)
            history = (2 * history + is_taken) % 128
        for at in jumps:
            expected.update(Bi=1, Bim=int(targets.get(at // 4 % 512) != at + 4))
            targets[at // 4 % 512] = at + 4
    totals = ours(tmp_path, "--branch-sim=yes", assemble_rounds(tmp_path, lines)).totals
    assert {event: totals[event] for event in expected} == expected
    assert len(jumps) < expected["Bim"] < expected["Bi"]


def test_accesses_that_are_not_followed_are_told_of(tmp_path_factory, tmp_path):
    program = build(tmp_path_factory, PROGRAMS / "unfollowed_a64.c", "-O1", "-static")
    assert "(MOPS)" in arcprof("run", "--cache", "-o", tmp_path / "a.arc", program).stderr
