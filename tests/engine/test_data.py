"""run --data and run --sharing, on programs whose answers are known."""

import json
import os

import pytest
from commands import arcprof, report_json, unwrapped
from compiling import build, compile_program
from machine import CPU, EMULATED
from needs import needs_engine, require_cpu
from paths import TESTS
from readers.page_data import needs_viewer, view
from terminal import printed_screens

pytestmark = [needs_engine, pytest.mark.sanitized]

PROGRAMS = TESTS / "programs/data"
CACHES = "--D1=32768,8,64", "--LL=262144,8,64"
EVENTS = "Dr", "Dw", "D1mr", "D1mw", "DLmr", "DLmw"
TURNS = 100
TICKS = 50_000 if EMULATED else 3_000_000  # enough for many signals


def line_of(source, words):
    return next(n for n, text in enumerate((PROGRAMS / source).open(), 1) if words in text)


def record(program, *options):
    profile = program.with_suffix(".arc")
    arcprof("run", "-q", *CACHES, *options, "-o", profile, program)
    return profile


def record_source(factory, source, *options):
    flags = "-O1", "-g", "-pthread", "-fno-toplevel-reorder", f"-DTICKS={TICKS}"
    program = compile_program(PROGRAMS / source, factory.mktemp("data") / "program", *flags)
    return record(program, *options)


def data_of(*arguments):
    """The rows by name, which must add up to the totals."""
    report = report_json("--by", "data", "--all", *arguments)
    for event in EVENTS:
        assert sum(row["self"][event] for row in report["data"]) == report["totals"][event]
    assert "data_caveat" not in report
    return {row["name"]: row for row in report["data"]}


def accesses(row):
    return row["self"]["Dr"], row["self"]["Dw"]


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    return record_source(tmp_path_factory, "kinds.c", "--data")


@pytest.fixture(scope="module")
def turns(tmp_path_factory):
    return record_source(tmp_path_factory, "turns.c", "--sharing", "--data")


def test_each_global_has_its_own_reads_and_writes(kinds):
    data = data_of(kinds)
    expected = {
        "first_byte": (0, 100),
        "second_byte": (100, 0),
        "locked": (100, 100),
        "large": (1 << 17, 0),
        "copied_from": (1000, 0),
        "copied_to": (0, 1000),
        "guarded": (0, 10),
        "ticked": (TICKS, TICKS),
    }
    assert {name: accesses(data[name]) for name in expected} == expected
    large = data["large"]
    assert (large["kind"], large["size"]) == ("global", 8 << 17)
    assert abs(large["self"]["D1mr"] - (8 << 17) // 64) <= 1
    assert large["missed_at"].endswith(f"kinds.c:{line_of('kinds.c', 'the sweep')}")


def test_a_stack_is_its_threads_whoever_reads_it(kinds):
    data = data_of("--thread", "2", kinds)
    assert 300_000 <= data["stack of thread 1"]["self"]["Dr"] < 300_010
    pushes = 300_000 if CPU == "x86_64" else 0  # of its calls
    assert pushes < data["stack of thread 2"]["self"]["Dw"] < pushes + 1000


@pytest.mark.parametrize("option", ["--stacks", "--region=sweep", "--time", "--cacheuse"])
def test_data_add_up_with_other_options(tmp_path_factory, option):
    if EMULATED and "--region" in option:
        pytest.skip("entering a region 300,000 times takes minutes under emulation")
    data = data_of(record_source(tmp_path_factory, "kinds.c", "--data", option))
    assert accesses(data["large"]) == (1 << 17, 0)
    assert ("ticked" in data) == ("--region" not in option)


@pytest.mark.cpu("x86_64")
def test_every_kind_of_access_adds_up_and_changes_no_total(tmp_path_factory):
    require_cpu("avx2")
    sources = TESTS / "programs/simulation"
    program = build(tmp_path_factory, sources / "accesses_main.c", "-O1", sources / "accesses.S")
    plain = report_json(record(program, "--repeatable"))["totals"]
    profile = record(program, "--repeatable", "--data", "--sharing")
    assert data_of(profile) and report_json(profile)["totals"] == plain


def test_a_block_has_the_line_and_stack_that_made_it(tmp_path_factory):
    profile = record_source(tmp_path_factory, "blocks.cpp", "--data")
    assert data_of(profile)

    def at(words):
        return f"(blocks.cpp:{line_of('blocks.cpp', words)})"

    rows = report_json("--by", "data", "--all", profile)["data"]
    writes = {(row["name"], row["callers"]): row["self"]["Dw"] for row in rows}
    helper = f"make(long) {at('the helper')}"
    for words, count in ("large one", 100_011), ("first", 150), ("second", 100), ("child's", 13):
        assert writes[helper, f"main {at('the ' + words)}"] == count
    assert writes[f"main {at('the vector')}", ""] == 700
    assert writes[f"main {at('the grown one')}", ""] >= 5000


def test_fortran_names(tmp_path_factory):
    data = data_of(record_source(tmp_path_factory, "blocks.f90", "--data"))
    assert accesses(data["fields_"]) == (0, 30000)
    assert accesses(data["grids::in_module"]) == (0, 20000)
    (block,) = (row for name, row in data.items() if name.endswith("(blocks.f90:10)"))
    assert accesses(block) == (0, 40000)


def test_a_line_lists_what_it_missed_on(kinds):
    assert "D1 misses on large" in arcprof("annotate", "-f", "sweep", kinds).stdout
    rows = json.loads(arcprof("annotate", "--format", "json", kinds).stdout)["line_data"]
    sweep = line_of("kinds.c", "the sweep")
    first = next(row for row in rows if row["file"].endswith("kinds.c") and row["line"] == sweep)
    assert first["name"] == "large"
    assert first["self"]["D1mr"] == data_of(kinds)["large"]["self"]["D1mr"]


def sharing_of(profile):
    return {row["name"]: row for row in report_json("--sharing", "--all", profile)["sharing"]}


def test_sharing_is_true_or_false(turns):
    rows = sharing_of(turns)
    assert "padded" not in rows and "only_read" not in rows
    moves = 2 * TURNS - 2  # each thread's first use is no move
    for name, kind in ("neighbours", "false"), ("flags", "false"), ("common", "true"):
        row = rows[name]
        assert (row["kind"], row["moves"], row[f"{kind}_moves"]) == (kind, moves, moves)
        assert row["depends_on_timing"] and row["threads"] == 2
    line = line_of("turns.c", "the neighbours")
    keys = "thread", "access", "offset", "size", "line", "moves"
    uses = sorted(tuple(use[key] for key in keys) for use in rows["neighbours"]["lines"])
    assert uses == [(1, "write", 0, 8, line, TURNS - 1), (2, "write", 8, 8, line, TURNS - 1)]
    assert sorted(use["offset"] for use in rows["flags"]["lines"]) == [5, 6]
    block = rows[f"main (turns.c:{line_of('turns.c', 'aligned_alloc')})"]
    assert block["kind"] == "false"
    assert sorted(use["offset"] for use in block["lines"]) == [8000, 8008]
    assert "depend on timing" in arcprof("report", "--sharing", turns).stdout


def test_threads_that_took_turns_may_hide_sharing(turns, tmp_path):
    one_core = {min(os.sched_getaffinity(0))}
    for program, is_said in (turns.with_suffix(""), True), ("true", False):
        options = {"cwd": tmp_path, "preexec_fn": lambda: os.sched_setaffinity(0, one_core)}
        summary = arcprof("run", "--sharing", program, **options).stderr
        assert ("sharing may be missed" in unwrapped(summary)) == is_said


def test_merge_keeps_data_and_sharing(turns, tmp_path):
    merged = tmp_path / "merged.arc"
    (tmp_path / "again.arc").write_bytes(turns.read_bytes())
    arcprof("merge", "-o", merged, turns, tmp_path / "again.arc")
    assert accesses(data_of(merged)["neighbours"]) == (0, 4 * TURNS)
    once, twice = (sharing_of(profile)["neighbours"] for profile in (turns, merged))
    assert (twice["moves"], twice["threads"]) == (2 * once["moves"], 2)


def test_a_profile_without_data_or_sharing_says_how_to_get_them(tmp_path_factory, turns):
    profile = record_source(tmp_path_factory, "turns.c", "--cache")
    advice = "does not model sharing"
    assert advice in arcprof("report", profile).stdout
    assert advice not in arcprof("report", turns).stdout
    assert "run --sharing" in arcprof("report", "--sharing", profile, status=2).stderr
    assert "run --data" in arcprof("report", "--by", "data", profile, status=2).stderr
    assert "--region" in arcprof("report", "--by=data", "--focus=main", turns, status=2).stderr


def test_the_explorer_shows_the_same(kinds, turns, tmp_path):
    (data,) = printed_screens(tmp_path, "DPq", kinds)
    assert f"{data_of(kinds)['large']['self']['D1mr']:,} D1mr" in data
    (tmp_path / "other").mkdir()
    (sharing,) = printed_screens(tmp_path / "other", "SEPq", turns)
    assert f"neighbours: false sharing, ~{2 * TURNS - 2} moves" in sharing
    assert "thread 2 writes 8 B at +8 of neighbours" in sharing


@needs_viewer
def test_the_page_shows_the_same(turns):
    page = view(turns)["data-0"]
    rows = {row["name"]: row["self"] for row in page["data"]["rows"]}
    assert rows["neighbours"] == data_of(turns)["neighbours"]["self"]
    shared = {row["name"]: row["text"] for row in page["sharing"]["rows"]}
    assert shared["common"].startswith(f"true sharing, ~{2 * TURNS - 2} moves")
