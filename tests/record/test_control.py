"""Live control, through arcprof control and the callgrind_control drop-in."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest
from commands import arcprof, run
from machine import EMULATED
from needs import needs_engine
from paths import ARCPROF, LINKS
from permissions import require_namespaces
from readers.callgrind import Dump
from readers.report import Report
from waiting import started, wait_until

pytestmark = [needs_engine, pytest.mark.sanitized]

CALLGRIND = [LINKS / "valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=out"]


def control(*arguments, **options):
    return arcprof("control", *arguments, **options).stdout


def callgrind_control(*arguments, **options):
    return run(LINKS / "callgrind_control", *arguments, **options).stdout


def order(server, count):
    """Have the `serve` scene call leaf() so often."""
    server.stdin.write(f"{count}\n")
    server.stdin.flush()
    assert server.stdout.readline() == "ready\n"


def target(server):
    """The words that choose this run. An emulated machine has other pids, but no other run."""
    return [] if EMULATED else [server.pid]


def finish(server):
    server.communicate("", timeout=60)
    assert server.returncode == 0


def test_blocked_program_is_listed_with_its_counts_and_stack(modes):
    with started(ARCPROF, "run", modes, "serve") as server:
        assert re.search(rf"^{server.pid} +on +{modes} serve$", control(), re.MULTILINE)
        assert re.search(rf" 1 +{server.pid} +[\d,]+ +modes", control("status", server.pid))
        stack = control("stack", server.pid)
        assert re.search(r"fgets\n.* serve\n.* main\n", stack)
        finish(server)
    assert not re.search(rf"^{server.pid} ", control(), re.MULTILINE)
    assert Report().arcs["main", "serve"]["calls"] == 1


def test_zero_and_dump_cut_out_an_interval(modes):
    with started(ARCPROF, "run", modes, "serve") as server:
        order(server, 1000)
        control("zero", *target(server))
        order(server, 30)
        assert "wrote profile.arc.1" in control("dump", "--label", "thirty", *target(server))
        assert Report("profile.arc.1").calls("leaf") == 30
        assert "wall time" in arcprof("report", "profile.arc.1").stdout
        order(server, 4)
        finish(server)
    assert (Report().calls("leaf"), Report("--part", 2).calls("leaf")) == (34, 4)


def test_counting_is_switched_while_the_program_is_blocked(modes):
    with started(ARCPROF, "run", "--start=off", modes, "serve") as server:
        for action, count in (("off", 1000), ("on", 30), ("off", 1000), ("on", 4)):
            control(action, *target(server))
            order(server, count)
        finish(server)
    assert Report().calls("leaf") == 34


def test_dumps_of_a_busy_program_add_up(modes):
    with started(*CALLGRIND, "--instr-atstart=no", modes, "busy") as process:
        callgrind_control("-i", "on", process.pid)
        wait_until(lambda: "paths" in callgrind_control("-b", process.pid))
        for _ in range(5):
            callgrind_control("-d", process.pid)
        assert callgrind_control("-k", process.pid).endswith("  OK.\n")
        process.communicate(timeout=60)
    dumps = [Dump(path) for path in Path().glob("out*")]
    assert len(dumps) == 6 and process.returncode == -9
    calls = sum(dump.calls["work", "leaf"] for dump in dumps)
    assert calls > 0 and abs(sum(dump.self_cost["leaf"] for dump in dumps) - 2 * calls) <= 2


def test_callgrind_control_has_callgrinds_layout(modes):
    with started(*CALLGRIND, "--branch-sim=yes", modes, "serve") as server:
        title = f"PID {server.pid}: {modes} serve\n"
        assert title in callgrind_control()
        statistics = callgrind_control("-s", server.pid)
        assert "threads: 1, thread IDs: 1\n  Events collected: Ir Bc Bcm Bi Bim\n" in statistics
        frames = callgrind_control("-b", server.pid)
        assert re.search(r"\[ \d\]  serve \(1 x\)\n +\[ \d\]  main", frames)
        totals = callgrind_control("-e", "Ir,Bc", server.pid)
        assert re.search(r"Totals: *Ir +Bc \n   Th 1 +[\d,]+ +[\d,]+ \n", totals)
        assert callgrind_control("-z", server.pid) == title + "  OK.\n"
        order(server, 5)
        callgrind_control("--dump=five", server.pid)
        dump = Dump(Path("out.1"))
        assert (dump.self_cost["leaf"], dump.header("desc: Trigger")) == (10, ["dump five"])
        callgrind_control("--instr=off", server.pid)
        assert "switched off" in callgrind_control("-e", server.pid)


def test_action_without_a_target_is_refused_among_several_runs(modes):
    with started(ARCPROF, "run", modes, "serve") as first, started(*CALLGRIND, modes, "serve"):
        assert "--all" in arcprof("control", "zero", status=2).stderr
        assert f"PID {first.pid}:" not in callgrind_control()


def test_mistakes_are_named():
    assert "not an action" in arcprof("control", "pause", status=2).stderr
    assert "'no-such'" in arcprof("control", "dump", "no-such", status=2).stderr
    assert "on or off" in run(LINKS / "callgrind_control", "-i", "up", status=1).stderr


def sockets():
    """The abstract sockets on which recorders listen."""
    return set(re.findall(r"@(arcprof/\S+)", Path("/proc/net/unix").read_text()))


def ask(name, request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("\0" + name)
        try:
            connection.sendall(request.encode())
            connection.shutdown(socket.SHUT_WR)
            return connection.recv(4096).decode()
        except OSError:
            return ""


def own_socket():
    """The socket of the recorder that was started in this test's folder."""
    for name in sockets():
        folder = Path(f"/proc/{name.rsplit('/', 1)[1].split('-')[0]}/cwd")
        if folder.exists() and folder.resolve() == Path.cwd():
            return name
    return None


def test_garbage_is_ignored_and_nothing_is_left_behind(modes):
    with started(ARCPROF, "run", modes, "serve") as server:
        name = own_socket()
        assert [ask(name, text) for text in ("", "dump", "\n", "fly\t\n")] == [""] * 4
        assert ask(name, "list\t\n").startswith(f"process\t{server.pid}\t")
        finish(server)
    assert name not in sockets() and os.listdir() == ["profile.arc"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as a second user")
def test_other_user_gets_no_answer(modes):
    with started(ARCPROF, "run", modes, "serve"):
        name = own_socket()
        if (child := os.fork()) == 0:
            status = 2
            try:
                os.setuid(65534)
                status = int(ask(name, "list\t\n") != "")
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0


def test_stopped_recorder_holds_nobody_up(modes):
    require_namespaces()  # the sockets are then out of sight of other tests
    with started("unshare", "--net", ARCPROF, "run", "-o", "a.arc", modes, "serve") as stopped:
        beside = "nsenter", "--net", "--target", stopped.pid, ARCPROF
        sockets = Path(f"/proc/{stopped.pid}/net/unix").read_text()
        recorder = int(re.search(r"@arcprof/\d+/run/(\d+)-", sockets)[1])
        with started(*beside, "run", "-o", "b.arc", modes, "serve") as other:
            os.kill(recorder, signal.SIGSTOP)
            try:
                wait_until(lambda: ") T " in Path(f"/proc/{recorder}/stat").read_text())
                assert "modes" in run(*beside, "control", "status", other.pid, timeout=20).stdout
                done = run(*beside, "control", "kill", stopped.pid, status=2, timeout=20)
                assert f"kill -CONT {recorder}" in done.stderr
                done = run(*beside, "control", status=2, timeout=20)
                assert "is stopped" in done.stderr and f"{other.pid} " in done.stdout
            finally:
                os.kill(recorder, signal.SIGCONT)
            finish(other)
        order(stopped, 3)  # the request to kill it did not wait for it
        finish(stopped)
