"""The programs of tests/hazards, which its README describes."""

import pytest
from hazard import EARLY_LAYOUT, SMALL_CACHE, SOURCES, TINY_CACHE, Hazard
from record_support import needs_engine

pytestmark = needs_engine

# Their facts hold only under Valgrind's options, client requests and rules for exec.
ONLY_VALGRIND = {"client_dump_zero", "instr_atstart", "toggle_collect", "vfork_spawn"}
LONG = {"endless_tail_calls", "cold_part_in_loop"}
# Contexts, sampling and simulation change the emitted code most for these.
IN_EVERY_MODE = {
    "alignment_check",
    "cxx_exceptions",
    "fault_context",
    "flags_live",
    "fork",
    "gprs_live",
    "nested_handlers",
    "rep_prefixes",
    "swapcontext",
    "tail_calls",
    "timer_interrupts",
}
MODES = [["--stacks"], ["--time"], ["--cache", "--branches"]]


def each(sources):
    return pytest.mark.parametrize("source", sources, ids=lambda source: source.stem)


@each(SOURCES)
def test_hazard(source, tmp_path):
    hazard = Hazard(source)
    hazard.build(tmp_path)
    hazard.check_valgrind()
    if source.stem not in LONG:
        hazard.check_valgrind(TINY_CACHE)
        hazard.check_valgrind(EARLY_LAYOUT)
    for options in MODES if source.stem in IN_EVERY_MODE else []:
        hazard.check_run(*options)


@pytest.mark.programs
@each([source for source in SOURCES if source.stem not in ONLY_VALGRIND])
def test_hazard_in_every_mode(source, tmp_path):
    hazard = Hazard(source)
    hazard.build(tmp_path)
    for options in [[], *MODES]:
        hazard.check_run(*options)
    hazard.check_run(*sum(MODES, []), environment=SMALL_CACHE)


@pytest.mark.programs
@each(SOURCES)
def test_hazard_twenty_times(source, tmp_path):
    hazard = Hazard(source)
    hazard.build(tmp_path)
    for _ in range(20):
        hazard.check_valgrind()
