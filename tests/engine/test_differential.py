"""Random code ends in the same state as natively, with the counts that single-stepping gives.

ARCPROF_SEEDS=500 makes a long run, and ARCPROF_FIRST_SEED moves it."""

import os
import re
from collections import Counter

import pytest
from commands import arcprof, run
from compiling import build
from engine_modes import CHECKED, EARLY_LAYOUT, RUN_MODES, SMALL_CACHE, TINY_CACHE
from machine import CPU
from needs import needs_engine, require_cpu
from paths import TESTS
from permissions import allowed_method
from readers.callgrind import Dump
from readers.stacks import Stacks
from writers import random_aarch64, random_code, random_x86

pytestmark = needs_engine

FIRST = int(os.environ.get("ARCPROF_FIRST_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ARCPROF_SEEDS", 12)))
WRITERS = {"x86_64": random_x86.Writer, "aarch64": random_aarch64.Writer}
NEEDS = {"x86_64": ["avx2", "bmi2"], "aarch64": ["atomics"]}
INSTRUCTIONS = 2_000_000  # in each profiled run

# Whether the code is in a library, and where it is copied to. All are at the same address in every
# run, and either within reach of the code cache or far from it.
PLACES = [(False, 0), (True, 0), (False, 0x20000000), (False, 0x200000000000)]
MODES = ["", "--separate-callers=2", "--cache-sim=yes --branch-sim=yes --collect-systime=yes"]
RANDOM_NAME = r"random_|0x0*20000"


def link(seed, is_library, folder, driver):
    source, program = folder / "random.s", folder / "random"
    source.write_text(random_code.program(WRITERS[CPU](seed)))
    if is_library:
        library = folder / "librandom.so"
        run("gcc", "-shared", "-Wl,-Ttext-segment=0x100000000000", source, "-o", library)
    run("gcc", "-no-pie", "-pthread", driver, library if is_library else source, "-o", program)
    return program


def counts_by_offset(text):
    """The self cost of each instruction of the random code, which starts at the lowest of them."""
    counts, names, address, is_random, in_call = Counter(), {}, 0, False, False
    for line in text.splitlines():
        if match := re.fullmatch(r"(c?fn|jfn)=(?:\((\d+)\) ?)?(.*)", line):
            name = names[match[2]] = match[3] or names[match[2]]
            if match[1] == "fn":
                is_random = re.search(RANDOM_NAME, name)
        elif re.match(r"0x|[-+*]", line):
            position, _, cost = (line.split() + ["0"])[:3]
            if position != "*":
                address = int(position, 0) + (0 if position.startswith("0x") else address)
            counts[address] += int(cost) if is_random and not in_call else 0
        in_call = line.startswith("calls=")
    counts = +counts
    return {address - min(counts): cost for address, cost in counts.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_code(seed, tmp_path, tmp_path_factory):
    require_cpu(*NEEDS[CPU])
    if CPU == "aarch64":  # which has no other way to step
        allowed_method("ptrace")
    driver = build(tmp_path_factory, TESTS / "programs/engine/differential.c", "-O2", "-c")
    is_library, address = PLACES[seed % len(PLACES)]
    program = link(seed, is_library, tmp_path, driver)
    steps = dict(map(int, line.split()) for line in run(program, address, 0).stdout.splitlines())
    # The seed's remainders choose the settings. Their moduli differ, so that the settings mix.
    is_recycling = seed % 5 == 4
    rounds = 1 + INSTRUCTIONS // (20 if is_recycling else 1) // sum(steps.values())

    output = tmp_path / "out"
    command = [program, address, rounds, *["threads"] * (seed % 7 < 2)]
    native = run(program, address, 1).stdout

    def check(done):
        assert done.stdout == native
        assert counts_by_offset(output.read_text()) == {at: n * rounds for at, n in steps.items()}
        called = [
            cost for (caller, callee), cost in Dump(output).inclusive.items()
            if caller.startswith("run_once") and re.search(RANDOM_NAME, callee)
        ]
        assert sum(called) == sum(steps.values()) * rounds

    options = ["--dump-instr=yes", f"--callgrind-out-file={output}"]
    options += MODES[seed % len(MODES)].split()
    cache = SMALL_CACHE if "--cache-sim=yes" in options else TINY_CACHE
    layout = EARLY_LAYOUT if seed % 11 < 6 else {}
    environment = {**os.environ, **(cache if is_recycling else layout)}
    check(arcprof("valgrind", "--tool=callgrind", *options, *command, env=environment))

    profile = tmp_path / "run.arc"
    for options, variables in RUN_MODES[seed % 2::2]:
        environment = {**os.environ, **CHECKED, **variables}
        done = arcprof("run", "-q", "-o", profile, *options, *command, env=environment)
        arcprof("export", "--to", "callgrind", "--instructions", "-o", output, profile)
        check(done)
        assert "--max-contexts=0" in options or Stacks(profile).disagreements() == {}
