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

# qemu-user imitates the kernel only roughly. The first seven fail there with no profiler too; the
# others need the kernel's own signal frames, /proc, break, vfork or memory figures.
NOT_FOR_QEMU_USER = """
    code_at_the_edge exec_traced exit_during_spawn fault_context jit_patched_by_thread odd_processes
    traced_by_own_child handler_never_returns non_pie_brk process_identity sve_live tight_limits
    vfork_spawn
""".split()


def each(sources):
    sources = [path for path in sources if not (IS_QEMU_USER and path.stem in NOT_FOR_QEMU_USER)]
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
