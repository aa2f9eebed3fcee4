"""Large programs that nobody here wrote give their native result and a sane profile."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import pytest
from commands import arcprof, run
from compiling import compile_program
from needs import needs_engine, require
from paths import ARCPROF, ROOT, TESTS
from permissions import folder_for_anyone
from readers.report import Report
from waiting import wait_until

pytestmark = [needs_engine, pytest.mark.programs, pytest.mark.usefixtures("in_empty_folder")]

SOURCES = TESTS / "programs/engine"
LONGEST_RUN = 3000  # seconds


def sane(path, *objects):
    """The profile adds up, and these objects have costs in it."""
    report = Report(path)
    rows = [row for row in report.json["functions"] if not row["inlined"]]
    total = report.totals["Ir"]
    assert sum(row["self"]["Ir"] for row in report.json["functions"]) == total
    assert [row for row in rows if not row["self"]["Ir"] <= row["inclusive"]["Ir"] <= total] == []
    for name in objects:
        assert any(name in (row["object"] or "") and row["self"]["Ir"] for row in rows), name
    assert "profiler" not in report.warnings
    return report


def as_natively(*command, objects):
    require(str(command[0]))
    native = run(*command, timeout=LONGEST_RUN)
    assert native.stdout
    assert arcprof("run", "-o", "out.arc", *command, timeout=LONGEST_RUN).stdout == native.stdout
    return sane("out.arc", *objects)


def test_bash_pipeline():
    script = """
        trap 'echo caught' USR1; kill -USR1 $$
        seq 50000 | sort -R | sort -n | gzip | gunzip | awk '{ s += $1 } END { print s }'
        yes | head -2; diff <(echo a) <(echo b); timeout 0.5 sleep 60; echo "$? $(echo inner)"
    """
    as_natively("bash", "-c", script, objects=["bash", "sort", "gzip", "awk"])


def test_git():
    require("git")
    script = f"""
        set -e; cd "$(mktemp -d -p .)"; git init -q .; cp -r {ROOT}/src .
        export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z
        git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm first
        git gc -q; git clone -q --no-local . copy; git -C copy fsck; git grep -c malloc
        git -C copy log --stat
    """
    as_natively("sh", "-c", script, objects=["git", "libz"])


def test_make_builds_arcprof():
    require("cmake", "make")
    run("cmake", "-G", "Unix Makefiles", "-S", ROOT, "-B", "built", timeout=LONGEST_RUN)
    arcprof("run", "make", "-C", "built", "-j2", timeout=LONGEST_RUN)
    sane("profile.arc", "cc1", "make", "ld")
    run("built/arcprof", "run", "-o", "inner.arc", "true")
    sane("inner.arc", "libc")


def test_rustc():
    require("rustc")
    script = f"rustc -O {SOURCES}/mixed.rs -o mixed && ./mixed && cksum mixed"
    as_natively("sh", "-c", script, objects=["rustc_driver", "mixed"])


def test_node():
    as_natively("node", SOURCES / "busy.js", objects=["node"])


def test_java():
    require("javac")
    run("javac", "-d", ".", SOURCES / "Busy.java", timeout=LONGEST_RUN)
    as_natively("java", "-Xmx256m", "Busy", objects=["libjvm"])


def test_go(tmp_path):
    require("go")
    run("go", "build", "-o", "busy", SOURCES / "busy.go", timeout=LONGEST_RUN)
    report = as_natively(tmp_path / "busy", objects=["busy"])
    assert report.arcs["main.main.func1", "main.grow"]["calls"] == 400


def test_perl():
    script = """
        my %seen; $seen{$_ * 7919 % 1009}++ for 1 .. 200000; print scalar(keys %seen), "\\n";
        $SIG{ALRM} = sub { die "late\\n" }; eval { alarm 1; 1 while 1 }; print $@, `echo child`;
    """
    as_natively("perl", "-e", script, objects=["perl"])


def test_boost_fibers(tmp_path):
    if not Path("/usr/include/boost/context/fiber.hpp").exists():
        pytest.skip("needs Boost.Context")
    program = compile_program(SOURCES / "fibers.cc", tmp_path / "fibers", "-O2", "-lboost_context")
    report = as_natively(program, objects=["boost_context"])
    assert report.arcs["generate", "produce"]["calls"] == 100000
    assert report.arcs["main", "consume"]["calls"] == 100000
    assert report.calls("generate") == 50


@pytest.mark.parametrize("name", ["signal", "threading", "subprocess", "os", "mmap"])
def test_cpython_suite(name):
    python = "/usr/bin/python3"
    if run(python, "-c", f"import test.test_{name}", status=None).returncode:
        pytest.skip("needs CPython's test suite")

    def failures(*launcher):
        command = [*launcher, python, "-m", "test", "-v", f"test_{name}"]
        done = run(*command, status=None, timeout=LONGEST_RUN)
        Path(f"{len(launcher)}.log").write_text(done.stdout + done.stderr)
        assert "\nRan " in done.stdout
        return {line for line in done.stdout.splitlines() if line.startswith(("FAIL:", "ERROR:"))}

    failed = failures(ARCPROF, "run")
    assert not failed or failed <= failures()
    sane("profile.arc", "python3")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(command, is_up, **options):
    """Runs a server, and ends it as its service manager would."""
    with subprocess.Popen([str(word) for word in command], **options) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_up(), 600)
            yield
        finally:
            server.terminate()
        assert server.wait(LONGEST_RUN) == 0


def test_redis():
    require("redis-server", "redis-benchmark")
    port = free_port()

    def ask(*words):
        return run("redis-cli", "-h", "127.0.0.1", "-p", port, *words, status=None).stdout.strip()

    command = [ARCPROF, "run", "redis-server", "--bind", "127.0.0.1", "--port", port]
    with serving(command, lambda: ask("ping") == "PONG"):
        run("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-n", 20000, "-t", "incr,set,lpush",
            timeout=LONGEST_RUN)
        assert ask("get", "counter:__rand_int__") == "20000"
        assert ask("bgsave") == "Background saving started"
        wait_until(Path("dump.rdb").exists, 600)
    assert sane("profile.arc", "redis").calls("incrCommand") == 20000


def test_postgresql():
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not tools or not (tools / "postgres").exists():
        pytest.skip("needs PostgreSQL")
    port = free_port()
    client = ["-h", "127.0.0.1", "-p", port, "-U", "tester"]
    with folder_for_anyone() as folder:
        who = {"cwd": folder, "env": {}, **({"user": "nobody"} if os.geteuid() == 0 else {})}
        run(tools / "initdb", "-N", "-U", "tester", "data", timeout=LONGEST_RUN, **who)
        command = ["./arcprof", "run", tools / "postgres", "-D", "data", "-F", "-k", folder]

        def is_up():
            return run(tools / "pg_isready", *client, status=None).returncode == 0

        with serving(command + client[:4], is_up, **who):
            run(tools / "pgbench", *client, "-i", "postgres", timeout=LONGEST_RUN)
            done = run(tools / "pgbench", *client, "-c4", "-t250", "postgres", timeout=LONGEST_RUN)
            assert "processed: 1000/1000" in done.stdout
        assert sane(Path(folder, "profile.arc"), "postgres").calls("ExecutorStart") > 5000
