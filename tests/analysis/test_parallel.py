"""OpenMP, plain threads and MPI, as their authors wrote them."""

import functools
import os
import re

import pytest
from commands import arcprof, diff_json, report_json, run
from mpi import MPI_LAUNCHERS
from needs import needs_engine, require
from paths import ARCPROF, TESTS
from profile_files import export, parse_folded
from readers.report import Report
from recording import folded_stacks
from sources import line_of

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

PROGRAMS = TESTS / "programs/parallel"
COMPILERS = ["gcc -O2", "clang -O2", "clang -O0", "gcc -O2 -static"]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def build_once(compiler, source):
        require(compiler.split()[0])
        program = tmp_path_factory.mktemp("parallel") / "program"
        run(*compiler.split(), "-g", "-fopenmp", PROGRAMS / source, "-o", program)
        return program

    return build_once


def record(*command, how="run", threads=3, policy="passive", output="profile.arc"):
    settings = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": policy}
    if policy == "active":
        settings["GOMP_SPINCOUNT"] = "20000"  # or a busy machine would spin for minutes
    arcprof(how, "-q", "-o", output, *command, env=os.environ | settings)
    return Report(output)


def body(owner, kind, word):
    """The name of the region or task whose directive has this word in its comment."""
    line = line_of(PROGRAMS / "regions.c", f"/* {word} */")
    return f"{owner} [{kind} at regions.c:{line}]"


def inclusive(report, name, event="Ir"):
    return report.functions[name]["inclusive"][event]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_workers_lie_below_the_directive(build, compiler):
    report = record(build(compiler, "regions.c"))
    turn = inclusive(report, "work") / 1_588_000  # one of all the turns of its loop
    for name, turns in dict(light=40, heavy=360, uneven=500, tasks=368, nested=200).items():
        assert inclusive(report, name) / turn == pytest.approx(1000 * turns, rel=0.12), name
        assert bool(report.functions[name]["estimated"]) == (name in ("light", "heavy")), name
    assert inclusive(report, "producer") / turn == pytest.approx(300_000, rel=0.03)
    assert inclusive(report, "fibonacci") / turn == pytest.approx(68_000, rel=0.3)

    shared, inner = body("shared_loop", "parallel", "shared"), body("nested", "parallel", "inner")
    assert report.arcs["shared_loop", shared]["calls"] == 2 * 3
    assert report.arcs["producer", body("producer", "task", "produced")]["calls"] == 30
    assert report.arcs[body("nested", "parallel", "outer"), inner]["calls"] == 4
    assert report.calls(body("fibonacci", "task", "left")) == 33
    assert all(";main;" in stack for stack in folded_stacks() if stack.endswith(";work"))

    machine = Report("--machine-view")
    assert machine.totals["Ir"] == report.totals["Ir"] + report.totals["spin"]
    assert inclusive(machine, "uneven") < inclusive(report, "uneven") / 2 + report.totals["spin"]
    for name in "work", "fibonacci", "shared_loop":
        assert report.calls(name) == machine.calls(name)
        assert report.functions[name]["self"]["Ir"] == machine.functions[name]["self"]["Ir"]


def test_a_stripped_program_keeps_its_workers(build):
    run("strip", "-o", "stripped", build("gcc -O2", "regions.c"))
    report = record("./stripped")
    assert inclusive(report, "__libc_start_main") > 0.95 * report.totals["Ir"]


@pytest.mark.parametrize("compiler", COMPILERS[:2])
def test_sampled_workers_lie_below_the_directive(build, compiler):
    report = record(build(compiler, "regions.c"), "200", how="sample")
    shares = {
        name: inclusive(report, name, "cpu_ns") / inclusive(report, "work", "cpu_ns")
        for name in ("main", "uneven", "tasks", "nested", "last")
    }
    assert shares["main"] > 0.9 and min(shares.values()) > 0.02, shares
    assert body("uneven", "parallel", "uneven") in report.functions
    assert not [name for name in report.functions if name.startswith(".omp_outlined")]


def test_sampled_handing_out_of_iterations_is_work(build, tmp_path):
    (tmp_path / "dynamic.c").write_text(
        "volatile long sink;\nint main(void) {\n#pragma omp parallel for schedule(dynamic)\n"
        "for (long i = 0; i < 20000000; i++) sink = i;\n}\n"
    )
    report = record(build("gcc -O2", tmp_path / "dynamic.c"), how="sample", threads=1)
    entries = [name for name in report.functions if name.endswith("dynamic_next")]
    assert sum(inclusive(report, e, "cpu_ns") for e in entries) > report.totals.get("spin_ns", 0)


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_fortran_shares_with_four_threads_are_those_with_one(build, policy):
    program = build("gfortran -O2 -fno-inline", "heat.f90")
    one, four = (record(program, threads=n, policy=policy) for n in (1, 4))
    names = [name for name, f in one.functions.items() if f["file"].endswith("heat.f90")]
    assert len(names) == 8
    for name in names:
        shares = [100 * inclusive(report, name) / report.totals["Ir"] for report in (one, four)]
        assert shares[1] == pytest.approx(shares[0], abs=2), name


@pytest.mark.parametrize("compiler", COMPILERS[:2])
def test_spinning_is_not_work(build, compiler):
    program = build(compiler, "regions.c")
    old, new = (
        record(program, "1", "static", policy=policy, output=f"{policy}.arc")
        for policy in ("passive", "active")
    )
    assert new.totals["spin"] > 0 and old.totals["spin"] > 0
    for name in "light", "heavy", "uneven":
        assert inclusive(new, name) == pytest.approx(inclusive(old, name), rel=0.001)
    arcprof("diff", "--fail-above", "0.5", "passive.arc", "active.arc")
    threads = report_json("--by", "thread", "active.arc")["threads"]
    assert sum(thread["self"]["Ir"] for thread in threads) == new.totals["Ir"]
    assert "waiting" in arcprof("report", "--by", "thread", "active.arc").stdout


def test_a_name_inside_the_runtime_gets_the_machines_view(build):
    record(build("gcc -O2", "regions.c"), "1", "static", policy="passive", output="a.arc")
    asked, plain = (
        report_json("--focus", "pthread_create", *more, "a.arc")
        for more in ([], ["--machine-view"])
    )
    assert asked["functions"] == plain["functions"] != []
    assert "machine's view" in " ".join(asked["warnings"])
    for name, answer in ("absent", "no function"), ("pthread_create", "add --machine-view"):
        with open("a.arc", "rb") as profile:
            assert answer in arcprof("report", "--focus", name, "-", stdin=profile, status=2).stderr


def test_imbalance_of_a_region(build):
    report = record(build("gcc -O2", "regions.c"), "1", "static", policy="active")
    teams = report.json["thread_imbalance"]
    uneven, shared = teams["regions"]
    assert uneven["name"] == body("uneven", "parallel", "uneven")
    assert (uneven["calls"], uneven["threads"], shared["calls"]) == (5, 2, 2)
    assert uneven["most"] / uneven["least"] == pytest.approx(9, rel=0.01)
    assert uneven["gain"] == uneven["most"] - uneven["mean"]
    (process,) = teams["processes"]
    assert process["serial"] == report.totals["Ir"] - uneven["work"] - shared["work"]
    assert process["length"] == process["serial"] + uneven["most"] + shared["most"]
    text = arcprof("report", "--imbalance").stdout
    assert uneven["name"] in text and "of the run is serial" in text
    assert "no teams" in arcprof("report", "--imbalance", "--machine-view", status=2).stderr


def test_a_large_team_is_told_apart(build):
    report = record(build("gcc -O2", "regions.c"), "1", "static", threads=40)
    assert [r["threads"] for r in report.json["thread_imbalance"]["regions"]] == [2, 40]


def test_a_region_that_moves_is_the_same_function(build, tmp_path):
    (tmp_path / "regions.c").write_text("\n\n" + (PROGRAMS / "regions.c").read_text())
    record(build("gcc -O2", "regions.c"), "1", "static", output="old.arc")
    record(build("gcc -O2", tmp_path / "regions.c"), "1", "static", output="new.arc")
    rows = diff_json("--all", "old.arc", "new.arc")["functions"]
    regions = [row for row in rows if "[parallel #" in row["name"]]
    assert regions and all(row["old"]["calls"] == row["new"]["calls"] for row in regions)


@pytest.mark.parametrize(
    "compiler, patterns",
    [
        ("gcc -O2", ["shared_loop._omp_fn.0", "*_omp_fn*", "GOMP_parallel"]),
        ("g++ -O2", ["shared_loop(*) ?clone ._omp_fn.0?"]),
        ("clang -O2", [".omp_outlined*", "__kmpc_fork_call"]),
    ],
)
def test_patterns_match_the_names_that_ran(build, compiler, patterns):
    for scale, output in ("1", "old.arc"), ("2", "profile.arc"):
        record(build(compiler, "regions.c"), scale, "static", output=output)
    for pattern in patterns:
        gate = arcprof("diff", "old.arc", "profile.arc", f"--fail-above={pattern}=50", status=1)
        assert "[parallel #1]" in gate.stdout
        focused = Report("--focus", pattern)
        assert focused.totals["Ir"] > 0.4 * inclusive(Report(), "main"), pattern


def test_csv_keeps_its_first_columns(build):
    record(build("gcc -O2", "regions.c"), "1", "static")
    head = arcprof("report", "--by", "thread", "--format", "csv").stdout
    assert head.startswith("self.Ir,self_percent.Ir,process,pid,rank,thread,name,command,start,")
    assert "self.spin" in arcprof("report", "--events", "Ir,spin", "--format", "csv").stdout


def test_all_below_a_divided_region_is_an_estimate(build):
    """light and heavy open one region, so its workers' cost must be shared out between them."""
    record(build("gcc -O2", "regions.c"))
    for caller, is_divided in ("heavy", True), ("uneven", False):
        tree = arcprof("report", "--tree", "--focus", caller).stdout.splitlines()
        (row,) = [row for row in tree if " work " in row and "%" in row[:24]]
        assert row.count("~") == (5 if is_divided else 0), row


def test_the_drop_in_gives_a_body_its_first_instructions_line(build):
    options = "--tool=callgrind", "--callgrind-out-file=out", "--compress-strings=no"
    arcprof("valgrind", *options, "--compress-pos=no", build("gcc -O2", "regions.c"))
    with open("out") as file:
        (line,) = set(re.findall(r"cfn=producer._omp_fn.\d\ncalls=\d+ (\d+)", file.read()))
    assert int(line) > line_of(PROGRAMS / "regions.c", "/* produced */")


def test_waiting_of_threads_says_what_it_includes(build, tmp_path):
    (tmp_path / "nap.c").write_text(
        "#include <unistd.h>\nint main(void) {\n#pragma omp parallel\nusleep(20000);\n}\n"
    )
    for threads in 1, 2:
        record("--time", build("gcc -O2", tmp_path / "nap.c"), threads=threads)
        assert ("woken thread queued" in arcprof("report").stdout) == (threads > 1)


def test_without_stacks_it_says_so(build):
    report = record("--max-contexts", "0", build("gcc -O2", "regions.c"))
    assert "OpenMP is shown as it ran" in report.warnings


def test_few_contexts_lose_no_cost(build):
    report = record("--max-contexts", "60", build("gcc -O2", "regions.c"))
    assert Report("--machine-view").totals["Ir"] == report.totals["Ir"] + report.totals["spin"]
    assert "stack that ends early" in report.warnings


def test_threads_say_which_line_started_them(build):
    report = record(build("g++ -O2", "threads.cc"))
    source = PROGRAMS / "threads.cc"
    lines = {who: line_of(source, f"// the {who}") for who in ("reader", "writers", "lambda")}
    threads = sorted(report_json("--by", "thread")["threads"], key=lambda t: t["thread"])
    starts = [(t["start"], t["started_at"].rpartition(":")[2]) for t in threads[1:]]
    assert starts[0] == ("reader", str(lines["reader"]))
    assert starts[1:4] == 3 * [("writer", str(lines["writers"]))]
    assert starts[4][1] == str(lines["lambda"]) and "_State_impl" not in starts[4][0]
    assert starts[5][0] == "spend(long)"

    writers = f"[writer threads, started at threads.cc:{lines['writers']}]"
    assert writers in arcprof("report", "--tree", "--thread", "4").stdout
    assert inclusive(report, writers) == sum(t["self"]["Ir"] for t in threads[2:5])
    (group,) = report.json["thread_imbalance"]["regions"]
    assert (group["name"], group["threads"]) == (writers, 3)
    assert group["most"] / group["least"] == pytest.approx(6, rel=0.01)
    assert not any(" threads" in line for line in parse_folded(export("folded", "--machine-view")))


def test_a_hybrid_job(build):
    mpi = "mpich"
    require(f"mpirun.{mpi}")
    program = build(f"mpicc.{mpi} -O2 -fno-builtin", "hybrid.c")
    launcher = [f"mpirun.{mpi}", *MPI_LAUNCHERS[mpi].split(), "-n", "2"]
    run(*launcher, ARCPROF, "run", "-q", program, timeout=120)
    arcprof("merge", "-o", "job.arc", ".")
    folder, merged = (report_json("--mpi", path) for path in (".", "job.arc"))
    assert folder["totals"] == merged["totals"]
    assert folder["thread_imbalance"] == merged["thread_imbalance"]
    for report in folder, merged:
        ranks = report["imbalance"]["ranks"]
        assert ranks[0]["work"] == pytest.approx(ranks[1]["work"], rel=0.01)
        copies = [f for f in report["functions"] if re.search("mem(cpy|move)", f["name"])]
        assert sum(f["self"]["Ir"] for f in copies) < 20_000
        (exchange,) = [call for call in report["mpi_calls"] if "Sendrecv" in call["callee"]]
        assert exchange["line"] == line_of(PROGRAMS / "hybrid.c", "MPI_Sendrecv")
        assert exchange["calls"] == 20
        assert exchange["cost"]["Ir"] > 200_000
        gains = {p["rank"]: p["gain"] for p in report["thread_imbalance"]["processes"]}
        assert gains[0] < 100 and gains[1] > 1_000_000
    text = arcprof("report", ".").stdout
    assert all(words in text for words in ("over 2 ranks", "over threads", "Calls to MPI"))


def test_a_folder_without_profiles_is_refused():
    assert "holds no profiles" in arcprof("report", ".", status=2).stderr


def test_stacks_from_another_profiler(tmp_path):
    worker = "clone3;start_thread;gomp_thread_start"
    (tmp_path / "perf.folded").write_text(
        "main;solve;GOMP_parallel;solve._omp_fn.0 10\n"
        "main;solve;GOMP_parallel;gomp_team_end;gomp_team_barrier_wait_end 7\n"
        f"{worker};solve._omp_fn.0 30\n{worker};gomp_barrier_wait_end 5\n"
        f"{worker};lost._omp_fn.0 2\n"
    )
    report = Report("perf.folded")
    (event,) = set(report.totals) - {"spin"}
    assert report.totals == {event: 42, "spin": 12}
    assert inclusive(report, "main", event) == 40
    assert "lost [parallel ._omp_fn.0], whose opening is in no stack" in report.warnings
