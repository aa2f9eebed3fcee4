"""The Valgrind drop-in's command line, standing options, processes and log."""

import re
import socket
from pathlib import Path

import pytest
from commands import run
from compiling import build
from needs import needs_engine
from paths import LINKS, TESTS
from readers.callgrind import Dump
from valgrind_drop_in import callgrind, files, valgrind

pytestmark = [needs_engine, pytest.mark.sanitized]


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
    self_cost = callgrind(modes, "paths", 1).self_cost
    assert {name: cost for name, cost in self_cost.items() if cost} == {"leaf": 8}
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
