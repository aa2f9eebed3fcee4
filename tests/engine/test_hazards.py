"""The programs of tests/hazards, which its README describes."""

import pytest
from hazard import CHECKED, EARLY_LAYOUT, RUN_MODES, SOURCES, TINY_CACHE, Hazard
from record_support import needs_engine

pytestmark = needs_engine

# Their facts hold only under Valgrind's options, client requests and rules for exec.
ONLY_VALGRIND = {"client_dump_zero", "instr_atstart", "toggle_collect", "vfork_spawn"}
LONG = {"endless_tail_calls", "cold_part_in_loop"}


def each(sources):
    return pytest.mark.parametrize("source", sources, ids=lambda source: source.stem)


@each(SOURCES)
def test_hazard(source, tmp_path):
    hazard = Hazard(source)
    hazard.build(tmp_path)
    hazard.check_valgrind()
    if source.stem not in LONG:
        hazard.check_valgrind({**CHECKED, **TINY_CACHE})
        hazard.check_valgrind({**CHECKED, **EARLY_LAYOUT})
    for options, environment in [] if source.stem in ONLY_VALGRIND else RUN_MODES:
        hazard.check_run(*options, environment={**CHECKED, **environment})


@pytest.mark.programs
@each(SOURCES)
def test_hazard_twenty_times(source, tmp_path):
    hazard = Hazard(source)
    hazard.build(tmp_path)
    for _ in range(20):
        hazard.check_valgrind()
