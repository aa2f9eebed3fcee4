"""The Callgrind and Cachegrind reader."""

import gzip
import random

import pytest
from commands import report_json
from paths import TESTS
from profile_files import FIXTURES, export, read, refusal, write
from readers.report import calls, costs

pytestmark = pytest.mark.sanitized

FEATURES = (FIXTURES / "features.out").read_bytes()
CALLGRIND = "# callgrind format\ncreator: callgrind-3.27.1\nevents: Ir\n"


def test_every_kind_of_line():
    report = report_json(FIXTURES / "features.out")
    assert report["totals"] == {"Ir": 140, "Miss": 7, "Cost": 210}
    assert costs(report) == {"main": 31, "walk": 99, "(below main)": 10}
    assert costs(report, "inclusive", "Cost")["walk"] == 169
    assert calls(report) == {("main", "walk"): 2, ("walk", "walk"): 4, ("walk", "(below main)"): 1}
    assert report["warnings"] == []


def test_relative_positions_and_targets():
    """A call's or a jump's target does not move the position."""
    text = export("callgrind", "--instructions", FIXTURES / "features.out")
    assert (
        "fn=(1) main\n0x1000 10 5 1 15\n+4 +1 6 0 6\njcnd=2/3 +16 +4\n* * \n"
        "fi=(2) inline.h\n+4 200 20 0 20\n"
    ) in text
    assert "\n0x2000 30 49 4 89\n" in text and "\n+8 +2 60 2 80\n" in text


def test_combined_dumps():
    path = TESTS / "cases" / "combined-dumps" / "two-parts.out"
    report = report_json(path)
    assert report["totals"] == {"Ir": 10015} and report["warnings"] == []
    assert costs(report) == {"solve": 8000, "load": 2000, "main": 15}
    assert costs(report, "inclusive")["main"] == 10015
    assert costs(report_json("--part", "1", path)) == {"load": 2000, "main": 10}
    assert costs(report_json("--part", "2", path)) == {"solve": 8000, "main": 5}


def test_files_joined_end_to_end(tmp_path):
    report = read(tmp_path, FEATURES + FEATURES)
    assert report["totals"]["Ir"] == 280 and report["warnings"] == []


def test_xdebug_callee_without_its_file():
    report = report_json(FIXTURES / "xdebug.out")
    assert report["totals"] == {"Time": 32, "Memory": 64} and report["warnings"] == []
    assert sorted((row["name"], row["file"]) for row in report["functions"]) == [
        ("php::strlen", "php:internal"),
        ("{main}", "C:\\www\\index.php"),
    ]
    assert calls(report) == {("{main}", "php::strlen"): 2}


def test_many_appended_xdebug_runs(tmp_path):
    report = read(tmp_path, (FIXTURES / "xdebug.out").read_bytes() * 150)
    assert report["totals"]["Time"] == 150 * 32
    assert "more than 100 runs" in report["warnings"][0]


def test_cachegrind_function_in_two_files():
    report = report_json(FIXTURES / "cachegrind.out")
    assert report["facts"]["format"] == "cachegrind" and report["warnings"] == []
    assert [(row["name"], row["file"], row["self"]["Ir"]) for row in report["functions"]] == [
        ("main", "demo.c", 90),
        ("helper", "demo.c", -4),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "fi=a.py\nfn=f\n1  5\ncfn=g\ncfi=b.py\ncalls=3 2\n1 7\nfi=b.py\nfn=g\n2 7\n",
        "fn=f\nfl=a.py\n1 5\ncfn=g\ncfl=b.py\ncalls=3\n1 7\nfn=g\nfl=b.py\n2 7\n",
        "fl=(0) a.py\nfl=(0) a.py\nfl=(4000000000) b.py\nfn=(9) g\nfn=(1) f\nfl=(0)\nfn=(1)\n1 5\n"
        "cfl=(4000000000)\ncfn=(9)\ncalls=3 0 0\n1 7\nfl=(4000000000)\nfn=(9)\n2 7\n",
    ],
    ids=["lsprof", "hotshot", "yappi"],
)
def test_python_producers(body, tmp_path):
    report = read(tmp_path, "events: Ticks\n" + body)
    assert {row["name"]: row["file"] for row in report["functions"]} == {"f": "a.py", "g": "b.py"}
    assert costs(report, "inclusive") == {"f": 12, "g": 7} and calls(report) == {("f", "g"): 3}


@pytest.mark.parametrize("count", [0, 70])
def test_pprof_has_no_call_counts(count, tmp_path):
    body = f"ob=p\nfn=f\n1 5\ncfn=g\ncalls={count} 1\n1 70\nob=lib\nfn=g\n1 70\n"
    report = read(tmp_path, "events: cpu(ms)\n" + body)
    assert costs(report, "inclusive") == {"f": 75, "g": 70} and calls(report) == {("f", "g"): None}


@pytest.mark.parametrize(
    "full, name",
    [
        ("f'2", "f"),
        ("f'12'g'main", "f"),
        ("f'g'2", "f"),
        ("<T as A<'_>>::f'2'main", "<T as A<'_>>::f"),
        ("g()::'lambda'()::operator()()'main", "g()::'lambda'()::operator()()"),
        ("prime'", "prime'"),
        ("(12 monkeys)", "(12 monkeys)"),
    ],
)
def test_suffixes_come_off_and_go_back(full, name, tmp_path):
    path = write(tmp_path, f"{CALLGRIND}fn={full}\n1 5\ntotals: 5\n")
    assert costs(report_json(path)) == {name: 5}
    assert f"\nfn=(1) {full}\n" in export("callgrind", path)


def test_quotes_of_other_producers_stay(tmp_path):
    name = "<method 'read' of 'file' objects>"
    assert costs(read(tmp_path, f"events: T\nfn={name}\n1 5\n")) == {name: 5}


def test_recursion_without_depths_is_not_trusted(tmp_path):
    """With --separate-recs=1, the arcs of f and g count the same instructions again and again."""
    body = (
        "fn=main\n1 1\ncfn=f\ncalls=1 1\n1 99\nfn=f\n1 50\ncfn=g\ncalls=9 1\n1 500\n"
        "fn=g\n1 49\ncfn=f\ncalls=8 1\n1 400\ntotals: 100\n"
    )
    inclusive = costs(read(tmp_path, CALLGRIND + body), "inclusive")
    assert inclusive["main"] == 100 and inclusive["f"] == 99 and inclusive["g"] <= 99


def test_derived_events_in_any_order(tmp_path):
    notes = "event: T = S + 2 A\nevent: S = 3 * A - B\nevent: Bad = A + Nothing\n"
    report = read(tmp_path, f"{notes}events: A B\nfn=f\n1 10 4\n")
    assert report["totals"] == {"A": 10, "B": 4, "S": 26, "T": 46}
    assert len(report["warnings"]) == 1 and "Bad" in report["warnings"][0]


def test_wrong_totals_line(tmp_path):
    report = read(tmp_path, CALLGRIND + "fn=f\n1 5\ntotals: 6\n")
    assert report["totals"] == {"Ir": 5} and "says 6 Ir" in report["warnings"][0]


def test_a_block_for_each_call_adds_up(tmp_path):
    rng = random.Random(1)
    blocks = [(f"f{rng.randrange(40)}", rng.randrange(300), rng.randrange(99)) for _ in range(9999)]
    text = "events: T\n" + "".join(f"fn={name}\n{line} {cost}\n" for name, line, cost in blocks)
    expected = {name: 0 for name, _, _ in blocks}
    for name, _, cost in blocks:
        expected[name] += cost
    assert costs(read(tmp_path, text)) == expected
    assert costs(read(tmp_path, text.replace("\n", "\r\n"))) == expected


@pytest.mark.parametrize(
    "end, total",
    [(b"0x1000 10 5", 0), (b"jcnd=2/", 11), (b"+4 200 2", 11), (b"calls=2 0x2000 30\n", 31)]
    + [(b"0x500 0 10 1\n", 131), (b"part: 2\n", 131), (b"0x2000 30 4 9\n", 140)],
)
def test_cut_short(end, total, tmp_path):
    report = read(tmp_path, FEATURES[: FEATURES.index(end) + len(end)])
    assert report["totals"]["Ir"] == total
    assert len(report["warnings"]) == 1 and "cut short" in report["warnings"][0]


def test_xdebug_cut_inside_a_number(tmp_path):
    report = read(tmp_path, "creator: xdebug 3.2.0\nevents: T M\nfn=f\n1 500 0\n\nfn=f\n1 12")
    assert report["totals"]["T"] == 500 and "cut short" in report["warnings"][0]


@pytest.mark.parametrize(
    "content, complaint",
    [
        ("", "is empty"),
        ("Dear reader,\nthis is a letter.\n", "not a profile in any known format"),
        ("events: A\n".encode("utf-16"), "UTF-16"),
        (FEATURES.replace(b"\n", b"\r"), "CR alone"),
        (b"\x7fELF\2\1\1", "is a program"),
        (gzip.compress(FEATURES)[:-8] + bytes(8), "gzip data cannot be unpacked"),
        ("version: 1\ncmd: a\n", "no 'events:' line"),
        ("fn=f\n1 2\n", "line 2: costs come before"),
        ("version: 2\n", "line 1: version 2"),
        ("events: A\nfn=f\n1 2 3\n", "line 3: there are more costs"),
        ("events: A\nfn=f\n1 2\n1 2.5\n1 2\n", "line 4: '2.5' is not a whole number"),
        ("events: A\nfn=f\n1 2\n1 2\0 3\n1 2\n", "line 4: it holds a stray NUL"),
        ("events: A\nfn=f\n1 9223372036854775808\n", "fits 64 bits"),
        ("events: A\nfn=f\n1 9223372036854775807\n2 1\n", "more than 64 bits"),
        ("events: A\nfn=f\ncalls=1 1\n1 1\n", "before any cfn="),
        ("events: A\nfn=f\ncfn=g\ncalls=1 1\nfn=g\n", "line 5: the line after calls="),
        ("events: A\nwhat is this\n", "line 2: 'what is this'"),
        ("events: A A\n", "listed twice"),
        ("events: A\nfn=(4294967296) f\n", "limit of 4294967295"),
        ("events:" + "".join(f" E{n}" for n in range(65)) + "\n", "limit of 64"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals(content, complaint, tmp_path):
    assert complaint in refusal(write(tmp_path, content))


def test_costs_of_every_length_are_read(tmp_path):
    numbers = [int("9081726354091827364"[:length]) // 10 + 1 for length in range(1, 20)]
    lines = [f"fn=f{cost}\n1 {cost} 0{cost}\n2 0x{cost:x}\t{cost}\r\n" for cost in numbers]
    (tmp_path / "p").write_text("events: A B\n" + "".join(lines))
    found = {f["name"]: f["self"] for f in report_json(tmp_path / "p")["functions"]}
    assert found == {f"f{cost}": {"A": 2 * cost, "B": 2 * cost} for cost in numbers}
