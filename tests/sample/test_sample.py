"""arcprof sample. Programs spin for set amounts of CPU time, so shares hold on a busy machine."""

import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from commands import arcprof, report_json, run, unwrapped
from compiling import compile_program
from machine import EMULATED, ON_MACHINE
from paths import ARCPROF, TESTS
from permissions import allowed_method, allowed_to_attach
from recording import folded_stacks
from waiting import until_it_has_run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PROGRAMS = TESTS / "programs" / "sample"
CASES = TESTS / "cases"
MS = 1_000_000


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    output = tmp_path_factory.mktemp("sample") / "shapes"
    return compile_program(PROGRAMS / "shapes.c", output, "-O2", "-g", "-pthread")


@pytest.fixture(params=["perf", "ptrace", "timer"])
def method(request):
    return allowed_method(request.param)


@pytest.fixture
def perf():
    return allowed_method("perf")


def stacks():
    """Milliseconds by stack, in profile.arc."""
    return {stack: cost / MS for stack, cost in folded_stacks().items()}


def time_under(frames):
    """Milliseconds in the stacks that have these frames, such as "main;work", in a row."""
    return sum(cost for stack, cost in stacks().items() if f";{frames};" in f";{stack};")


def sample(method, *command, **options):
    return arcprof("sample", "--method", method, *command, **options)


def test_only_the_true_stacks_appear(perf, tmp_path):
    program = compile_program(CASES / "unequal-calls" / "prog.c", tmp_path / "prog", "-O2", "-g")
    sample(perf, "--rate", "5000", program)
    loops = Counter()
    for stack, cost in stacks().items():
        stack = stack.split(";[kernel]")[0]
        if stack.endswith(("lookup", "rebuild")) and ";main;" in stack:
            loops[stack[stack.index(";main;") + 1:]] += cost
    assert set(loops) == {"main;nightly;dispatch;rebuild", "main;interactive;dispatch;lookup"}
    assert loops["main;nightly;dispatch;rebuild"] > 0.9 * sum(loops.values())


def test_time_in_a_library(perf, tmp_path):
    case = CASES / "time-outside-executable"
    compile_program(case / "lib.c", tmp_path / "libwork.so", "-O2", "-g", "-fPIC", "-shared")
    flags = "-O2", "-g", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN"
    sample(perf, compile_program(case / "prog.c", tmp_path / "prog", *flags))
    assert 0.82 < time_under("main;lib_entry;churn") / sum(stacks().values()) < 0.96


def test_threads_and_children(method, shapes):
    sample(method, "sh", "-c", f"{shapes} family; exit")
    least = 0.9 if method == "perf" else 0.1  # the others need the threads to be on a core
    for frames, ms in ("family;spin", 120), ("family;in_child;spin", 60), ("in_thread;spin", 60):
        assert least * ms <= time_under(frames) <= (3 if EMULATED else 1.4) * ms
    facts = report_json()["facts"]
    assert facts["sampler"] == method and int(facts["cut_stacks"]) <= 2
    if EMULATED:  # its cores share a clock, its shell is static, and its C library has no names
        return
    assert int(facts["threads"]) == 4 and 240 * MS <= int(facts["cpu_ns"]) < 400 * MS
    assert time_under("_start") + time_under("start_thread") > 0.95 * sum(stacks().values())


def test_stack_through_a_signal_handler_with_inlined_frame(method, shapes):
    sample(method, shapes, "in_handler")
    hottest = max(stacks().items(), key=lambda item: item[1])[0]
    assert ";main;in_handler;" in hottest and ";handler;spin" in hottest
    assert time_under("handler;spin;turns") > 0


def test_recursion_counts_once(perf, shapes):
    sample(perf, shapes, "recursion")
    assert time_under("recursion;" + "descend;" * 21 + "spin") > 40
    report = report_json()
    (descend,) = (f for f in report["functions"] if f["name"] == "descend")
    assert 40 * MS < descend["inclusive"]["cpu_ns"] <= report["totals"]["cpu_ns"]


def test_coroutine_has_a_root_of_its_own(perf, shapes):
    sample(perf, shapes, "coroutine")
    assert time_under("recursion;descend") > 40 and time_under("[cut stack]") <= 2


def test_cut_stacks_are_told(method, shapes):
    done = sample(method, shapes, "too_deep")
    assert "do not reach the start of their thread" in unwrapped(done.stderr)
    assert time_under("[cut stack];descend") >= time_under("spin") > 0


def test_lost_samples_are_told(perf, shapes):
    script = f"kill -STOP $PPID; {shapes} family; kill -CONT $PPID; {shapes} recursion"
    sample(perf, "--rate", "5000", "sh", "-c", script)
    report = report_json()
    assert int(report["facts"]["lost_samples"]) > 500
    assert any("samples were lost" in warning for warning in report["warnings"])


def test_generated_code_is_named(method, shapes):
    run(*ON_MACHINE, "rm", sample(method, shapes, "generated").stdout.strip())
    assert time_under("main;generated;jitted loop") > 0


def test_system_calls_are_not_disturbed(method, shapes):
    assert sample(method, "--rate", "5000", shapes, "syscalls").stdout == "0 ended early\n"


def test_only_a_signal_with_a_handler_ends_a_wait(shapes):
    done = sample(allowed_method("ptrace"), "--rate", "5000", shapes, "signals")
    assert done.stdout == "0 ended wrongly\n"


@pytest.mark.machine("")  # not an emulated machine, which descriptors do not reach
def test_static_program_that_is_deleted_and_has_no_names(perf, tmp_path):
    flags = "-O2", "-static", "-s", "-pthread"
    compile_program(PROGRAMS / "shapes.c", tmp_path / "gone", *flags)
    with open("gone") as file:
        os.unlink("gone")
        sample(perf, f"/proc/self/fd/{file.fileno()}", "family", pass_fds=[file.fileno()])
    report = report_json()
    assert report["functions"][0]["name"].startswith("gone+0x")
    assert int(report["facts"]["cut_stacks"]) <= 2
    assert sum("to get names" in warning for warning in report["warnings"]) == 1


@pytest.mark.parametrize("how", ["fork", "exec"])
def test_debugger_sees_only_its_childs_signals(method, how, tmp_path):
    debugger = compile_program(PROGRAMS / "debugger.c", tmp_path / "debugger", "-O1")
    assert sample(method, debugger, how).stdout == run(debugger, how).stdout == "0 other stops\n"
    told = any("that the program traces" in warning for warning in report_json()["warnings"])
    if method == "perf":
        assert time_under("debuggee") > 20 and not told
    else:
        assert told


def test_static_program_is_told_to_be_beyond_the_timer(tmp_path):
    program = compile_program(PROGRAMS / "shapes.c", tmp_path / "static", "-O2", "-static")
    said = sample("timer", program, "recursion").stderr
    assert "as a static one cannot" in unwrapped(said)


@pytest.mark.parametrize("forbidden, used", [
    ("perf_event_open", "ptrace"), ("perf_event_open,ptrace", "timer"),
])
def test_fallback_in_a_container(forbidden, used, shapes, tmp_path):
    allowed_method(used)
    container = compile_program(TESTS / "programs/process/refuse.c", tmp_path / "refuse")
    run(container, forbidden, ARCPROF, "sample", shapes, "recursion")
    assert time_under("main;recursion;descend") > 0
    warning = report_json()["warnings"][0]
    assert warning.startswith("perf_event_open is not available") and f" {used}" in warning


@pytest.mark.parametrize("how", ["perf", "ptrace"])
@pytest.mark.parametrize("until", ["interrupted", "timed", "ended"])
def test_running_process(how, until, shapes):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([shapes, "server"], **pipes) as server:
        server.stdout.readline()
        attach = "sample", "--method", allowed_to_attach(how), "--pid", server.pid
        ending = {"interrupted": "kill -INT $PPID; exec sleep 30", "timed": "true"}
        ending["ended"] = f"kill {server.pid}; exec sleep 30"
        script = f"{until_it_has_run(server.pid, 0.1)}; {ending[until]}"
        arcprof(*attach, "sh", "-c", script, timeout=20)
        assert time_under("start_thread;endless;spin") > 0
        assert report_json()["facts"]["command"] == f"{shapes} server"
        server.stdin.close()
        assert server.wait(10) == (-signal.SIGTERM if until == "ended" else 0)


def test_streams_and_status_are_the_programs(method):
    script = "cat; ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; echo e >&2; exit 3"
    native = run("sh", "-c", script, input="text\n", status=3)
    done = sample(method, "-q", "sh", "-c", script, input="text\n", status=3)
    assert (done.stdout, done.stderr) == (native.stdout, native.stderr)


def test_signals_reach_the_program_and_leave_a_profile(method):
    command = [ARCPROF, "sample", "--method", method, "sh", "-c", "echo; exec sleep 30"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as sampler:
        sampler.stdout.readline()
        sampler.terminate()
        assert sampler.wait(10) == -signal.SIGTERM
    assert report_json()["facts"]["exit"] == "signal 15"


def test_last_profile_is_kept_and_ranks_get_their_own():
    for word in "first", "second":
        assert "Saved as profile.arc" in arcprof("sample", "echo", word).stderr
    assert report_json("profile.arc.old")["facts"]["command"] == "echo first"
    assert arcprof("sample", "true", env={**os.environ, "PMI_RANK": "3"}).stderr == ""
    assert Path("profile.3.arc").exists()


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["no-such-program"], 127, "no such program on PATH"),
        (["./plain"], 126, "chmod +x"),
        (["./script"], 127, "interpreter or loader is missing"),
        (["-o", "missing/a.arc", "touch", "ran"], 125, "cannot write missing/a.arc"),
        (["--rate", "0", "touch", "ran"], 125, "from 1 to 10000"),
        (["--pid", "2147483647"], 125, "there is no process"),
        ([], 125, "needs a program"),
    ],
)
def test_own_failures(words, status, message):
    Path("plain").touch()
    Path("script").write_text("#!/no/such/shell\n")
    Path("script").chmod(0o755)
    assert message in arcprof("sample", *words, status=status).stderr
    assert sorted(os.listdir()) == ["plain", "script"]
