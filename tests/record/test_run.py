"""arcprof run: the profile that each of its options gives, and the file that it goes to."""

import os
import resource
import subprocess

import pytest
from commands import arcprof
from machine import on_x86_64
from needs import IS_SANITIZED, needs_engine, require
from paths import ARCPROF
from readers.report import Report
from recording import folded_stacks, record
from simulation import RETURN_READS

pytestmark = [needs_engine, pytest.mark.sanitized]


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


def test_profile_that_cannot_be_written_is_saved_elsewhere(modes, monkeypatch):
    monkeypatch.setenv("TMPDIR", ".")
    os.mkdir("gone")
    done = arcprof("run", "-o", "gone/out.arc", "sh", "-c", f"rmdir gone; {modes} paths 1")
    [name] = os.listdir()
    assert "cannot write gone/out.arc" in done.stderr and f"{name} instead" in done.stderr
    assert Report(name).calls("leaf") == 4


def stacks_below_main():
    return {stack.split(";main;")[-1]: cost for stack, cost in folded_stacks().items()}


def test_stacks_tell_callers_apart(modes):
    plain = record(modes, "paths", 10).functions["paths"]
    assert record("--stacks", modes, "paths", 10).functions["paths"] == plain
    stacks = stacks_below_main()
    assert (stacks["paths;left;work;leaf"], stacks["paths;right;work;leaf"]) == (20, 60)


def test_recursion_keeps_the_stacks_bounded(modes):
    assert record("--stacks", modes, "descend", 5000).calls("leaf") == 5000
    leaves = {stack: cost for stack, cost in folded_stacks().items() if stack.endswith(";leaf")}
    assert sum(leaves.values()) == 10000 and len(leaves) <= 3


def test_context_limit_is_told_and_arcs_stay_exact(modes):
    report = record("--stacks", "--max-contexts=20", modes, "paths", 10)
    assert "passed 20 calling contexts" in report.warnings
    assert report.arcs["work", "leaf"]["calls"] == 40


def test_simulation_adds_its_events(modes):
    report = record("--cache", "--branches", "--D1=4096,2,64", modes, "spin", 1000)
    events = "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim"
    assert report.json["events"][:13] == events.split()
    spin = report.functions["spin"]["self"]
    assert [spin[event] for event in ("Ir", "Dr", "Dw", "Bc")] == [2001, RETURN_READS, 0, 1000]
    assert report.arcs["main", "spin"]["inclusive"]["Bc"] == 1000


@pytest.mark.skipif(IS_SANITIZED, reason="ASan reserves more memory than the limit")
def test_stacks_and_simulation_together_fit_in_memory(modes):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    report = record("--stacks", "--cache", modes, "paths", 10, preexec_fn=limit)
    costs = report.arcs["work", "leaf"]["inclusive"]
    assert (costs["Ir"], costs["Dr"]) == (80, 40 * RETURN_READS)


def test_time_tells_work_from_waiting(modes):
    report = record("--time", modes, "nap", 200)
    assert report.functions["nap"]["inclusive"]["wait_ns"] > 190_000_000
    assert report.functions["spin"]["self"]["cpu_ns"] > 0.5 * report.totals["cpu_ns"]
    assert report.functions["spin"]["self"]["Ir"] == 600_000_001


def test_repeatable_runs_agree_and_say_what_is_not_real(in_empty_folder):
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
