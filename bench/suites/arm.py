"""AArch64 instructions under `run` over the program's own, by an emulated machine's counter."""

import os
import platform
import statistics
import subprocess
import sys

from bench.harness import ROOT, Bench, Table, ratio
from bench.measure import BenchError, Command
from bench.programs import PROFILE, Workload, prepare

SCRIPTS = ROOT / "scripts/arm"


def count(bench: Bench, workload: Workload, launcher: Command) -> tuple[int, str]:
    """The instructions of all its processes in user mode, and its output."""
    command = ["on-arm", bench.scratch / "count", *launcher, *workload.command]
    environment = {**os.environ, "OMP_WAIT_POLICY": "passive"}  # spinning would be counted
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=workload.folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise BenchError(f"{workload.name}: exit {done.returncode}: {done.stderr}")
    return int(done.stderr.split()[-1]), done.stdout


def measure(bench: Bench) -> None:
    subprocess.run(["gcc", "-O2", SCRIPTS / "count.c", "-o", bench.scratch / "count"], check=True)
    table = Table("program", "millions", "run")
    ratios = []
    for workload in prepare(bench, "arm.tsv"):
        own, output = count(bench, workload, [])
        total, same = count(bench, workload, [bench.arcprof, "run", "-q", "-o", PROFILE, "--"])
        if same != output:
            raise BenchError(f"{workload.name}: the output changed")
        ratios.append(total / own)
        table.row(workload.name, f"{own / 1e6:.0f}", ratio(ratios[-1]))
    if len(ratios) > 1:
        table.row("geometric mean", "", ratio(statistics.geometric_mean(ratios)))


def run(bench: Bench) -> None:
    """Cross-builds, and starts the suite again with the machine at its service."""
    if os.environ.get("ARCPROF_MACHINE") == "counting":
        return measure(bench)
    if platform.machine() != "x86_64":
        return print("(skipped: the emulated machine is for x86-64 hosts)")
    build = f"{bench.arcprof.parent}-arm"
    again = [sys.executable, "-m", "bench", "arm", "--build", build, "--only", ",".join(bench.only)]
    if subprocess.run([SCRIPTS / "build.sh", build], stdout=subprocess.DEVNULL).returncode:
        raise BenchError("the cross build failed; `make test-arm` shows why")
    done = subprocess.run(
        [SCRIPTS / "machine.sh", "counting", *again], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    print(done.stdout[done.stdout.find("\n|"):], end="")
    if done.returncode:
        raise BenchError("the machine gave no figures")
