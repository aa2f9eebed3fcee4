"""The functions of Python, Node and Java programs, by the names in their perf maps."""

import shutil
from pathlib import Path

import pytest
from commands import arcprof, run, unwrapped
from languages import PROGRAMS, follow_guide, my_lines, recent_python
from needs import needs_engine, require
from permissions import allowed_method
from readers.report import Report

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]
each_command = pytest.mark.parametrize("command", ["run", "sample"])
NODE_FLAGS = "--perf-basic-prof", "--interpreted-frames-native-stack"


def summary(*command):
    return unwrapped(arcprof(*command).stderr)


@each_command
def test_python(command):
    allowed_method("perf")
    text = summary(command, recent_python(), "-X", "perf", PROGRAMS / "costly.py")
    lines = my_lines("--all")
    assert lines[0]["function"] == "costly"
    assert {line["file"] for line in lines} == {str(PROGRAMS / "costly.py")}
    assert "Most of the cost is in Python" not in text
    facts = Report().json["facts"]
    assert command == "run" or int(facts["cut_stacks"]) < int(facts["samples"]) / 10
    assert "is Python's start-up" in unwrapped(arcprof("report", "--my-code").stdout)


@pytest.mark.parametrize("layout", ["0", "1000000"], ids=["general", "pinned"])
def test_python_functions_that_call_each_other(layout, monkeypatch):
    monkeypatch.setenv("ARCPROF_LAYOUT_AFTER", layout)
    arcprof("run", "-q", recent_python(), "-X", "perf", PROGRAMS / "recursive.py")
    report = Report()
    assert [report.calls(name) for name in ("heavy", "light", "fibonacci")] == [101, 101, 1973]
    lines = {line["function"]: line for line in my_lines("--all")}
    assert not any(lines[name]["estimated"] for name in ("heavy", "light", "fibonacci"))
    assert "-g" not in arcprof("annotate").stdout.split()
    # A call of a Python function takes some hundreds of instructions.
    assert 101 * 200 < lines["light"]["cost"]["Ir"] < 101 * 2000
    assert lines["heavy"]["cost"]["Ir"] > 101 * 2000 * 50


def test_python_without_a_map_is_told_how_to_get_one():
    text = summary("run", recent_python(), "-c", "sum(range(1000000))")
    assert "Most of the cost is in Python; for your own functions, run Python 3.12" in text


def test_the_guides_recipe_for_python(tmp_path):
    (tmp_path / "python3").symlink_to(recent_python())
    shutil.copy(PROGRAMS / "costly.py", "script.py")
    done = follow_guide("Where is my Python program slow?", tmp_path)
    assert "costly" in done.stdout and "_PyEval" not in done.stdout


def test_node():
    require("node")
    allowed_method("perf")
    arcprof("sample", "-q", "node", *NODE_FLAGS, PROGRAMS / "costly.js")
    lines = my_lines("--all")
    assert lines[0]["function"] == "costly"
    assert {line["file"] for line in lines} == {str(PROGRAMS / "costly.js")}
    assert "add --perf-basic-prof" in summary("sample", "node", PROGRAMS / "costly.js")


@pytest.mark.programs
@each_command
def test_java(command):
    require("java", "javac")
    run("javac", "-d", ".", PROGRAMS / "Costly.java")
    advice = summary(command, "java", "Costly").split("for your own methods, add ")[1]
    arcprof(command, "-q", "java", *(flag.rstrip(".") for flag in advice.split()[:3]), "Costly")
    names = [line["function"] for line in my_lines("--all")]
    assert names[0] == "Costly.costly(int)" and all(name.startswith("Costly.") for name in names)


def read_perf_script(*stacks):
    """Each is a list of names from a perf map, the innermost first."""
    head = "app 7/7 1.0: 1000 cpu-clock:\n"
    frames = [
        "".join(f"\t{0x1000 + depth:x} {name}+0x1 (/tmp/perf-7.map)\n" for depth, name in pairs)
        for pairs in map(enumerate, stacks)
    ]
    Path("perf.txt").write_text("".join(f"{head}{stack}\n" for stack in frames))
    return [(line["function"], line["file"] or "") for line in my_lines("--all", "perf.txt")]


@pytest.mark.parametrize(
    "packed, name, file",
    [
        ("py::A.f.<locals>.<lambda>:/a b/c:d.py", "A.f.<locals>.<lambda>", "/a b/c:d.py"),
        ("JS:*get size /a b/c.js:3:9", "get size", "/a b/c.js"),
        ("LazyCompile:~f file:///m.mjs:3", "f", "/m.mjs"),
        ("JS:~f file:///a%20%C3%A4%00%.mjs:3:1", "f", "/a ä%00%.mjs"),
        ("JS:^ /c.js:8:66", "(anonymous at line 8)", "/c.js"),
        ("Eval:~ /c.js:1:1", "(top level)", "/c.js"),
        ("int[] org.example.A$B.f(long, int)", "org.example.A$B.f(long, int)", ""),
    ],
)
def test_what_a_name_packs(packed, name, file):
    library = [
        "Interpreter",
        "RegExp:a.b (c)",
        "int java.util.HashMap.hash(java.lang.Object)",
        "JS:~join node:path:3:1",
        "py::dumps:/usr/lib/python3.12/json/__init__.py",
    ]
    assert read_perf_script(*([each, packed] for each in library)) == [(name, file)]


def test_tiers_are_one_function_and_namesakes_are_two():
    names = "JS:~run /a.js:3:1", "JS:*run /a.js:3:1", "JS:*run /a.js:9:1"
    assert read_perf_script(*([name] for name in names)) == [("run", "/a.js")] * 2
