"""arcprof run: the launcher, the recorder and the profile that they make."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from commands import arcprof, run
from compiling import build
from machine import for_x86_64, on_x86_64
from needs import IS_SANITIZED, needs_engine, require
from paths import ARCPROF, ROOT, TESTS
from readers.report import Report
from waiting import started, wait_until

pytestmark = [needs_engine, pytest.mark.sanitized]


def record(*arguments, **options):
    arcprof("run", "-q", *arguments, **options)
    return Report()


def test_counts_follow_from_the_source(modes):
    report = record(modes, "paths", 10)
    assert report.functions["leaf"]["self"] == {"Ir": 80}
    assert report.arcs["work", "leaf"]["calls"] == 40
    assert report.arcs["work", "leaf"]["inclusive"] == {"Ir": 80}
    assert report.totals["Ir"] == sum(f["self"]["Ir"] for f in report.json["functions"])


def test_summary_goes_to_stderr_and_the_status_is_the_programs(modes):
    words = [str(ARCPROF), "run", str(modes), "pid", "42"]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (42, f"{process.pid}\n")
    assert "instructions" in err and "wall time" in err and "profile.arc" in err
    assert arcprof("run", "--quiet", modes).stderr == ""


def test_last_profile_is_kept_unless_the_file_is_named(modes):
    for count in (1, 2):
        record(modes, "paths", count)
        arcprof("run", "-q", "-o", "named.arc", modes)
    assert (Report("profile.arc.old").calls("leaf"), Report().calls("leaf")) == (4, 8)
    assert sorted(os.listdir()) == ["named.arc", "profile.arc", "profile.arc.old"]


def test_program_inherits_what_it_would_natively(modes):
    def disturb():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD, signal.SIGUSR1])
        os.close(0)

    options = {"preexec_fn": disturb, "env": {"A": "1"}}
    native = run(modes, "inheritance", **options).stdout
    assert arcprof("run", modes, "inheritance", **options).stdout == native


def test_recorder_holds_none_of_the_programs_pipes(modes):
    script = "echo ready; exec >&-; read line"
    with started(ARCPROF, "run", "sh", "-c", script) as process:
        assert process.stdout.read() == ""
        assert process.poll() is None


def elf_header(size_class, machine):
    return b"\x7fELF" + bytes([size_class, 1, 1, *[0] * 9, 2, 0, machine]) + bytes(61)


@pytest.mark.parametrize(
    "content, mode, status, words",
    [
        (None, 0, 127, "No such file"),
        (b"#!/bin/sh\n", 0o644, 126, "chmod +x"),
        (elf_header(1, 3), 0o755, 126, "32-bit"),
        (elf_header(2, 183), 0o755, 126, "another processor"),
        (b"\x7fELF\x02", 0o755, 126, "./program"),
        (b"MZ\0\0", 0o755, 126, "neither an ELF program nor"),
        (b"#!/bin/sh\r\n", 0o755, 127, "CRLF"),
        (b"#!./program\n", 0o755, 126, "./program"),
    ],
)
def test_program_that_cannot_run_is_refused(modes, content, mode, status, words):
    if content:
        Path("program").write_bytes(content)
        Path("program").chmod(mode)
    assert words in arcprof("run", "./program", status=status).stderr
    assert not Path("profile.arc").exists()


@pytest.mark.parametrize("command", [["run"], ["valgrind", "--tool=callgrind"]])
def test_script_without_an_interpreter_line_goes_to_the_shell(modes, command):
    Path("script").write_text('echo "$0" $# "$2"; exit 3\n')
    Path("script").chmod(0o755)
    assert arcprof(*command, "./script", "a", "b c", status=3).stdout == "./script 2 b c\n"


@pytest.mark.parametrize(
    "options, words",
    [
        (["-o", "nowhere/out.arc"], "cannot write nowhere/out.arc"),
        (["-o", "-"], "standard output"),
        (["--D1=30000,8,64"], "power of two"),
        (["--LL=1,2"], "three numbers"),
        (["--cpu", "pentium"], "native"),
        (["--max-contexts=9999999"], "from 0 to"),
        (["--max-contexts=0", "--stacks"], "leave out one"),
    ],
)
def test_bad_request_is_found_before_the_run(modes, options, words):
    done = arcprof("run", *options, modes, "pid", status=125)
    assert words in done.stderr and done.stdout == ""


def test_profile_that_cannot_be_written_is_saved_elsewhere(modes, monkeypatch):
    monkeypatch.setenv("TMPDIR", ".")
    os.mkdir("gone")
    done = arcprof("run", "-o", "gone/out.arc", "sh", "-c", f"rmdir gone; {modes} paths 1")
    [name] = os.listdir()
    assert "cannot write gone/out.arc" in done.stderr and f"{name} instead" in done.stderr
    assert Report(name).calls("leaf") == 4


def test_missing_engine_is_named(modes):
    alone = shutil.copy(ARCPROF, "./arcprof")
    assert "arcprof-engine" in run(alone, "run", modes, status=125).stderr


def test_soft_limits_reach_the_program(modes):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, resource.RLIM_INFINITY))

    assert arcprof("run", "bash", "-c", "ulimit -f", preexec_fn=limit).stdout == "16384\n"


@pytest.mark.parametrize(
    "ending, status",
    [("return", 0), ("_exit", 3), ("term", -15), ("abort", -6), ("kill", -9), ("exec", 0)],
)
def test_every_ending_leaves_a_profile(modes, tmp_path_factory, ending, status):
    program = build(tmp_path_factory, TESTS / "cases/abrupt-exit/prog.c", "-O2")
    report = record(program, ending, status=status)
    assert report.arcs["main", "serve"]["calls"] == 1000
    assert report.functions["serve"]["self"]["Ir"] == 20001000
    assert report.functions["main"]["inclusive"]["Ir"] > 20001000


def test_wrapper_script_is_followed(modes):
    Path("wrapper").write_text(f"#!/bin/sh\n{modes} paths 1\nexec {modes} paths 10\n")
    Path("wrapper").chmod(0o755)
    assert record("./wrapper").calls("leaf") == 44
    assert Report("--process", "1").calls("leaf") == 0


@on_x86_64
def test_child_that_cannot_be_followed_is_named_only_if_it_ran(modes):
    source = 'void _start(void) { __asm__("int $0x80" :: "a"(1), "b"(5)); }'
    run("gcc", "-m32", "-nostdlib", "-static", "-xc", "-", "-o", "old", input=source)
    Path("text").write_text("true")
    warnings = record("sh", "-c", "./text; ./old; exit", status=5).warnings
    assert "./old ran natively" in warnings and "./text" not in warnings
    assert "32-bit" in record("sh", "-c", "exec ./old", status=5).warnings


def test_pids_of_another_namespace_do_not_mislead(modes):
    unshare = ["unshare", "--pid", "--fork"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("needs the right to make a pid namespace")
    report = record(*unshare, "sh", "-c", f"{modes} forks 40; exec {modes} paths 1")
    assert report.calls("leaf") == 1000 + 40 * 7 + 4
    assert "killed" not in report.warnings and "outlived" not in report.warnings


def test_many_processes_are_summed_and_none_is_lost(modes):
    report = record(modes, "forks", 300)
    assert report.calls("leaf") == 1000 + 300 * 7
    assert "later processes are summed" in report.warnings
    assert Report("--process", "1").calls("leaf") == 1000
    assert Report("--process", "2").calls("leaf") == 7


def test_many_threads_are_summed_and_none_is_lost(modes):
    done = arcprof("run", modes, "threads", 500)
    assert "501 threads" in done.stderr and "are summed" in done.stderr
    assert (Report().calls("leaf"), Report("--thread", "2").calls("leaf")) == (3500, 7)


def test_daemon_runs_on_and_does_not_hold_the_command(modes):
    words = [str(ARCPROF), "run", str(modes), "outlive", "5"]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.wait(timeout=60) == 0
        assert "outlived the command" in process.stderr.read()
        assert Report().calls("leaf") == 5
        process.stdin.close()
        assert process.stdout.read() == "still alive\n"


def test_sigkill_keeps_the_cost_of_open_calls(modes):
    with started(ARCPROF, "run", modes, "busy") as process:
        process.kill()
        assert "signal 9" in process.stderr.read()
    report = Report()
    assert "killed without notice" in report.warnings
    assert report.arcs["main", "busy"]["calls"] == 1
    assert report.functions["main"]["inclusive"]["Ir"] <= report.totals["Ir"]


def test_recycled_code_cache_loses_no_count(modes):
    def counts(**variables):
        report = record("--repeatable", modes, "descend", 50, env=variables)
        return {n: (f["calls"], f["self"], f["inclusive"]) for n, f in report.functions.items()}

    assert counts(ARCPROF_CODE_CACHE="00131072") == counts(ARCPROF_CODE_CACHE="67108864")
    assert "recycled" not in Report().json["facts"]
    counts(ARCPROF_CODE_CACHE="00131072")
    assert Report().json["facts"]["recycled"].startswith("code cache full ")


def folded_stacks():
    arcprof("export", "--to", "folded", "-o", "stacks")
    rows = (line.rsplit(" ", 1) for line in Path("stacks").read_text().splitlines())
    return {stack.split(";main;")[-1]: int(cost) for stack, cost in rows}


def test_stacks_tell_callers_apart(modes):
    plain = record(modes, "paths", 10).functions["paths"]
    assert record("--stacks", modes, "paths", 10).functions["paths"] == plain
    stacks = folded_stacks()
    assert (stacks["paths;left;work;leaf"], stacks["paths;right;work;leaf"]) == (20, 60)


def test_recursion_keeps_the_stacks_bounded(modes):
    assert record("--stacks", modes, "descend", 5000).calls("leaf") == 5000
    leaves = {stack: cost for stack, cost in folded_stacks().items() if stack.endswith(";leaf")}
    assert sum(leaves.values()) == 10000 and len(leaves) <= 3


def test_context_limit_is_told_and_arcs_stay_exact(modes):
    report = record("--stacks", "--max-contexts=20", modes, "paths", 10)
    assert "passed 20 calling contexts" in report.warnings
    assert report.arcs["work", "leaf"]["calls"] == 40


def test_region_takes_in_worker_threads(modes, tmp_path_factory):
    program = build(tmp_path_factory, TESTS / "cases/region-with-workers/prog.c", "-O2")
    report = record("--region", "region", program)
    assert report.calls("crunch") == 2
    assert report.functions["crunch"]["self"]["Ir"] > 0.999 * report.totals["Ir"] > 19_900_000
    assert not {"setup", "mix"} & set(report.functions)


@pytest.mark.parametrize(
    "pattern, calls",
    [("*::solve", 1), ("Box<int>::get", 10), ("twice", 100), ("_Z5twiceIiET_S0_", 100)],
)
def test_region_is_named_as_people_write_it(modes, tmp_path_factory, pattern, calls):
    program = build(tmp_path_factory, TESTS / "programs/record/names.cc", "-O0")
    assert record("--region", pattern, program).calls("leaf") == calls


def test_empty_region_is_explained(modes):
    assert "No function matches --region wrok" in record("--region", "wrok", modes).warnings
    assert "entered no region" in record("--region", "work", modes).warnings
    assert "never switched on" in record("--start=off", modes).warnings


def test_header_marks_regions(modes):
    assert run(modes, "regions", 5).stdout == "0\n"
    assert arcprof("run", "--start=regions", modes, "regions", 5).stdout == "1\n"
    assert (Report().calls("leaf"), Report().calls("left")) == (5 + 7, 0)


def test_header_zeroes_and_dumps(modes):
    assert record(modes, "parts", 2).calls("leaf") == 103
    assert [Report("--part", part).calls("leaf") for part in (1, 2, 3)] == [1, 2, 100]
    assert "first" in arcprof("report", "--by=part").stdout
    report = record(modes, "parts", 300)
    assert report.calls("leaf") == 300 * 301 // 2 + 100 and "later dumps" in report.warnings


@pytest.mark.parametrize(
    "flags", ["-std=c89", for_x86_64("-masm=intel"), "-xc++", "-DARCPROF_DISABLE"]
)
def test_header_compiles_cleanly(tmp_path, flags):
    source = '#include "arcprof.h"\nint main(void) { return arcprof_is_running(); }'
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT}/include"]
    run("gcc", *strict, "-xc", flags, "-", "-o", tmp_path / "a", input=source)
    run(tmp_path / "a")


def test_simulation_adds_its_events(modes):
    report = record("--cache", "--branches", "--D1=4096,2,64", modes, "spin", 1000)
    events = "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim"
    assert report.json["events"][:13] == events.split()
    spin = report.functions["spin"]["self"]
    assert [spin[event] for event in ("Ir", "Dr", "Dw", "Bc")] == [2001, 1, 0, 1000]
    assert report.arcs["main", "spin"]["inclusive"]["Bc"] == 1000


@pytest.mark.skipif(IS_SANITIZED, reason="ASan reserves more memory than the limit")
def test_stacks_and_simulation_together_fit_in_memory(modes):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    report = record("--stacks", "--cache", modes, "paths", 10, preexec_fn=limit)
    assert report.arcs["work", "leaf"]["inclusive"]["Dr"] == 40


def test_time_tells_work_from_waiting(modes):
    report = record("--time", modes, "nap", 200)
    assert report.functions["nap"]["inclusive"]["wait_ns"] > 190_000_000
    assert report.functions["spin"]["self"]["cpu_ns"] > 0.5 * report.totals["cpu_ns"]
    assert report.functions["spin"]["self"]["Ir"] == 600_000_001


def test_repeatable_runs_agree_and_say_what_is_not_real(modes):
    require("perl")
    script = "my %h = map { $_ => rand } 1 .. 500; print((keys %h)[0], \\%h)"
    runs = []
    for _ in range(3):
        done = arcprof("run", "--repeatable", "perl", "-e", script)
        runs.append((done.stdout, Report().totals))
    assert runs[0] == runs[1] == runs[2]
    assert "random numbers are not real" in done.stderr and "Clocks" in done.stderr


@on_x86_64
def test_other_cpu_level_is_on_record(modes):
    arcprof("run", "--cpu=x86-64-v2", modes)
    assert not [name for name in Report().functions if "avx" in name]
    arcprof("run", modes)
    assert "x86-64-v2" in arcprof("diff").stdout


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK"])
def test_each_rank_gets_a_file_and_only_one_a_summary(modes, variable):
    for rank in range(3):
        done = arcprof("run", modes, "paths", rank + 1, env={variable: str(rank)})
        assert bool(done.stderr) == (rank == 0)
        assert Report(f"profile.{rank}.arc").calls("leaf") == 4 * (rank + 1)


def recorder_of(pid):
    """The recorder is the other process that has the program's memory file open."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    inode = next(int(line.split()[4]) for line in maps if "arcprof-session" in line)
    for name in Path("/proc").glob("[0-9]*/comm"):
        try:
            links = (name.parent / "fd").iterdir() if name.read_text() == "arcprof-record\n" else ()
            if any("memfd" in os.readlink(fd) and fd.stat().st_ino == inode for fd in links):
                return int(name.parent.name)
        except OSError:
            continue
    return None


def test_program_outlives_its_recorder(modes):
    with started(ARCPROF, "run", modes, "serve") as process:
        os.kill(recorder_of(process.pid), signal.SIGKILL)
        wait_until(lambda: recorder_of(process.pid) is None)
        out, err = process.communicate("5\n", timeout=60)
    assert (process.returncode, out) == (0, "ready\n")
    assert "recorder" in err


@pytest.mark.parametrize("start, megabytes", [(0x7C000000, 16), (0x68000000, 156)])
def test_claim_on_the_profilers_addresses_is_refused(modes, start, megabytes):
    source = f"""#include <sys/mman.h>
        int main(void) {{
            int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
            return mmap((void *){start}, {megabytes} << 20, PROT_READ, flags, -1, 0) == MAP_FAILED;
        }}"""
    run("gcc", "-xc", "-", "-fPIE", "-pie", "-o", "claim", input=source)
    run("./claim")
    assert f"claims the addresses from {start:#x}" in arcprof("run", "./claim", status=125).stderr
