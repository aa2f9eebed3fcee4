"""The Valgrind drop-in: its command line, files and messages."""

import os
import re
import socket
import subprocess
from pathlib import Path

import pytest
from commands import run
from compiling import build
from machine import CPU
from needs import needs_engine, require
from paths import LINKS, ROOT, TESTS
from readers.callgrind import Dump

pytestmark = [needs_engine, pytest.mark.sanitized]

PROGRAMS = TESTS / "programs/record"
CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]


def valgrind(*arguments, **options):
    return run(LINKS / "valgrind", *arguments, **options)


def callgrind(*arguments, **options):
    valgrind("--tool=callgrind", "--callgrind-out-file=out", *arguments, **options)
    return Dump(Path("out"))


def files(pattern="*"):
    return sorted(path.name for path in Path().glob(pattern))


def test_textbook_steps_through_the_links(modes, tmp_path_factory):
    example = build(tmp_path_factory, ROOT / "examples/wordcount.c", "-pg")
    environment = {"PATH": f"{LINKS}:/usr/bin:/bin"}
    log = run("valgrind", "--tool=callgrind", example, env=environment).stderr
    pid = re.match(r"==(\d+)== Callgrind", log)[1]
    assert all(line.startswith(f"=={pid}== ") for line in log.splitlines())
    assert "'callgrind_control -h'" in log and "Events    : Ir\n" in log
    total = int(re.search(r"Collected : (\d+)\n", log)[1])
    assert f"I   refs:      {total:,}\n" in log
    assert files() == [f"callgrind.out.{pid}", "gmon.out"]
    assert os.stat(f"callgrind.out.{pid}").st_mode & 0o777 == 0o600
    table = run("callgrind_annotate", f"callgrind.out.{pid}", env=environment).stdout
    assert f"{total:,} (100.0%)  PROGRAM TOTALS" in table and "wordcount.c:" in table


def test_launched_pid_and_status_are_kept(modes):
    done = valgrind("-q", "--tool=callgrind", modes, "pid", 9, status=9)
    assert done.stderr == "" and files() == [f"callgrind.out.{done.stdout.strip()}"]


def test_version_and_help():
    assert re.fullmatch(r"valgrind-3\.\d+\.\d+\n", valgrind("--version").stdout)
    assert "--toggle-collect=FUNCTION" in valgrind("--tool=callgrind", "--help").stdout


@pytest.mark.parametrize(
    "options, words",
    [
        ([], "not for memcheck"),
        (["--tool=massif"], "valgrind.org"),
        (["--tool=callgrind", "--pop-on-jump=yes"], "does not support --pop-on-jump"),
        (["--tool=cachegrind", "--simulate-wb=yes"], "not an option of cachegrind"),
        (["--tool=callgrind", "--cacheuse=yes", "--D1=1024,2,32"], "lines of one size"),
        (["--tool=callgrind", "--fn-group1=f"], "--fn-group"),
        (["--tool=callgrind", "--wrong=1"], "unknown option --wrong"),
        (["--tool=callgrind", "--cache-sim=maybe"], "yes or no"),
        (["--tool=callgrind", "--log-file"], "--log-file=FILE"),
        (["--tool=callgrind", "--separate-recs=0"], "from 1 to"),
        (["--tool=callgrind", "--LL=100,3,7"], "not a cache"),
        (["--tool=callgrind", "--callgrind-out-file=%q{UNSET_NAME}"], "UNSET_NAME"),
        (["--tool=callgrind", "--callgrind-out-file=a%"], "must be followed"),
        (["--tool=callgrind", "--callgrind-out-file=no/out"], "cannot write no/out"),
        (["--tool=callgrind", "--log-file=no/log"], "cannot write no/log"),
        (["--tool=callgrind", "--log-fd=77"], "not open"),
        (["--tool=cachegrind", "--toggle-collect=f"], "not an option of cachegrind"),
    ],
)
def test_refusal_names_the_cause_before_the_run(modes, options, words):
    done = valgrind(*options, modes, "pid", status=1, env={"PATH": str(LINKS)})
    assert words in done.stderr and done.stdout == "" and files() == []


def test_missing_program_is_127(modes):
    valgrind("--tool=callgrind", "./absent", status=127)


def test_options_that_cannot_matter_are_accepted(modes):
    harmless = "--fair-sched=try --smc-check=all --dump-bb=no --vgdb=no --memcheck:leak-check=full"
    assert callgrind(*harmless.split(), "--", modes, "paths", 1).self_cost["leaf"] == 8


def test_later_sources_of_options_win(modes, monkeypatch):
    Path("home").mkdir()
    Path("home/.valgrindrc").write_text("# mine\r\n--callgrind:callgrind-out-file=a -q\r\n")
    valgrind("--tool=callgrind", modes)
    monkeypatch.setenv("VALGRIND_OPTS", "--callgrind-out-file=b --cpu=native")
    valgrind("--tool=callgrind", modes)
    Path(".valgrindrc").write_text("--callgrind-out-file=c\n--repeatable")
    assert valgrind("--tool=callgrind", modes).stderr == ""
    assert "not real" in valgrind("--tool=callgrind", "-v", modes).stderr
    valgrind("--tool=callgrind", "--callgrind-out-file=d", modes)
    assert files("?") == ["a", "b", "c", "d"]
    Path(".valgrindrc").chmod(0o666)
    assert ".valgrindrc is not read" in valgrind("--tool=callgrind", modes).stderr


@pytest.mark.parametrize("quoted", ["--toggle-collect='leaf'", '"--toggle-collect=leaf"'])
def test_quotes_are_taken_off_standing_options(modes, monkeypatch, quoted):
    monkeypatch.setenv("VALGRIND_OPTS", f"{quoted} --log-file=\"it's a \"log")
    assert +callgrind(modes, "paths", 1).self_cost == {"leaf": 8}
    assert "warning" not in Path("it's a log").read_text()
    Path(".valgrindrc").write_text("--callgrind-out-file='a b\n")
    assert "not closed" in valgrind("--tool=callgrind", modes, "pid").stderr


def test_standing_options_can_be_passed_over(modes, monkeypatch):
    monkeypatch.setenv("VALGRIND_OPTS", "--wrong")
    Path(".valgrindrc").write_text("--tool=massif")
    assert callgrind("--command-line-only=yes", modes, "paths", 1).self_cost["leaf"] == 8
    valgrind("--tool=callgrind", "--command-line-only=no", modes, status=1)


@pytest.mark.parametrize("option", ["toggle-collect", "dump-after", "zero-before", "fn-skip"])
def test_pattern_that_matches_nothing_is_named_once(modes, option):
    patterns = f"--{option}=lief", f"--{option}=leaf", "--trace-children=yes"
    log = valgrind("-q", "--tool=callgrind", *patterns, "sh", "-c", f"{modes} pid; :").stderr
    assert re.findall(r"No function matches (\S+);", log) == [f"--{option}=lief"]


def test_option_for_valgrinds_own_reports_is_said_to_do_nothing(modes):
    log = valgrind("-q", "--tool=callgrind", "--track-fds=yes", "--stats=no", modes, "pid").stderr
    assert re.findall(r"(\S+) has no effect", log) == ["--track-fds"]


def test_main_stack_can_be_larger(modes):
    command = LINKS / "valgrind", "--tool=callgrind", "--main-stacksize=4194304", "sh", "-c"
    done = run("sh", "-c", 'ulimit -Ss 1024; exec "$@"', "sh", *command, "ulimit -s")
    assert done.stdout == "4096\n"


@pytest.mark.parametrize("options", [[], ["--tool=massif", "--heap=yes"]])
def test_other_tool_goes_to_the_next_valgrind(modes, options):
    scripts = {"ours": f'exec {LINKS}/valgrind "$@"', "theirs": 'printf "%s," "$@"; exit 7'}
    for folder, text in scripts.items():
        Path(folder).mkdir()
        Path(folder, "valgrind").write_text(f"#!/bin/sh\n{text}\n")
        Path(folder, "valgrind").chmod(0o755)
    done = valgrind(*options, "a b", status=7, env={"PATH": f"{LINKS}:ours:theirs"})
    assert done.stdout.split(",") == [*options, "a b", ""]
    assert "later on PATH" in valgrind(*options, "a b", status=1, env={"PATH": "ours"}).stderr


def test_names_of_files_are_expanded(modes):
    name = "--callgrind-out-file=%q{JOB}.%n.%%.%p"
    pid = valgrind("--tool=callgrind", name, modes, "pid", env={"JOB": "x"}).stdout.strip()
    assert files() == [f"x.1.%.{pid}"]


def test_forked_child_has_its_own_file_and_log(modes):
    names = ["--callgrind-out-file=out.%n", "--log-file=log.%n"]
    valgrind("--tool=callgrind", *names, modes, "forks", 2)
    assert [Dump(Path(name)).calls["work", "leaf"] for name in files("out.*")] == [1000, 7, 7]
    for name in ("log.1", "log.2", "log.3"):
        assert re.search("Command: .*Parent PID: .*I   refs", Path(name).read_text(), re.DOTALL)
    log = valgrind("--tool=callgrind", "--child-silent-after-fork=yes", modes, "forks", 2).stderr
    assert log.count("I   refs") == 1


def test_calls_open_at_a_fork_have_a_count(modes):
    valgrind("--tool=callgrind", "--callgrind-out-file=out.%n", modes, "forks", 1)
    child = Dump(Path("out.2"))
    assert child.calls["(below main)", "main"] == 1
    assert "calls=0" not in child.text


@pytest.mark.parametrize(
    "options, calls",
    [
        ([], 0),
        (["--trace-children=yes"], 44),
        (["--trace-children=yes", "--trace-children-skip=a,*/modes"], 0),
        (["--trace-children=yes", "--trace-children-skip-by-arg=10"], 4),
    ],
)
def test_exec_is_followed_as_asked(modes, options, calls):
    script = f"{modes} paths 1; exec {modes} paths 10"
    valgrind("--tool=callgrind", *options, "sh", "-c", script)
    assert sum(Dump(path).calls["work", "leaf"] for path in Path().iterdir()) == calls


def test_profile_is_written_before_an_exec_that_is_not_followed(modes, tmp_path_factory):
    program = build(tmp_path_factory, TESTS / "cases/abrupt-exit/prog.c", "-O2")
    assert callgrind(program, "exec").calls["main", "serve"] == 1000


def test_log_goes_where_it_is_sent(modes):
    done = valgrind("--tool=callgrind", "--log-fd=1", "--time-stamp=yes", modes)
    assert done.stderr == "" and re.match(r"==00:00:00:\d\d\.\d{3} \d+== Callgrind", done.stdout)
    with socket.create_server(("127.0.0.1", 0)) as server:
        valgrind("--tool=callgrind", f"--log-socket=127.0.0.1:{server.getsockname()[1]}", modes)
        with server.accept()[0] as connection, connection.makefile() as log:
            assert "I   refs:" in log.read()


def test_profile_can_go_to_standard_output(modes):
    done = valgrind("--tool=callgrind", "--callgrind-out-file=/dev/stdout", modes)
    assert done.stdout.startswith("# callgrind format\n") and "\ntotals: " in done.stdout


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
    program = build(tmp_path_factory, PROGRAMS / "names.cc", "-O0")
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


def test_gungraun_command_line(modes, tmp_path_factory):
    require("setarch")
    program = build(tmp_path_factory, PROGRAMS / "names.cc", "-O0")
    options = """--cache-sim=yes --compress-strings=no --compress-pos=no --dump-line=yes
        --dump-instr=no --combine-dumps=no --separate-threads=yes --trace-children=yes
        --fair-sched=try --error-exitcode=0 --log-file=bench.log.#%p
        --callgrind-out-file=bench.out.#%p --toggle-collect=*::__iai_callgrind_wrapper_mod::*"""
    command = [LINKS / "valgrind", "--tool=callgrind", *CACHES, *options.split(), program]
    assert run("setarch", CPU, "-R", *command, env={}).stderr == ""
    pid = files("*.log*")[0].split("#")[1]
    assert files() == [f"bench.log.#{pid}", f"bench.out.#{pid}", f"bench.out.#{pid}-01"]
    assert f"=={pid}== Command: {program}\n" in Path(files()[0]).read_text()
    dump = Dump(Path(files()[2]))
    assert "callgrind format" in dump.text.splitlines()[0]
    assert [dump.header(key) for key in ("version", "pid", "cmd")] == [["1"], [pid], [str(program)]]
    assert dump.header("events") == ["Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw"]
    assert int(dump.header("totals")[0].split()[0]) == sum(dump.self_cost.values()) < 100
    assert dump.calls["call_leaf(int)", "leaf"] == 1
    assert not re.search(r"^[-+*]|=\(\d", dump.text, re.MULTILINE)


def test_rustc_perf_command_lines(modes):
    assert "no program" in valgrind(status=1).stderr
    flags = ["--cache-sim=no", "--branch-sim=no"]
    for name, count in (("A", 1000), ("B", 3000)):
        valgrind("--tool=cachegrind", *flags, f"--cachegrind-out-file={name}", modes, "spin", count)
    assert Dump(Path("A")).header("events") == ["Ir"] and "fn=spin\n" in Path("A").read_text()
    assert "spin" in run(LINKS / "cg_annotate", "--auto=yes", "--show-percs=yes", "A").stdout
    renames = [r"--mod-filename=s/\/rustc\/[^\/]*\///", "--mod-funcname=s/[.]llvm[.].*//"]
    Path("diff").write_text(run(LINKS / "cg_diff", *renames, "A", "B").stdout)
    assert re.search(r"4,000 .*spin", run(LINKS / "cg_annotate", "--show-percs=no", "diff").stdout)
    valgrind("--tool=callgrind", *flags, "--callgrind-out-file=clgout", modes, "spin", 90000)
    table = run(LINKS / "callgrind_annotate", "--auto=yes", "clgout").stdout
    assert re.search(r"180,001 .*spin", table)


def test_sqlite_command_lines(modes):
    log = valgrind("--tool=cachegrind", modes, "paths", 100000).stderr
    [name] = files("cachegrind.out.*")
    total = int(Dump(Path(name)).header("summary")[0])
    assert re.search(rf"I\s+refs:\s+{total:,}\n", log) and "Collected" not in log
    options = ["--show=Ir", "--auto=yes", "--context=40"]
    text = run(LINKS / "cg_annotate", *options, name, env={"ARCPROF_CG_LAYOUT": "old"}).stdout
    assert f"-- Auto-annotated source: {PROGRAMS}/modes.c" in text
    assert re.search(r"^ *400,000 .* leaf\(\);", text, re.MULTILINE)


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
    done = subprocess.run(["/usr/bin/callgrind_annotate", "out"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_debug_files_are_found_in_the_extra_folder(modes):
    require("objcopy", "readelf")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", modes).stdout)[1]
    folder = Path("debug/.build-id", build_id[:2])
    folder.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", modes, folder / f"{build_id[2:]}.debug")
    run("objcopy", "--strip-all", modes, "bare")
    assert "work" not in callgrind("./bare", "paths", 1).self_cost
    assert "work" in callgrind("--extra-debuginfo-path=debug", "./bare", "paths", 1).self_cost
