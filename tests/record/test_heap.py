"""run --heap: the scenes of programs/heap, whose figures follow from their source, and DHAT."""

import glob
import json
import os
from pathlib import Path

import pytest
from commands import arcprof, report_json, run, unwrapped
from compiling import build, compile_program
from engine_modes import CHECKED, EARLY_LAYOUT, SMALL_TABLE, TINY_CACHE
from needs import needs_engine, require
from paths import ARCPROF, TESTS
from readers.report import Report
from readers.stacks import Stacks
from waiting import started

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

PROGRAMS = TESTS / "programs/heap"
EVENTS = "allocs", "alloc_bytes", "temporary_allocs", "peak_bytes", "leaked_bytes"
MIB = 1 << 20
# The inclusive costs of functions of scenes.c and objects.cc, in the order of EVENTS. A block is
# temporary if it is freed before its thread allocates another, as hog()'s last one is in `basics`.
HOG, FORGET = (30, 30 * MIB, 1, 30 * MIB, 0), (10, 4000, 0, 0, 4000)
HELD = 30, 30 * MIB, 0, 30 * MIB, 30 * MIB  # hog()'s, where nothing frees its blocks
BASICS = {"hog": HOG, "forget": FORGET, "churn": (100000, 6400000, 100000, 0, 0)}
FORMS = {
    "by_tail_call": (1, 10, 1, 0, 0),
    "grows": (4, 1111000, 3, 1000000, 1000000),
    "fails": (0, 0, 0, 0, 0),
    "aligns": (4, 1151, 0, 1151, 1151),
    "from_nothing": (2, 77, 0, 77, 77),
}
OBJECTS = {"forms()": (4, 368, 4, 0, 0), "afterwards()": (1, 77, 0, 77, 77)}


@pytest.fixture
def scenes(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "scenes.c", "-O2", "-fno-builtin")


@pytest.fixture
def objects(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "objects.cc", "-O2")


def record(*command, environment=None):
    done = arcprof("run", "--heap", *command, env=os.environ | (environment or {}))
    assert not Stacks().disagreements()
    return done


def figures(names, *arguments):
    functions = Report("--events", ",".join(EVENTS), "--all", *arguments).functions
    nothing = {"inclusive": dict.fromkeys(EVENTS, 0)}
    return {n: tuple(functions.get(n, nothing)["inclusive"][e] for e in EVENTS) for n in names}


def assert_figures(expected, *arguments):
    assert figures(expected, *arguments) == expected


@pytest.mark.parametrize(
    "options, environment",
    [
        ([], {}),
        ([], CHECKED | EARLY_LAYOUT | SMALL_TABLE),
        (["--stacks", "--time"], TINY_CACHE),
        (["--cache", "--branches"], EARLY_LAYOUT),
    ],
)
def test_each_way_of_counting_gives_the_same_heap(scenes, options, environment):
    for scene, expected in ("basics", BASICS), ("forms", FORMS):
        record(*options, scenes, scene, environment=environment)
        assert_figures(expected)


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_static_programs(compiler):
    require(compiler)
    run(compiler, "-O2", "-fno-builtin", "-static", PROGRAMS / "scenes.c", "-o", "static")
    for scene, expected in ("basics", BASICS), ("forms", FORMS):
        record("./static", scene)
        assert_figures(expected)


@pytest.mark.parametrize("name", ["jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_other_allocators(scenes, objects, name):
    found = glob.glob(f"/usr/lib/*/lib{name}.so.*")
    if not found:
        pytest.skip(f"needs lib{name}")
    for command, expected in ([scenes, "basics"], BASICS), ([objects], OBJECTS):
        record("env", f"LD_PRELOAD={found[0]}", *command)
        assert_figures(expected)
        assert "heap" not in Report().warnings
    assert any(name in function["object"] for function in Report().functions.values())


def test_new_counts_once_and_may_throw(objects):
    record(objects, "throw")
    assert_figures(OBJECTS | {"throws()": (0, 0, 0, 0, 0)})


def test_resizing_to_nothing_frees(scenes):
    record(scenes, "to_nothing")
    assert_figures({"to_nothing": (1, 500, 1, 500, 0)})


def test_recursion_counts_a_block_once(scenes):
    record(scenes, "recursion", environment=SMALL_TABLE)
    assert_figures(dict.fromkeys(["descend", "main"], (10000, 100000, 0, 100000, 100000)))


def test_a_block_stays_with_the_thread_that_made_it(scenes):
    record(scenes, "threads", environment=CHECKED | EARLY_LAYOUT)
    for arguments, threads in ([], 4), (["--thread", 3], 1):
        count = 20000 * threads
        assert_figures({"produce": (count, 100 * count, 0, 100 * count, 0)}, *arguments)
        assert figures(["churn"], *arguments)["churn"][:3] == (count, 64 * count, count)


def test_a_child_counts_only_its_own_blocks(scenes):
    record(scenes, "forks")
    assert_figures({"hog": HELD, "forget": (50, 20000, 0, 20000, 20000)})
    assert not Report().warnings


def test_signals_lose_no_block(scenes):
    count = int(record(scenes, "signals").stdout)
    assert figures(["churn"])["churn"] == (count, 64 * count, count, 0, 0)


def test_a_region_has_the_blocks_that_it_made(scenes):
    record("--start=regions", scenes, "region")
    assert [Report().totals[event] for event in EVENTS] == [10, 4000, 1, 4000, 3600]


def test_peak_and_leaks_are_in_the_last_part_alone(scenes):
    record(scenes, "dump")
    assert_figures({"hog": HELD})
    assert_figures({"hog": (*HELD[:3], 0, 0), "forget": (0, 0, 0, 0, 0)}, "--part", 1)


def test_a_live_dump_has_the_heap_so_far(scenes):
    with started(ARCPROF, "run", "--heap", scenes, "waits") as process:
        arcprof("control", "dump", process.pid)
        process.communicate("\n", timeout=60)
    for path in "profile.arc.1", "profile.arc":
        assert_figures({"hog": HELD}, path)


def test_the_program_keeps_its_counts(objects):
    def counts(*options):
        arcprof("run", "--repeatable", *options, objects)
        return {n: (f["calls"], f["self"]["Ir"]) for n, f in Report().functions.items()}

    assert counts("--heap") == counts()


def test_memory_that_no_known_allocator_gave_is_told_of(scenes):
    assert "resident" in record(scenes, "maps").stderr
    assert "resident" not in record(scenes, "fills").stderr
    assert "resident" not in record("--start=regions", scenes, "fills").stderr


def test_a_program_without_the_symbols_of_an_allocator_is_told_of():
    compile_program(PROGRAMS / "scenes.c", Path("bare").resolve(), "-static", "-s")
    record("./bare", "basics")
    assert "bare has no allocator that is known by its symbols" in Report().warnings


def test_an_operator_new_of_its_own_is_counted_or_told_of():
    program = Path("pool").resolve()
    record(compile_program(PROGRAMS / "pool.cc", program, "-O1", "-g", "-DAPART"))
    assert_figures({"main": (10, 320, 0, 320, 320)})
    assert "inlined" not in Report().warnings
    record(compile_program(PROGRAMS / "pool.cc", program, "-O1", "-g"))
    assert "was inlined into main, so the blocks" in Report().warnings


def test_a_wrapper_is_shown_with_its_callers(scenes):
    summary = unwrapped(record(scenes, "wrappers").stderr)
    assert "wrap is called from wrap_much (75.00%), wrappers (25.00%)" in summary


def test_heap_needs_contexts():
    done = arcprof("run", "--heap", "--max-contexts=0", "true", status=125)
    assert "--heap needs calling contexts" in done.stderr


def test_the_first_screens_name_the_holder_and_the_churner(scenes):
    summary = record(scenes, "basics").stderr
    assert len(summary.splitlines()) <= 24
    for text in summary, arcprof("report").stdout:
        peak, often = text.split("Who holds the peak")[1].split("Who allocates most often")
        assert "hog" in peak.splitlines()[2] and "the line that holds the peak" in peak
        assert "churn" in often.splitlines()[2]


def test_other_commands_take_the_events(scenes):
    record(scenes, "forms")
    record(scenes, "basics")
    held = next(line for line in arcprof("annotate").stdout.splitlines() if "holds the" in line)
    assert held.split()[:3] == ["100.00%", "100.00%", "30"]
    gate = arcprof("diff", "--fail-above", "peak_bytes=10%", status=1).stdout
    assert "hog" in gate
    folded = arcprof("export", "--to", "folded", "--event", "peak_bytes", "-o", "-").stdout
    assert folded.endswith(f";hog {30 * MIB}\n")
    for form in "callgrind", "pprof":
        arcprof("export", "--to", form, "-o", form)
        assert_figures(BASICS, form)
    arcprof("merge", "-o", "sum.arc", "profile.arc.old", "profile.arc")
    assert_figures(BASICS | FORMS, "sum.arc")
    peak, _, *steps = map(int, report_json("sum.arc")["facts"]["heap_plot"].split())
    assert peak == max(steps) == 30 * MIB and steps[len(steps) // 2] == 64


@pytest.mark.parametrize(
    "source, arguments",
    [("scenes.c", ["basics"]), ("objects.cc", []), ("vectors.rs", []), ("arrays.f90", [])],
)
def test_totals_are_dhats(source, arguments):
    require("valgrind")
    flags = ["-O"] if source.endswith(".rs") else ["-O1", "-fno-builtin"]
    program = compile_program(PROGRAMS / source, Path("program").resolve(), *flags)
    freeing = "--run-libc-freeres=no", "--run-cxx-freeres=no"
    run("valgrind", "--tool=dhat", *freeing, "--dhat-out-file=dhat", program, *arguments)
    points = json.loads(Path("dhat").read_text())["pps"]
    record(program, *arguments)
    totals = Report().totals
    keys = {"allocs": "tbk", "alloc_bytes": "tb", "peak_bytes": "gb", "leaked_bytes": "eb"}
    theirs = {event: sum(point[key] for point in points) for event, key in keys.items()}
    assert {event: totals[event] for event in keys} == theirs
