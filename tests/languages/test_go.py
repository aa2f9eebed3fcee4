"""Go's stacks grow, shrink and change threads, and the calls stay those that the source makes."""

import os
import shutil

import pytest
from commands import arcprof, unwrapped
from languages import PROGRAMS, build_go, follow_guide, my_lines
from machine import CPU
from needs import needs_engine, require
from readers.report import Report

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]
each_go = pytest.mark.parametrize("go", ["system", "recent"])


@each_go
@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",), ("-ldflags=-w",)])
def test_a_stack_that_moves_keeps_its_callers(go, flags, tmp_path):
    arcprof("run", "-q", build_go(go, "stack_growth.go", tmp_path / "program", *flags))
    report = Report()
    assert {line["function"].split(".")[0] for line in my_lines("--all")} == {"main"}
    turns = 10_000_000
    per_turn = report.functions["main.spin"]["self"]["Ir"] // turns
    assert per_turn in ([4] if CPU == "x86_64" else range(4, 12))
    for name in "main.main", "main.work":
        assert 0 <= report.functions[name]["inclusive"]["Ir"] - per_turn * turns < 2_000_000
        assert report.calls(name) == 1
    assert report.calls("main.deep") == 201


@each_go
@pytest.mark.parametrize("cores", [1, 4])
def test_calls_equal_the_programs_own_counts(go, cores, tmp_path):
    program = build_go(go, "self_counting.go", tmp_path / "program")
    # Under one core, the translations are also recycled often.
    settings = {"GOMAXPROCS": str(cores), "GOGC": "20", "ARCPROF_CHECKED": "1"}
    settings |= {"ARCPROF_CODE_CACHE": "1000000"} if cores == 1 else {}
    lines = arcprof("run", "-q", program, env={**os.environ, **settings}).stdout.splitlines()
    report = Report()
    assert len(lines) == 14
    totals = {}
    for caller, callee, count in map(str.split, lines):
        totals[callee] = totals.get(callee, 0) + int(count)
        if caller != "*":
            assert report.arcs[caller, callee]["calls"] == int(count), (caller, callee)
    assert {name: report.calls(name) for name in totals} == totals
    callers = {caller for caller, callee in report.arcs if callee.startswith("main.")}
    assert {name for name in callers if name.startswith("runtime.")} <= {
        "runtime.main",
        "runtime.gopanic",
        "runtime.Goexit",
        "runtime.deferreturn",
        "runtime.deferCallSave",
        "runtime.doInit",
        "runtime.doInit1",
    }
    assert {os.path.basename(line["file"]) for line in my_lines("--all")} == {"self_counting.go"}
    assert "is Go's garbage collector" in unwrapped(arcprof("report", "--my-code").stdout)
    # What runs on the system stack lies below the call that went there.
    assert report.arcs["runtime.systemstack.abi0", "runtime.newproc.func1"]["calls"] > 24
    assert report.arcs["main.main", "runtime.newproc"]["inclusive"]["Ir"] > 12 * 200


def test_callbacks_from_c(tmp_path):
    arcprof("run", "-q", build_go("system", "callbacks.go", tmp_path / "program", cgo=True))
    report = Report()
    assert report.arcs["main.called", "main.deep"]["calls"] == 40
    assert report.calls("main.deep") == 2 * sum(10 * n + 1 for n in range(20)) + 1
    assert report.calls("main.main") == report.arcs["main.main", "main.after"]["calls"] == 1
    called = report.functions["main.called"]["inclusive"]["Ir"]
    assert report.functions["main.main"]["inclusive"]["Ir"] > called / 3


def test_paths_as_trimpath_leaves_them():
    files = ["runtime/proc.go", "example.com/m/main.go", "app/log/log.go"]
    files += ["example.com/x@v1.2.0/x.go", "encoding/json/encode.go"]
    names = ["runtime.main", "main.main", "app/log.Put", "example.com/x.Y", "encoding/json.Marshal"]
    with open("callgrind.out", "w") as out:
        out.write("events: Ir\nob=/app\n")
        out.writelines(f"fl={file}\nfn={name}\n1 10\n" for file, name in zip(files, names))
    assert {line["function"] for line in my_lines("callgrind.out")} == {"main.main", "app/log.Put"}


def test_the_guides_recipe():
    require("go")
    shutil.copy(PROGRAMS / "stack_growth.go", "main.go")
    done = follow_guide("Where is my Go program slow?")
    assert "main.spin" in done.stderr and "main.work" in done.stdout
