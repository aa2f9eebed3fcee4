"""The readers of whole stacks: folded, pprof and gperftools."""

import gzip

import pytest
from commands import report_json, run
from compiling import compile_program
from needs import require
from profile_files import FIXTURES, export, parse_folded, read, refusal, write
from readers.report import costs
from writers.pprof import gperftools, inlined_pprof, message

pytestmark = pytest.mark.sanitized


def test_folded_recursion_counts_once():
    report = report_json(FIXTURES / "stacks.folded")
    assert costs(report) == {"leaf": 15, "read line": 3, "main": 2} and report["warnings"] == []
    assert costs(report, "inclusive") == {
        **{"main": 20, "eval": 15, "apply": 10, "leaf": 15},
        **{"parse": 3, "read line": 3},
    }
    assert {row["calls"] for row in report["functions"]} == {None}


def test_arcs_from_stacks_keep_recursion_apart(tmp_path):
    text = export("callgrind", FIXTURES / "stacks.folded")
    assert "eval'2" in text
    assert costs(read(tmp_path, text), "inclusive")["eval"] == 15


@pytest.mark.parametrize(
    "text, expected, warning",
    [
        ("\ufeffa;b 1\r\n\r\n  a;b\t2  \r\n", {"b": 3}, None),
        ("#<Class:A>;b 1\n# a comment 5\n// another 6\nb 2\n", {"b": 3}, None),
        ("std::vector<int>::at(int) const;operator new 4\n", {"operator new": 4}, None),
        ("a;b 1\nnonsense\na;b 2\n", {"b": 3}, "Line 2 of"),
        ("a;b 1\na;b; 2\n", {"b": 1, "[unknown]": 2}, None),
        ("a;b 1\na;b 2\na;", {"b": 3}, "cut short"),
    ],
)
def test_folded_forms(text, expected, warning, tmp_path):
    report = read(tmp_path, text)
    assert costs(report) == expected
    assert warning in report["warnings"][0] if warning else not report["warnings"]


@pytest.mark.parametrize(
    "text, totals, expected",
    [
        ("a;b 0.4\n" * 50 + "a;c 0.6\n" * 5, {"samples": 23}, {"b": 20, "c": 3}),
        ("a;b 1.5\na;b 2.0\na;c -.25\n", {"millisamples": 3250}, {"b": 3500, "c": -250}),
        ("a;b 2.5e-05\na;c 1e+02\n", {"microsamples": 100000025}, {"b": 25, "c": 10**8}),
        ("a;b 0.30000000000000004\n", {"millisamples": 300}, {"b": 300}),
        ("a;b 9007199254740993.25\n", {"samples": 2**53 + 1}, {"b": 2**53 + 1}),
    ],
)
def test_folded_fractions_are_summed_exactly(text, totals, expected, tmp_path):
    report = read(tmp_path, text)
    assert report["totals"] == totals and costs(report) == expected
    assert bool(report["warnings"]) == (totals != {"samples": 23})


THREADS = "write;Thread 1 300\nparse;Thread 2 100\nflush;Thread 2 100\n"


@pytest.mark.parametrize(
    "text, totals, advice",
    [
        ("a;b 1 10\na;c 2 20\n", {"before": 3, "after": 30}, "# counts: 1"),
        ("# counts: 1\na;b 1 10\na;c 2 20\n", {"samples": 30}, None),
        (THREADS, {"samples": 500}, "# counts: 2"),
        ("# counts: 2\n" + THREADS, {"before": 5, "after": 500}, None),
        ("a;job 1 5\na;job 2 5\na;step 1 5\n", {"samples": 15}, "# counts: 2"),
        pytest.param(
            "".join(f"main;f{n} 1 1\n" for n in range(9999)) + "main 1\n",
            {"samples": 10000},
            None,
            id="only the last line tells",
        ),
    ],
)
def test_folded_lines_that_end_in_two_numbers(text, totals, advice, tmp_path):
    report = read(tmp_path, text)
    assert report["totals"] == totals
    assert advice in report["warnings"][0] if advice else not report["warnings"]


def test_folded_count_too_large(tmp_path):
    assert "line 2" in refusal(write(tmp_path, "a;b 1\na;c 99999999999999999999\n"))


def test_folded_very_deep(tmp_path):
    line = ";".join(f"f{n % 7}" for n in range(200000)) + " 3\n"
    path = write(tmp_path, line)
    assert set(costs(report_json(path), "inclusive").values()) == {3}
    assert export("folded", path) == line


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pprof_inlined_and_mangled(pack, tmp_path):
    report = read(tmp_path, pack(inlined_pprof()))
    assert report["totals"] == {"cpu": 100} and report["warnings"] == []
    assert costs(report) == {"step": 70, "work()": 20, "main": 10}
    assert costs(report, "inclusive") == {"step": 70, "work()": 90, "main": 100}
    assert [row["name"] for row in report["functions"] if row["inlined"]] == ["step"]


@pytest.mark.parametrize("size, total", [(20, 70), (40, 100), (-9, 100)])
def test_pprof_cut_short(size, total, tmp_path):
    report = read(tmp_path, inlined_pprof()[:size])
    assert list(report["totals"].values()) == [total] and "cut short" in report["warnings"][0]


@pytest.mark.parametrize(
    "record, complaint",
    [
        ((2, message((1, 9), (2, 1))), "location that is not there"),
        ((2, message((1, 1), (2, 1), (2, 1))), "one value for each"),
        ((4, message((1, 1))), "repeats an id"),
        ((4, message((1, 9), (4, message((1, 9))))), "function that is not there"),
        ((5, message((1, 9), (2, 99))), "string that is not there"),
    ],
)
def test_pprof_damaged(record, complaint, tmp_path):
    assert complaint in refusal(write(tmp_path, inlined_pprof() + message(record)))


@pytest.mark.parametrize(
    "types, default, first",
    [
        ("alloc_objects alloc_space inuse_space", None, "inuse_space"),
        ("alloc_objects alloc_space inuse_space", 2, "alloc_space"),
        ("contentions delay", None, "delay"),
    ],
)
def test_pprof_is_ranked_by_its_default_type(types, default, first, tmp_path):
    names = types.split()
    content = message(
        *((1, message((1, n + 1))) for n in range(len(names))),
        (2, message(*((2, 10 + n) for n in range(len(names))))),
        *((6, name.encode()) for name in ["", *names]),
        *([(14, default)] if default else []),
    )
    report = read(tmp_path, content)
    assert report["events"][0] == first
    assert report["totals"] == {name: 10 + n for n, name in enumerate(names)}


@pytest.mark.parametrize("layout", ["<Q", ">Q", "<I", ">I"])
def test_gperftools_without_the_program(layout, tmp_path):
    maps = f"1000-3000 r-xp 00004000 00:00 1 {tmp_path}/gone\n"
    content = gperftools([(3, 0x1010, 0x2001), (2, 0x2000)], maps, layout)
    report = read(tmp_path, content)
    assert report["totals"] == {"samples": 5, "cpu": 50_000_000}
    assert costs(report, "inclusive") == {"gone+0x4010": 3, "gone+0x5000": 5}
    assert "--exe" in report["warnings"][0]
    assert "cut short" in read(tmp_path, content[: -len(maps) - 1])["warnings"][0]


def test_gperftools_names_from_the_program(tmp_path):
    require("nm")
    source = write(tmp_path, "void leaf(void) {}\nint main(void) { leaf(); }\n", "a.c")
    program = compile_program(source, tmp_path / "a", "-g", "-pie", "-fPIE")
    symbols = (line.split() for line in run("nm", "--defined-only", program).stdout.splitlines())
    at = {name: 0x500000 + int(address, 16) for address, _, name in symbols}
    for mapped, options in (program, []), (tmp_path / "moved", ["--exe", program]):
        maps = f"500000-600000 r-xp 00000000 00:00 1 {mapped}\n"
        path = write(tmp_path, gperftools([(4, at["leaf"], at["main"] + 8)], maps))
        assert parse_folded(export("folded", *options, path)) == {"main;leaf": 4}
