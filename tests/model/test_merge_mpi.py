"""A four-rank job under real MPI launchers, on this machine alone."""

import os

import pytest
from commands import arcprof, report_json, run
from mpi import MPI_LAUNCHERS
from needs import needs_engine, require
from paths import ARCPROF, TESTS

pytestmark = needs_engine


@pytest.mark.parametrize("mpi", MPI_LAUNCHERS)
def test_merge_names_the_overloaded_rank(mpi, tmp_path):
    require(f"mpicc.{mpi}", f"mpirun.{mpi}")
    source = TESTS / "programs/merge/overloaded.c"
    run(f"mpicc.{mpi}", "-O2", "-g", source, "-o", "solver", cwd=tmp_path)
    launcher = [f"mpirun.{mpi}", *MPI_LAUNCHERS[mpi].split(), "-n", "4"]
    done = run(*launcher, ARCPROF, "run", "./solver", cwd=tmp_path)
    files = sorted(name for name in os.listdir(tmp_path) if name.endswith(".arc"))
    assert files == [f"profile.{rank}.arc" for rank in range(4)]
    assert (done.stdout + done.stderr).count("Saved.") <= 1

    arcprof("merge", "-o", "job.arc", *files, cwd=tmp_path)
    report = report_json("job.arc", cwd=tmp_path)
    totals = [report_json(file, cwd=tmp_path)["totals"]["Ir"] for file in files]
    assert report["totals"]["Ir"] == sum(totals)
    imbalance = report["imbalance"]
    assert {rank["rank"]: rank["total"] for rank in imbalance["ranks"]} == dict(enumerate(totals))
    assert imbalance["slowest"]["rank"] == 2
    (solve,) = [f["self"] for f in imbalance["functions"] if f["function"] == "solve"]
    assert (solve["min"], solve["mean"], solve["max"]) == (20000001, 30000001, 60000001)
    assert solve["max_rank"] == 2
    for inputs in ["job.arc"], files:
        assert "The slowest is rank 2" in arcprof("report", *inputs, cwd=tmp_path).stdout
