"""arcprof export, and what other viewers make of its files."""

import json
import random
import re
from collections import Counter

import pytest
from commands import arcprof, report_json, run
from needs import require
from profile_files import ESTIMATED, FIXTURES, export, parse_folded, read, write
from readers.report import costs, figures
from writers.pprof import inlined_pprof

pytestmark = pytest.mark.sanitized

FEATURES = FIXTURES / "features.out"
ODD_NAMES = ['say "hi" \\N &amp; <b>', "[u8; 4]::len", "bell\x07", "(1) one"]


def ladder(rungs):
    """Each rung's two functions call both of the next: the number of paths doubles each time."""
    rng = random.Random(rungs)
    lines, below = [], 0
    for rung in reversed(range(rungs)):
        own = 4 * rng.randrange(1, 10**6)
        for side in "ab":
            lines += [f"fn={side}{rung}", f"1 {own - 1}", "2 1"]
            for callee in "ab" if below else "":
                lines += [f"cfn={callee}{rung + 1}", "calls=1 1", f"3 {below // 2}"]
        below += own
    return "events: Ir\n" + "\n".join(lines) + "\n"


def leaf_costs(stacks):
    sums = Counter()
    for stack, count in stacks.items():
        sums[stack.rsplit(";", 1)[-1]] += count
    return sums


@pytest.mark.parametrize("name", ["features.out", "xdebug.out", "cachegrind.out", "stacks.folded"])
def test_callgrind_round_trip(name, tmp_path):
    again = read(tmp_path, export("callgrind", FIXTURES / name))
    assert figures(again) == figures(report_json(FIXTURES / name)) and again["warnings"] == []


@pytest.mark.parametrize("options", [[], ["--instructions"]])
def test_callgrind_annotate_reads_the_export(options, tmp_path):
    require("callgrind_annotate")
    for name in "demo.c", "inline.h":
        write(tmp_path, "code\n" * 200, name)
    path = write(tmp_path, export("callgrind", *options, FEATURES))
    done = run("callgrind_annotate", "--tree=both", path, cwd=tmp_path)
    assert done.stderr == "" and re.search(r"^140 .* PROGRAM TOTALS", done.stdout, re.M)


def test_open_call_is_not_read_as_self_cost(tmp_path):
    require("callgrind_annotate")
    dump = "creator: callgrind-3\nevents: Ir\nfn=f\n1 10\ncfn=g\ncalls=0 1\n1 90\nfn=g\n1 90\n"
    path = write(tmp_path, export("callgrind", write(tmp_path, dump + "totals: 100\n", "dump")))
    table = run("callgrind_annotate", "--auto=no", path).stdout
    assert re.findall(r"(?m)^ *(\d+) .*:(\w)\b", table) == [("90", "g"), ("10", "f")]


def test_namesakes_get_ids_of_their_own(tmp_path):
    """KCachegrind joins functions that share an id."""
    path = write(tmp_path, "events: Ir\nfl=a.c\nfn=f\n1 1\nfl=b.c\nfn=f\n1 2\n")
    assert re.findall(r"^fn=.*", export("callgrind", path), re.M) == ["fn=(1) f", "fn=(2) f"]


def test_samples_do_not_come_back_as_exact(tmp_path):
    report = read(tmp_path, export("callgrind", FIXTURES / "stacks.folded"))
    assert report["event_details"]["samples"]["accuracy"] == "sampled"


def test_warnings_travel(tmp_path):
    cut = write(tmp_path, FEATURES.read_bytes()[:-12], "cut")
    for to in "callgrind", "pprof", "arc":
        done = arcprof("export", "--to", to, cut, text=False)
        assert b"cut short" in done.stderr
        assert any("cut short" in line for line in read(tmp_path, done.stdout)["warnings"])


def test_true_stacks_keep_inlined_frames(tmp_path):
    done = arcprof("export", "--to", "folded", write(tmp_path, inlined_pprof()))
    assert parse_folded(done.stdout) == {"main;work();step": 70, "main;work()": 20, "main": 10}
    assert done.stderr == ""


def test_pprof_round_trip(tmp_path):
    source = write(tmp_path, inlined_pprof(), "source")
    again = read(tmp_path, export("pprof", source, text=False))
    assert figures(again) == figures(report_json(source)) and again["warnings"] == []
    assert [row["name"] for row in again["functions"] if row["inlined"]] == ["step"]


def test_made_up_stacks_are_marked(tmp_path):
    done = arcprof("export", "--to", "folded", "--event", "Miss", FEATURES)
    stacks = parse_folded(done.stdout)
    assert "estimates" in done.stderr and all(key.startswith(ESTIMATED + ";") for key in stacks)
    assert leaf_costs(stacks) == {"main": 1, "walk": 5, "(below main)": 1}
    for content in done.stdout, export("pprof", FEATURES, text=False):
        assert "estimates" in read(tmp_path, content)["warnings"][0]


def test_made_up_stacks_follow_the_arcs(tmp_path):
    text = (
        "events: Ir\nfn=main\ncfn=a\ncalls=1 1\n1 30\ncfn=b\ncalls=1 1\n2 70\n"
        "fn=a\ncfn=leaf\ncalls=9 1\n1 30\nfn=b\ncfn=leaf\ncalls=1 1\n1 70\nfn=leaf\n1 55\n2 45\n"
    )
    assert parse_folded(export("folded", write(tmp_path, text))) == {
        f"{ESTIMATED};main;a;leaf": 30,
        f"{ESTIMATED};main;b;leaf": 70,
    }


@pytest.mark.parametrize("rungs", [60, 400])
def test_made_up_stacks_are_bounded_and_keep_self_costs(rungs, tmp_path):
    path = write(tmp_path, ladder(rungs))
    stacks = parse_folded(export("folded", path))
    assert len(stacks) <= 50000 + 4 * rungs and max(key.count(";") for key in stacks) <= 256
    assert leaf_costs(stacks) == costs(report_json(path))


def test_go_pprof_agrees(tmp_path):
    require("go")
    path = tmp_path / "out.pb.gz"
    arcprof("export", "--to", "pprof", "--event", "Cost", "-o", path, FEATURES)
    done = run("go", "tool", "pprof", "-top", "-nodefraction=0", path, timeout=300)
    assert "of 210 total" in done.stdout and ESTIMATED in done.stdout and done.stderr == ""
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +\d+ +\S+% +(.*)", done.stdout, re.M)
    assert {name: int(flat) for flat, name in rows} == costs(report_json(FEATURES), event="Cost")


def drawn_text(dot):
    require("dot")
    done = run("dot", "-Tjson", input=dot)
    assert done.stderr == ""
    graph = json.loads(done.stdout)
    things = [graph, *graph.get("objects", []), *graph.get("edges", [])]
    return [step["text"] for thing in things for step in thing["_ldraw_"] if "text" in step]


def test_graphviz_agrees():
    text = drawn_text(export("dot", FEATURES))
    assert {"Total: 140 Ir", "walk", "self 99 (70.71%)", "inclusive 109 (77.86%)"} <= set(text)
    text = drawn_text(export("dot", "--threshold", "10", FEATURES))
    assert "(below main)" not in text and any("2 of 3 functions" in line for line in text)


@pytest.mark.parametrize("option", ["--threshold", "--arc-threshold"])
@pytest.mark.parametrize("to", ["callgrind", "pprof", "folded", "arc"])
def test_threshold_outside_dot_is_a_warning(to, option, tmp_path):
    whole, asked = tmp_path / "whole", tmp_path / "asked"
    assert "threshold" not in arcprof("export", "--to", to, "-o", whole, FEATURES).stderr
    done = arcprof("export", "--to", to, option, "50", "-o", asked, FEATURES)
    assert f"warning: {option} applies only to --to dot" in done.stderr
    assert asked.read_bytes() == whole.read_bytes()


def test_dot_takes_thresholds_quietly():
    usual = arcprof("export", "--to=dot", "--threshold=0.5", "--arc-threshold=0.1", FEATURES)
    assert "threshold" not in usual.stderr and usual.stdout == export("dot", FEATURES)


def test_odd_names_stay_text(tmp_path):
    blocks = (f"fn=({n}) {name}\n1 1\n" for n, name in enumerate(ODD_NAMES))
    path = write(tmp_path, "events: Ir\n" + "".join(blocks), "source")
    assert set(costs(read(tmp_path, export("callgrind", path)))) == set(ODD_NAMES)
    printable = [name.replace("\x07", "\\x07") for name in ODD_NAMES]
    assert set(parse_folded(export("folded", path))) == {n.replace(";", ",") for n in printable}
    assert set(printable) <= set(drawn_text(export("dot", path)))


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ([FEATURES], "--to"),
        (["--to", "svg", FEATURES], "callgrind|pprof"),
        (["--to", "dot", FEATURES, FEATURES], "merge"),
        (["--to", "dot", "--event", "Dr", FEATURES], "Ir, Miss, Cost"),
        (["--to", "callgrind", "--event", "Ir", FEATURES], "every event"),
        (["--to", "dot", "--instructions", FEATURES], "only to --to callgrind"),
        (["--to", "callgrind", "--instructions", FIXTURES / "xdebug.out"], "by instruction"),
        (["--to", "dot"], "profile.arc"),
    ],
)
def test_refusals_leave_the_output_alone(arguments, complaint, tmp_path):
    old = write(tmp_path, "kept")
    assert complaint in arcprof("export", "-o", old, *arguments, status=2, cwd=tmp_path).stderr
    assert old.read_text() == "kept" and list(tmp_path.iterdir()) == [old]
