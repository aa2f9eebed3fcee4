"""Real files of many producers, against figures from independent readers."""

import csv
import re
from collections import Counter

import pytest
from commands import report_json, run
from needs import corpus, require
from profile_files import export, parse_folded, write
from readers.report import costs

pytestmark = pytest.mark.sanitized


def expected_rows():
    with open(corpus() / "EXPECTED.tsv", encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def self_by_full_name(text):
    """The first event by function, from an export: reports would join f and f'2."""
    names, sums, function, follows_call = {}, Counter(), None, False
    for line in text.split("\n"):
        if match := re.fullmatch(r"(c?)fn=\((\d+)\) ?(.*)", line):
            name = names.setdefault(match[2], match[3])
            if not match[1]:
                function = name
                sums[function] += 0
        elif re.match(r"[-+*\d]", line) and not follows_call:
            sums[function] += int(line.split()[1])
        follows_call = line.startswith("calls=")
    return sums


def test_expected_figures():
    rows = expected_rows()
    assert rows
    for row in rows:
        path = corpus() / row["file"]
        report, sums = report_json(path), self_by_full_name(export("callgrind", path))
        costliest = min(sums, key=lambda name: (-sums[name], name.encode()), default="")
        found = {
            "first_event": report["events"][0],
            "total_self": str(report["totals"][report["events"][0]]),
            "functions": str(len(sums)),
            "costliest_function": costliest,
            "its_self_cost": str(sums[costliest]),
        }
        assert {**row, **found} == row
        assert sum(costs(report).values()) == int(row["total_self"])


@pytest.mark.parametrize("name", ["iperf", "vertx"])
def test_folded_stacks_come_back(name):
    path = corpus() / "other" / f"{name}.folded"
    original = path.read_text().replace(";  ", ";[unknown] ")
    assert parse_folded(export("folded", path)) == parse_folded(original)


def test_folded_with_invalid_lines():
    report = report_json(corpus() / "other" / "invalid-lines.folded")
    assert costs(report) == {"b": 5, "c": 5, "d": 4} and "Line 8" in report["warnings"][0]


def pprof_top(path):
    require("go")
    options = ["-top", "-nodefraction=0", "-symbolize=none", "-sample_index=samples"]
    text = run("go", "tool", "pprof", *options, path, timeout=300).stdout
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(\S+)", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


@pytest.mark.parametrize("name", ["go-sample.pb.gz", "go-simple.pb.gz"])
def test_pprof_files_as_go_reads_them(name, tmp_path):
    path = corpus() / "other" / name
    report, theirs = report_json(path), pprof_top(path)
    own, inclusive = costs(report), costs(report, "inclusive")
    assert {name: (own.get(name, 0), cost) for name, cost in inclusive.items()} == theirs
    assert pprof_top(write(tmp_path, export("pprof", path, text=False))) == theirs


def test_gperftools_file():
    report = report_json(corpus() / "other" / "cppbench.legacy-cpu")
    assert report["totals"] == {"samples": 712, "cpu": 7_120_000_000}
    in_libc = [cost for name, cost in costs(report).items() if name.startswith("libc-2.15.so+")]
    assert sum(in_libc) == 4
