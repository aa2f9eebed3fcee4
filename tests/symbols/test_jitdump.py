"""Names and lines of generated code from a jitdump, under run and sample."""

import pytest
from commands import arcprof, report_json
from compiling import compile_program
from machine import on_x86_64
from needs import needs_engine, require
from readers.report import costs
from symbols_tool import PROGRAMS
from writers.jitdump import V8_MARK, jitdump, lines, load, move

pytestmark = [on_x86_64, needs_engine, pytest.mark.usefixtures("in_empty_folder")]

# jit.c makes a stub of 2 bytes, and a loop of 7: nop at 0, dec and jnz at 1, ret at 6.
STUB, LOOP, TURNS = 0x7100000000, 0x7100000010, 1000000


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    return compile_program(PROGRAMS / "jit.c", tmp_path_factory.mktemp("jit") / "jit")


def profile(jit, dump, command="run", turns=TURNS, *more):
    with open("jit-1.dump", "wb") as file:
        file.write(dump)
    arcprof(command, "-q", "-o", "a.arc", jit, "jit-1.dump", turns, *more)
    return report_json("--flat", "--by", "line", "a.arc")


def lines_in(report, file):
    event = report["events"][0]
    return {row["line"]: row["self"][event] for row in report["lines"] if row["file"] == file}


@pytest.mark.parametrize("shift, mark", [(0, 0), (0x40, 0), (0x40, V8_MARK)])
def test_exact_counts_by_name_and_line(jit, shift, mark):
    rows = [(shift, 3, b"/src/a.js"), (shift + 1, 4, b"/src/a.js"), (shift + 6, 5, b"/src/a.js")]
    dump = jitdump(load(STUB, 2, "stub"), lines(LOOP, *rows), load(LOOP, 7, "_Z4spinl"), mark=mark)
    report = profile(jit, dump)
    assert (costs(report)["stub"], costs(report)["spin(long)"]) == (1, 2 * TURNS + 2)
    assert lines_in(report, "/src/a.js") == {3: 1, 4: 2 * TURNS, 5: 1}
    assert report["warnings"] == []


def test_samples_by_name_and_line(jit):
    dump = jitdump(lines(LOOP, (0, 3, b"a.js"), (1, 4, b"\xff")), load(LOOP, 7, "spin"))
    report = profile(jit, dump, "sample", 300 * TURNS)
    assert report["functions"][0]["name"] == "spin"
    assert lines_in(report, "a.js")[4] > 0.8 * report["totals"]["cpu_ns"]


@pytest.mark.parametrize("command, turns", [("run", TURNS), ("sample", 300 * TURNS)])
def test_dump_that_is_not_mapped(jit, command, turns):
    report = profile(jit, jitdump(load(STUB, 32, "spin")), command, turns, "quiet")
    assert report["functions"][0]["name"] == "spin"


@pytest.mark.parametrize(
    "script, file",
    [("/src/a.js", "/src/a.js"), ("/a b/c:%20", "/a b/c:%20"), ("file:///a%20b.mjs", "/a b.mjs")],
)
@pytest.mark.parametrize("node", [18, 20])
def test_file_name_that_v8_garbled(jit, node, script, file):
    """V8 writes freed memory of the name's length. Node 18 then has a mark for "the same again"."""
    garbled = b"\x13]".ljust(len(script) - 1, b"\0") + b"\xeb"
    name, again = {
        18: (f"LazyCompile:*spin {script}:3", b"\xff"),
        20: (f"JS:*spin {script}:3:1", garbled),
    }[node]
    rows = lines(LOOP, (0x40, 3, garbled), (0x41, 4, again))
    report = profile(jit, jitdump(rows, load(LOOP, 7, name), mark=V8_MARK))
    assert lines_in(report, file) == {3: 1, 4: 2 * TURNS + 1}


def test_moved_code_and_a_reused_address(jit):
    dump = jitdump(load(STUB, 32, "old", 1), load(8, 32, "new", 2), move(8, STUB, 32, 2))
    report = profile(jit, dump + load(STUB, 32, "half written")[:50])
    assert costs(report)["new"] == 2 * TURNS + 3 and "last name" in report["warnings"][0]


def test_damaged_dump(jit):
    assert "(it is damaged)" in profile(jit, b"not a dump" * 10)["warnings"][0]


def test_node(tmp_path):
    require("node")
    (tmp_path / "hot.js").write_text(
        "function hotLoop(n) {\n  let s = 0;\n"
        "  for (let i = 0; i < n; i++) s = (s * 31 + i) | 0;\n  return s;\n}\n"
        "for (let i = 0; i < 30; i++) hotLoop(3e6);\n"
    )
    arcprof("sample", "-q", "-o", "a.arc", "node", "--perf-prof", "hot.js")
    top = report_json("--by", "line", "a.arc")["lines"][0]
    assert "hotLoop" in top["function"]
    assert (top["file"], top["line"]) == (str(tmp_path / "hot.js"), 3)
