"""The programs of tests/hazards, which its README describes."""

import os
import random
from functools import partial

import pytest
from engine_modes import CHECKED, EARLY_LAYOUT, RUN_MODES, TINY_CACHE
from hazard import SOURCES, Hazard
from machine import EMULATED, IS_QEMU_USER
from needs import needs_engine

pytestmark = needs_engine

# Their facts hold only under Valgrind's options, client requests and rules for exec.
ONLY_VALGRIND = {"client_dump_zero", "instr_atstart", "toggle_collect", "vfork_spawn"}
LONG = {"endless_tail_calls", "cold_part_in_loop"}
# With fewer than all, each hazard has other modes on each machine.
MOST_MODES = int(os.environ.get("ARCPROF_HAZARD_MODES", 100))

# Those known to work there: it only roughly imitates signal frames, exec and the ends of mappings.
FOR_QEMU_USER = """
    backtrace client_dump_zero close_all_chdir cold_parts cxx_exceptions death_by_sigkill
    death_by_sigterm exclusive_pairs exclusive_registers fork host_unchanged instr_atstart
    jit_without_ic landing_pads literal_loads no_libc odd_returns registers_live signed_backtrace
    signed_branches tagged_targets thread_pointer
""".split()


def each(sources):
    sources = [path for path in sources if path.stem in FOR_QEMU_USER or not IS_QEMU_USER]
    return pytest.mark.parametrize("source", sources, ids=lambda source: source.stem)


@each(SOURCES)
def test_hazard(source, tmp_path):
    hazard = Hazard(source)
    hazard.build(tmp_path)
    checks = [hazard.check_valgrind]
    for environment in [] if source.stem in LONG else [TINY_CACHE, EARLY_LAYOUT]:
        checks.append(partial(hazard.check_valgrind, {**CHECKED, **environment}))
    for options, environment in [] if source.stem in ONLY_VALGRIND else RUN_MODES:
        checks.append(partial(hazard.check_run, *options, environment={**CHECKED, **environment}))
    if MOST_MODES < len(checks):
        checks = random.Random(source.stem + EMULATED).sample(checks, MOST_MODES)
    for check in checks:
        check()


@pytest.mark.programs
@each(SOURCES)
def test_hazard_twenty_times(source, tmp_path):
    hazard = Hazard(source)
    hazard.build(tmp_path)
    for _ in range(20):
        hazard.check_valgrind()
