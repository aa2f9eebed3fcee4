"""Options and variables that put the engine through its rarer paths."""

from machine import CPU

TINY_CACHE = {"ARCPROF_CODE_CACHE": "32768"}
EARLY_LAYOUT = {"ARCPROF_LAYOUT_AFTER": "20000"}
# As tight, for the longer code of simulation. AArch64's is the longest.
SMALL_CACHE = {"ARCPROF_CODE_CACHE": "800000" if CPU == "aarch64" else "200000"}
SMALL_TABLE = {"ARCPROF_CONTEXT_ENTRIES": "40"}
CHECKED = {"ARCPROF_CHECKED": "1"}  # the engine that asserts its invariants

# Each way of counting, and each again with the rare events that are hardest on it.
RUN_MODES = [
    ([], {}),
    ([], {**EARLY_LAYOUT, **SMALL_TABLE}),
    (["--max-contexts=0"], EARLY_LAYOUT),
    (["--stacks", "--heap"], {**EARLY_LAYOUT, **SMALL_TABLE}),
    (["--time"], {}),
    (["--mix"], {**EARLY_LAYOUT, **SMALL_TABLE}),
    (["--cache", "--branches"], EARLY_LAYOUT),
    (["--data", "--sharing"], EARLY_LAYOUT),
    (["--stacks", "--time", "--cache", "--branches", "--mix"], SMALL_CACHE),
]
