"""Where the CPU time of `arcprof run` goes, by perf's samples."""

import subprocess
from collections import Counter

from bench.harness import Bench, Table, have
from bench.measure import BenchError, Command
from bench.programs import Workload, prepare, under_arcprof

PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "2000", "-o", "perf.data"]
PERF_SCRIPT = ["perf", "script", "-i", "perf.data", "-F", "comm,ip,dso"]
PARTS = "translated code", "translator", "kernel", "recorder"


def part_of(sample: str) -> str:
    if sample.lstrip().startswith("arcprof-record"):
        return "recorder"
    if "[kernel" in sample:
        return "kernel"
    return "translator" if "arcprof-engine" in sample else "translated code"


def count_samples(workload: Workload, launcher: Command) -> Counter[str]:
    def output_of(command: Command) -> str:
        done = subprocess.run(
            command, cwd=workload.folder, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise BenchError(f"{workload.name}: perf failed: {done.stderr.strip()[-200:]}")
        return done.stdout

    output_of([*PERF_RECORD, "--", *launcher, *workload.command])
    return Counter(map(part_of, output_of(PERF_SCRIPT).splitlines()))


def run(bench: Bench) -> None:
    if not have("perf"):
        return
    table = Table("program", *PARTS)
    for name in "workloads.tsv", "varied.tsv":
        for workload in prepare(bench, name):
            samples = count_samples(workload, under_arcprof(bench))
            table.row(workload.name, *(f"{samples[part] / samples.total():.0%}" for part in PARTS))
