"""What the Valgrind drop-in writes in its profiles, and the options that shape that."""

import re
from pathlib import Path

import pytest
from commands import run
from compiling import build
from needs import needs_engine, require
from paths import TESTS
from readers.callgrind import Dump
from symbols_tool import build_id
from valgrind_drop_in import CACHES, callgrind, files, valgrind

pytestmark = [needs_engine, pytest.mark.sanitized]


def test_calls_open_at_a_fork_have_a_count(modes):
    valgrind("--tool=callgrind", "--callgrind-out-file=out.%n", modes, "forks", 1)
    child = Dump(Path("out.2"))
    assert child.calls["(below main)", "main"] == 1
    assert "calls=0" not in child.text


@pytest.mark.parametrize(
    "options, calls",
    [
        ([], {"descend": 1, "descend'2": 4}),
        (["--separate-recs=1"], {"descend": 5}),
        (["--separate-recs=3"], {"descend": 1, "descend'2": 1, "descend'3": 3}),
        (["--separate-recs1=desc*"], {"descend": 5}),
        (["--skip-direct-rec=yes"], {"descend": 5}),
        (["--skip-direct-rec=yes", "--toggle-collect=descend"], {"descend": 5}),
        (["--separate-recs=1", "--separate-recs2=descend"], {"descend": 1, "descend'2": 4}),
    ],
)
def test_recursion_is_separated_as_asked(modes, options, calls):
    dump = callgrind(*options, modes, "descend", 5)
    assert {caller: n for (caller, callee), n in dump.calls.items() if callee == "leaf"} == calls


@pytest.mark.cpu("x86_64")  # on AArch64, Callgrind takes plain branches for calls
def test_direct_recursion_is_skipped_as_in_callgrind(tmp_path_factory, in_empty_folder):
    require("valgrind")
    program = build(tmp_path_factory, TESTS / "programs/valgrind/mixed_recursion.c", "-O0")
    options = "--skip-direct-rec=yes", "--separate-recs=3", program
    run("valgrind", "--tool=callgrind", "--callgrind-out-file=theirs", *options)
    theirs, mine = Dump(Path("theirs")), callgrind(*options)
    arcs = [arc for arc in theirs.calls if arc[1].startswith(("down", "across"))]
    assert ("down'2", "down'2") in arcs and ("across'2", "down'3") in arcs
    for arc in arcs:
        assert (mine.calls[arc], mine.inclusive[arc]) == (theirs.calls[arc], theirs.inclusive[arc])


def test_callers_become_part_of_names(modes):
    dump = callgrind("--separate-callers=2", modes, "paths", 10)
    assert (dump.self_cost["leaf'work'left"], dump.self_cost["leaf'work'right"]) == (20, 60)
    assert dump.inclusive["work'right'paths", "leaf'work'right"] == 60
    assert "paths'main'(below main)" in dump.self_cost
    dump = callgrind("--separate-callers=2", modes, "descend", 9)
    assert dump.self_cost["leaf'descend'main"] == 18
    dump = callgrind("--separate-callers1=work", modes, "paths", 10)
    assert (dump.calls["work'left", "leaf"], dump.calls["right", "work'right"]) == (10, 1)


def test_skipped_function_is_charged_to_its_callers(modes):
    plain, dump = callgrind(modes, "paths", 10), callgrind("--fn-skip=work", modes, "paths", 10)
    assert "work" not in dump.self_cost
    assert (dump.calls["left", "leaf"], dump.calls["right", "leaf"]) == (10, 30)
    own = plain.self_cost["left"] + plain.inclusive["left", "work"] - 20
    assert dump.self_cost["left"] == own


def test_stubs_are_shown_on_request(modes):
    def callees(*options):
        return {b for a, b in callgrind(*options, modes, "paths", 1).calls if a == "main"}

    assert not any(name.startswith("0x") for name in callees())
    assert any(name.startswith("0x") for name in callees("--skip-plt=no"))


def test_names_can_stay_mangled(modes, tmp_path_factory):
    program = build(tmp_path_factory, TESTS / "programs/record/names.cc", "-O0")
    assert "Box<int>::get()" in callgrind(program).self_cost
    assert "_ZN3BoxIiE3getEv" in callgrind("--demangle=no", program).self_cost


def test_callers_of_a_toggled_function_have_a_count(modes):
    dump = callgrind("--toggle-collect=left", modes, "paths", 10)
    assert (dump.calls["main", "paths"], dump.self_cost["leaf"]) == (1, 20)
    assert "calls=0" not in dump.text


def test_dumps_are_numbered_and_add_up(modes):
    options = ["--zero-before=paths", "--dump-after=left", "--dump-before=right"]
    options += ["--tool=callgrind", "--callgrind-out-file=out"]
    log = valgrind(*options, modes, "paths", 10).stderr
    dumps = [Dump(Path(name)) for name in ("out.1", "out.2", "out")]
    assert [dump.header("part") for dump in dumps] == [["1"], ["2"], ["3"]]
    assert [dump.self_cost["leaf"] for dump in dumps] == [20, 0, 60]
    assert [dump.calls["paths", "right"] for dump in dumps] == [0, 0, 1]
    triggers = ["--dump-after=left", "--dump-before=right", "Program termination"]
    assert [dump.header("desc: Trigger")[0] for dump in dumps] == triggers
    assert f"Collected : {sum(int(dump.header('totals')[0]) for dump in dumps)}\n" in log


def test_combined_dumps_share_a_file(modes):
    dump = callgrind("--combine-dumps=yes", modes, "parts", 2)
    assert files() == ["out"] and dump.header("part") == ["1", "2", "3"]
    assert dump.header("desc: Trigger")[:2] == ["Client Request: first", "Client Request"]
    assert dump.self_cost["leaf"] == 206 and len(dump.header("version")) == 1


def test_periodic_dumps_lose_nothing(modes):
    callgrind("--dump-every-bb=200000", modes, "paths", 100000)
    assert len(files()) > 2
    assert sum(Dump(path).calls["work", "leaf"] for path in Path().iterdir()) == 400000


def test_threads_get_files_of_their_own(modes):
    assert callgrind("--separate-threads=yes", modes, "threads", 2).text == ""
    assert files() == ["out", "out-01", "out-02", "out-03"]
    assert [Dump(Path(name)).self_cost["leaf"] for name in files("out-*")] == [0, 14, 14]
    assert Dump(Path("out-02")).header("thread") == ["2"]


def test_jumps_and_instructions_are_listed(modes):
    plain = ["--compress-pos=no", "--compress-strings=no", "--dump-line=no"]
    dump = callgrind("--collect-jumps=yes", "--dump-instr=yes", *plain, modes, "spin", 50)
    body = dump.text.split("\nfn=spin\n")[1].split("\n\n")[0]
    start = int(body.split()[0], 16)
    assert re.findall(r"^0x\w+ (\d+)$", body, re.MULTILINE) == ["50", "50", "1"]
    assert f"jcnd=49/50 {start:#x}\n" in body


@pytest.mark.parametrize("unit, per_ms, more", [("usec", 1000, ""), ("nsec", 10**6, " sysCpuTime")])
def test_system_calls_are_timed(modes, unit, per_ms, more):
    dump = callgrind(f"--collect-systime={unit}", "--collect-bus=yes", "sleep", "0.1")
    assert dump.header("events") == ["Ir Ge sysCount sysTime" + more]
    assert 100 <= int(dump.header("totals")[0].split()[3]) / per_ms < 60000


def test_summary_agrees_with_the_file(modes):
    options = ["--callgrind-out-file=out", *CACHES, "--branch-sim=yes"]
    log = valgrind("--tool=callgrind", *options, modes).stderr
    dump = Dump(Path("out"))
    n = dict(zip(dump.header("events")[0].split(), map(int, dump.header("totals")[0].split())))
    rows = {" ".join(row.split()[1:]) for row in log.replace("( ", "(").splitlines()}
    rows = {row.replace("( ", "(") for row in rows}
    assert f"D refs: {n['Dr'] + n['Dw']:,} ({n['Dr']:,} rd + {n['Dw']:,} wr)" in rows
    assert f"Mispredicts: {n['Bcm'] + n['Bim']:,} ({n['Bcm']:,} cond + {n['Bim']:,} ind)" in rows
    assert f"I1 miss rate: {100 * n['I1mr'] / n['Ir']:.2f}%" in rows
    assert "LL cache: 8388608 B, 64 B, 16-way associative" in dump.header("desc")


def test_cachegrind_has_its_own_order_of_events(modes):
    options = ["--cache-sim=yes", "--branch-sim=yes", "--cachegrind-out-file=out", *CACHES]
    valgrind("--tool=cachegrind", *options, modes)
    dump = Dump(Path("out"))
    assert dump.header("events") == ["Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw Bc Bcm Bi Bim"]
    assert not dump.calls and len(dump.header("desc")) == 3


def test_valgrinds_own_reader_has_no_complaint(modes):
    if not Path("/usr/bin/callgrind_annotate").exists():
        pytest.skip("needs Valgrind's callgrind_annotate")
    callgrind("--collect-jumps=yes", "--dump-instr=yes", modes, "descend", 3)
    assert run("/usr/bin/callgrind_annotate", "out").stderr == ""


def test_debug_files_are_found_in_the_extra_folder(modes):
    require("objcopy", "readelf")
    name = build_id(modes)
    folder = Path("debug/.build-id", name[:2])
    folder.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", modes, folder / f"{name[2:]}.debug")
    run("objcopy", "--strip-all", modes, "bare")
    assert "work" not in callgrind("./bare", "paths", 1).self_cost
    assert "work" in callgrind("--extra-debuginfo-path=debug", "./bare", "paths", 1).self_cost
