"""The text of `perf script`, and perf.data through it."""

import gzip
import re

import pytest
from commands import arcprof, report_json, run
from compiling import compile_program
from needs import require
from permissions import allowed_method
from profile_files import FIXTURES, export, parse_folded, read, refusal, write
from readers.report import costs

pytestmark = pytest.mark.sanitized

SHOP = (FIXTURES / "shop.perf").read_text()


@pytest.mark.parametrize(
    "text", [SHOP, SHOP.replace("\n", "\r\n"), SHOP.expandtabs()], ids=["plain", "crlf", "no tabs"]
)
def test_stacks_are_weighed_by_period(text, tmp_path):
    path = write(tmp_path, text)
    assert parse_folded(export("folded", path)) == {
        "main;price(int);round_up": 1000000,
        "main;price(int)": 4000000,
        "libstdc++.so.6+0xd44a2;apply<void (*)(int)>;clear_page": 2000000,
    }
    report = report_json(path)
    assert report["totals"] == {"cpu_ns": 7000000, "samples": 3} and report["warnings"] == []
    assert [row["name"] for row in report["functions"] if row["inlined"]] == ["round_up"]
    assert costs(report_json("--thread", "my worker: 1", path)) == {"clear_page": 2000000}


@pytest.mark.parametrize(
    "heading, totals",
    [
        ("shop 12 1.5: cycles: ", {"samples": 1}),
        ("shop 12 [003] 1.5:         70 cycles:uP: ", {"cycles:u": 70, "samples": 1}),
        ("tmux: server    12         70 cycles: ", {"cycles": 70, "samples": 1}),
        ("tmux: server ", {"samples": 1}),
        ("C2 Jit 3 12/13 U 2020-01-01 12:00:00.5 1.5: 70 faults: ", {"faults": 70, "samples": 1}),
        (":-1 -1 [000] 1.5: sched:sched_switch: prev_comm=a ==> b", {"sched:sched_switch": 1}),
        ("", {"samples": 1}),
    ],
)
def test_headings(heading, totals, tmp_path):
    report = read(tmp_path, f"{heading}\n\t{'1195':>16} price\n\t{'1080':>16} main\n\n")
    assert report["totals"] == totals and report["warnings"] == []
    assert set(costs(report, "inclusive")) == {"price", "main"}


def test_events_are_kept_apart_and_source_lines_read(tmp_path):
    samples = [(5, "cycles", "a", 3), (7, "faults", "b", 4), (6, "cycles", "b", 4)]
    text = "".join(
        f"{'shop':>16} 12 1.5: {n:10} {event}: {'4011':>17} {name}+0x1 (/shop)\n  shop.c:{line}\n"
        for n, event, name, line in samples
    )
    report = read(tmp_path, text, "--by", "line")
    assert {row["line"]: row["self"] for row in report["lines"]} == {
        3: {"cycles": 5, "faults": 0},
        4: {"cycles": 6, "faults": 7},
    }
    assert "has no stacks" in report["warnings"][0]


@pytest.mark.parametrize(
    "more, warning",
    [
        ("shop 1 2.0: PERF_RECORD_LOST lost 1234\n", "lost 1,234"),
        ("Warning:\n", "Line 20 of"),
        ("shop 1 2.0: 1 cpu-clock:ppp:\n" + "\t1 f\n\t2 g\n" * 63 + "\t3 h\n", "127"),
        ("shop 1 2.0: 1 cpu-clock:ppp:\n\t1 [unknown] (/shop)\n", "no name for the code of 1 of 4"),
        ("shop 1 2.0: 1 cpu-clock:ppp:\n\t1 pri", "cut short"),
    ],
    ids=["lost", "stray line", "deep", "nameless", "cut"],
)
def test_gaps_are_told(more, warning, tmp_path):
    [told] = read(tmp_path, SHOP + more)["warnings"]
    assert warning in told


def test_data_without_perf(tmp_path):
    path = write(tmp_path, b"PERFILE2" + (16).to_bytes(8, "little"))
    done = arcprof("report", path, env={"PATH": str(tmp_path)}, status=2)
    assert "perf is not installed" in done.stderr and "perf script >" in done.stderr


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    require(allowed_method("perf"))
    folder = tmp_path_factory.mktemp("perf")
    source = "void spin(int n) { while (n--); }\nint main() { spin(30000000); }\n"
    flags = "-g", "-mno-omit-leaf-frame-pointer"  # or on AArch64 perf misses the caller of spin
    program = compile_program(write(folder, source, "a.cc"), folder / "a", *flags)
    options = "-q", "-N", "-g", "-e", "cpu-clock:u", "-o", folder / "perf.data"
    run("perf", "record", *options, program)
    return folder / "perf.data"


def perfs_samples(data):
    options = "--stdio", "--no-children", "-g", "none", "-F", "sample,sym"
    table = run("perf", "report", "-i", data, *options).stdout
    return {name: int(count) for count, name in re.findall(r"(?m)^ +(\d+) +\[.\] (\w+)", table)}


def test_data_agrees_with_perf_report(recorded, tmp_path):
    expected = perfs_samples(recorded)
    for path in recorded, write(tmp_path, gzip.compress(recorded.read_bytes())):
        report = report_json(path)
        assert report["totals"]["samples"] == sum(expected.values())
        assert costs(report, event="samples")["spin(int)"] == expected["spin"]
        assert costs(report, "inclusive", "samples")["main"] >= expected["spin"]
    assert "cut short" in refusal(write(tmp_path, recorded.read_bytes()[:1000]))


@pytest.mark.parametrize(
    "options",
    [
        "--header --ns --show-task-events",
        "-G -F +misc,+srcline",
        "-F ip,sym",
        "-G -F ip,sym",
        "-F comm,pid,tid,period,event,ip,sym,symoff,dso",
        "-F +insn",
    ],
)
def test_text_agrees_with_perf_report(options, recorded, tmp_path):
    report = read(tmp_path, run("perf", "script", "-i", recorded, *options.split()).stdout)
    expected = perfs_samples(recorded)
    assert report["totals"]["samples"] == sum(expected.values())
    assert costs(report, event="samples")["spin"] == expected["spin"]
    assert not [warning for warning in report["warnings"] if "left out" in warning]
