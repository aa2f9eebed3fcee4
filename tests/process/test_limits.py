"""A refused system call or a limit changes no figure without a sentence that names it."""

import os
import shutil
from pathlib import Path

import pytest
from commands import run, unwrapped
from compiling import build
from needs import PROFILING_COMMANDS, needs_engine, require
from paths import ARCPROF, TESTS
from permissions import allowed_method, allowed_to_attach, require_namespaces
from readers.report import Report
from waiting import started, until_it_has_run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PROGRAMS = TESTS / "programs/process"


@pytest.fixture
def holds_many(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "holds_many.c", "-O1")


@pytest.fixture
def alpha(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "work.c", "-O1", "-DNAME=alpha")


@pytest.fixture
def refuse(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "refuse.c")


def after(script, *command, **options):
    """Runs the command from a shell that has first run the script."""
    return run("sh", "-c", f'{script} && exec "$@"', "sh", *command, **options)


def costliest():
    return Report().json["functions"][0]["name"]


def said(done):
    return unwrapped(done.stderr)


@pytest.mark.parametrize("command", PROFILING_COMMANDS)
def test_calls_that_a_recording_can_do_without(command, refuse, alpha):
    calls = "pidfd_open,fallocate,sendfile,socket,flock,sched_setattr,remap_file_pages"
    run(refuse, calls, ARCPROF, command, "sh", "-c", f"{alpha}; exit")
    assert costliest() == "alpha" and Report().json["facts"]["processes"] == "2"


@pytest.fixture
def old_kernel(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "linux_4_18.c")


@needs_engine
@pytest.mark.parametrize("options", [[], ["--time"], ["--data", "--branches"], ["--heap"]])
def test_linux_4_18_is_enough_to_count(options, old_kernel, tmp_path_factory):
    family = build(tmp_path_factory, PROGRAMS / "family.c", "-O1", "-pthread")

    def count(*launcher):
        done = run(*launcher, ARCPROF, "run", *options, family)
        report = Report("--all").json
        [row] = [row for row in report["functions"] if row["name"] == "work"]
        assert (row["calls"], report["facts"]["processes"]) == (4, "4")
        return row["self"]["Ir"], said(done).count("warning")

    assert count(old_kernel) == count()


@pytest.mark.parametrize("method", ["perf", "ptrace", "timer"])
def test_linux_4_18_is_enough_to_sample(method, old_kernel, alpha):
    allowed_method(method)
    run(old_kernel, ARCPROF, "sample", "--method", method, "sh", "-c", f"{alpha}; exit")
    assert costliest() == "alpha"


@pytest.mark.parametrize("command, calls, status, named", [
    pytest.param("run", "memfd_create", 125, "memfd_create", marks=needs_engine),
    ("sample", "signalfd4", 125, "signalfd"),
    ("sample", "perf_event_open,ptrace,timer_create", 0, "refused timer_create"),
])
def test_calls_that_it_needs_are_named(command, calls, status, named, refuse, alpha):
    assert named in said(run(refuse, calls, ARCPROF, command, alpha, status=status))


@pytest.mark.parametrize("command", PROFILING_COMMANDS)
def test_proc_of_an_outer_pid_namespace(command, alpha):
    require_namespaces()
    allowed_method("perf")
    inside = "unshare", "--pid", "--fork", ARCPROF
    run(*inside, command, "sh", "-c", f"{alpha}; exit")
    assert costliest() == "alpha"
    done = run(*inside, "sample", "--method", "ptrace", alpha, status=125)
    assert "another pid namespace" in done.stderr


def test_more_threads_than_descriptors(holds_many):
    allowed_method("perf")
    allowed_to_attach("ptrace")
    with started(holds_many, "threads", 100) as server:
        wait = "sh", "-c", until_it_has_run(server.pid, 0.2)
        attach = ARCPROF, "sample", "--pid", server.pid, *wait
        done = after("ulimit -n 64", *attach, status=None)
    assert "ulimit -n allows 64" in said(done)
    assert costliest() == "busy" and int(Report().json["facts"]["wall_ns"]) >= 1e8


@needs_engine
def test_more_processes_than_descriptors(holds_many):
    after("ulimit -n 32", ARCPROF, "run", holds_many, "processes", 60)
    assert Report().calls("busy") == 60 and not Report().warnings


@pytest.mark.parametrize("command", PROFILING_COMMANDS)
def test_more_libraries_than_descriptors(command, holds_many, tmp_path_factory):
    flags = "-O1", "-DNAME=alpha", "-shared", "-fPIC"
    library = build(tmp_path_factory, PROGRAMS / "work.c", *flags)
    for number in range(60):
        shutil.copy(library, f"{number}.so")
    after("ulimit -n 32", ARCPROF, command, holds_many, "libraries", 60)
    top = Report().json["functions"][0]
    assert top["name"] == "alpha" and top["file"].endswith("work.c")


@pytest.mark.parametrize("command", PROFILING_COMMANDS)
def test_too_few_descriptors_for_anything(command):
    assert "ulimit -n allows 8" in after("ulimit -n 8", ARCPROF, command, "true", status=125).stderr


@needs_engine
def test_no_addresses_left_for_a_thread(holds_many):
    done = run(ARCPROF, "run", holds_many, "addresses", 64, status=125)
    assert "has run out of addresses" in unwrapped(done.stderr)


def test_locked_memory_that_another_rank_has_taken(tmp_path, tmp_path_factory):
    require("setpriv")
    paranoia = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if os.geteuid() or not 0 <= paranoia <= 2:
        pytest.skip("needs root, to be a user whose locked memory is limited and otherwise unused")
    allowed_method("perf")
    shutil.copy(ARCPROF, "arcprof")
    shutil.copy(build(tmp_path_factory, TESTS / "programs/sample/shapes.c", "-O2"), "shapes")
    tmp_path.chmod(0o777)
    user = "setpriv", f"--reuid={2**30 + os.getpid()}", "--regid=65534", "--clear-groups"

    def second_rank(kilobytes, *words):
        script = f'ulimit -l {kilobytes}; exec ./arcprof sample "$@"'
        first = "./arcprof", "sample", "-q", "-o", "first.arc"
        return run(*user, *first, "sh", "-c", script, "sh", *words)

    cpus = os.sysconf("SC_NPROCESSORS_CONF")
    done = second_rank(150 * cpus, "./shapes", "recursion")
    assert "ulimit -l" in said(done) and "ptrace" in said(done)
    assert Report().json["facts"]["cut_stacks"] == "0" and costliest() in ("spin", "turns")
    done = second_rank(150 * cpus, "--method", "perf", "./shapes", "too_deep")
    assert "saw only 16 kB of a stack" in said(done) and "ulimit -l" in said(done)


def test_rate_stays_under_the_kernels_limit(alpha):
    require_namespaces()
    Path("limit").write_text("1000\n")
    pretend = "mount --bind limit /proc/sys/kernel/perf_event_max_sample_rate"
    words = ARCPROF, "sample", "--method", allowed_method("perf"), alpha
    run("unshare", "--mount", "sh", "-c", f'{pretend} && exec "$@"', "sh", *words)
    report = Report()
    assert "lowered to 500 samples a second" in report.warnings
    assert report.totals["cpu_ns"] == int(report.json["facts"]["samples"]) * 2_000_000 > 40e6
