"""Valgrind's client requests and function wrapping. The answers are those of Valgrind 3.27.1."""

import re
from pathlib import Path

import pytest
from commands import arcprof, run
from compiling import build
from needs import needs_engine, require
from paths import LINKS, TESTS
from readers.callgrind import Dump
from readers.report import Report

pytestmark = [needs_engine, pytest.mark.sanitized]

PROGRAMS = TESTS / "programs/valgrind"


@pytest.fixture(autouse=True)
def checked(in_empty_folder, tmp_path, monkeypatch):
    """The engine that checks itself, and no standing options."""
    require("valgrind")  # for its headers
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ARCPROF_CHECKED", "1")


@pytest.fixture
def requests(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "requests.c", "-O1")


def valgrind(*arguments, tool="callgrind"):
    options = "-q", f"--tool={tool}", f"--{tool}-out-file=out"
    return run(LINKS / "valgrind", *options, *arguments)


def leaves(path="out"):
    """The calls of leaf(), which is one instruction."""
    return Dump(Path(path)).self_cost["leaf"]


def log_lines(done):
    """Without the pid in each line's prefix, and without addresses."""
    return [re.sub(r"^(..)\d+..|0x\w{6,}", r"\1", line) for line in done.stderr.splitlines()]


def test_monitor_commands_zero_and_dump(requests):
    done = valgrind(requests, "commands", "zero", "dump my window", " d")
    assert (done.stdout, done.stderr) == ("0\n0\n0\n", "")
    assert [leaves(path) for path in ("out.1", "out.2", "out")] == [10, 100, 1000]
    assert "Trigger: dump my window" in Path("out.1").read_text()


def test_monitor_commands_are_for_all_threads(requests):
    valgrind("--separate-threads=yes", requests, "commands", "status", "zero", "dump")
    assert sum(map(leaves, Path().glob("out.1-*"))) == 100


def test_monitor_commands_switch_instrumentation(requests):
    commands = "instrumentation", "instrumentation on", "i off"
    done = valgrind("--instr-atstart=no", requests, "commands", *commands)
    assert (leaves(), done.stderr) == (100, "instrumentation: off\n")


def test_monitor_commands_work_under_run(requests):
    arcprof("run", requests, "commands", "zero")
    assert Report().calls("leaf") == 10


@pytest.mark.parametrize(
    "tool, command",
    [("callgrind", "leak_check"), ("callgrind", "instrumentation o"), ("cachegrind", "zero")],
)
def test_unknown_monitor_command_fails_and_is_named(requests, tool, command):
    done = valgrind(requests, "commands", command, tool=tool)
    assert done.stdout == "1\n" and f"({command}) has no effect" in done.stderr


def test_printf_goes_to_the_log(requests):
    done = valgrind(requests, "print")
    lines = log_lines(done)
    assert done.stdout == "50\n"
    assert lines[:5] == [
        "** -1 4294967295 -5000000000 ff|   42|42   |00042|z%",
        "** a|       b|c       |0xABC 9223372036854775808 7",
        "** one line",
        "** two\tlines",
        "** here 1",
    ]
    assert [re.sub(r":\d+", "", line) for line in lines[5:]] == [
        "==    at : VALGRIND_PRINTF_BACKTRACE (valgrind.h)",
        "==    by : prints (requests.c)",
        "==    by : main (requests.c)",
    ]
    assert log_lines(valgrind("--num-callers=2", requests, "print")) == lines[:-1]


def test_printf_says_what_it_cut(requests):
    lines = log_lines(valgrind(requests, "excess"))
    assert lines[0].startswith("** " + "x" * 32000) and "cut short" in lines[1]
    assert "cannot be read" in lines[3] and lines[4] == "** 1 2.50    3"


@pytest.mark.parametrize("tool, cut, size", [("callgrind", "cal", 10), ("cachegrind", "cac", 11)])
def test_questions_are_answered(requests, tool, cut, size):
    assert valgrind(requests, "ask", tool=tool).stdout == f"1 {tool} {cut} {size} {size} 0 0\n"


@pytest.mark.parametrize("scene", ["ask", "print", "aside"])
def test_run_is_not_valgrind_to_the_program(requests, scene):
    done, native = arcprof("run", "-q", requests, scene), run(requests, scene)
    assert (done.stdout, done.stderr) == (native.stdout, "")


@pytest.mark.parametrize("options", [[], ["--cache-sim=yes"]])
@pytest.mark.parametrize("scene, output", [("aside", "1234 1 2.5\n"), ("nest", "1100\n")])
def test_non_simd_call_is_made_and_not_counted(requests, options, scene, output):
    assert valgrind(*options, requests, scene).stdout == output
    dump = Dump(Path("out"))
    assert dump.self_cost["leaf"] == 3 and dump.self_cost["sums"] == 0
    callers = [arc for arc in dump.calls if arc[1] == "calls_leaf"]
    assert [dump.calls[arc] for arc in callers] == [1]


def test_non_simd_call_may_fork_or_never_return(requests):
    done = valgrind(requests, "leave")
    assert done.stdout == "returned\nleft\n" and done.stderr.count("did not return") == 1


def test_request_without_effect_is_named_once(requests):
    done = valgrind("-v", requests, "vain")
    assert done.stdout == "77 ''\n"
    for words in "0x1fff", "cachegrind.h", "--dump-instr=yes", "MAP_IP_TO_SRCLOC", "another tool":
        assert done.stderr.count(words) == 1


def test_discarded_code_is_read_again(requests):
    assert valgrind(requests, "discard").stdout == "1 2\n"


@pytest.mark.parametrize(
    "toggles, is_noted",
    [(["shares_work"], True), (["shares_work", "calls_leaf"], False), (["calls_leaf"], False)],
)
def test_toggle_says_when_it_left_out_other_threads(requests, toggles, is_noted):
    log = valgrind(*(f"--toggle-collect={name}" for name in toggles), requests, "share").stderr
    assert ("1 other thread that ran beside it" in log) == is_noted == (leaves() == 0)


PLAIN, WRAPPED = "1 2 1 0 7 0 0\n", "101 102 101 300 107 100 100\n"


def with_wrappers(factory, *flags):
    return build(factory, PROGRAMS / "wrapped.c", "-O2", str(PROGRAMS / "wrappers.c"), *flags)


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_every_way_into_a_function_is_wrapped(tmp_path_factory, monkeypatch, binding):
    monkeypatch.setenv("ARCPROF_LAYOUT_AFTER", "10000")
    program = with_wrappers(tmp_path_factory, f"-Wl,-z,{binding}")
    assert valgrind(program).stdout == WRAPPED
    calls, wrapper = Dump(Path("out")).calls, "_vgw00000ZZ_NONE_addZuZa"
    assert (calls["jumps", wrapper], calls[wrapper, "add_one"]) == (20_000, 20_001)
    assert arcprof("run", program).stdout == PLAIN


def test_wrappers_last_while_their_library_is_loaded(tmp_path_factory):
    library = build(tmp_path_factory, PROGRAMS / "wrappers.c", "-shared", "-fPIC", "-O2")
    program = build(tmp_path_factory, PROGRAMS / "wrapped.c", "-O2")
    assert valgrind(program, library).stdout == PLAIN + WRAPPED + PLAIN


def test_wrappers_work_in_every_process_of_a_run(tmp_path_factory):
    program = with_wrappers(tmp_path_factory, "-Wl,-z,now")
    assert valgrind("--trace-children=yes", "sh", "-c", f"{program};" * 5).stdout == WRAPPED * 5


def test_signal_does_not_change_what_a_wrapper_calls(tmp_path_factory):
    assert valgrind(with_wrappers(tmp_path_factory, "-Wl,-z,now"), "timer").stdout == "0\n"


def test_wrapper_of_an_ifunc_is_said_to_do_nothing(tmp_path_factory):
    done = valgrind(with_wrappers(tmp_path_factory, "-DWRAP_IFUNC"))
    assert done.stdout == WRAPPED and "The wrapper of strlen has no effect" in done.stderr


def test_search_for_wrappers_passes_over_a_file_without_symbols(tmp_path_factory):
    wrappers = str(PROGRAMS / "wrappers.c")
    valgrind(build(tmp_path_factory, PROGRAMS / "damaged_elf.c", "-O2", wrappers))
    assert "damaged" in Path("out").read_text().replace("damaged_elf", "")
