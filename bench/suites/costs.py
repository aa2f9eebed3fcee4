"""Where the CPU time of `arcprof run` goes, by perf's samples."""

from collections import Counter

from bench.harness import Bench, Table, have
from bench.measure import Command, output_of, timed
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
    timed([*PERF_RECORD, "--", *launcher, *workload.command], workload.folder)
    return Counter(map(part_of, output_of(PERF_SCRIPT, workload.folder).splitlines()))


def run(bench: Bench) -> None:
    if not have("perf"):
        return
    table = Table("program", *PARTS)
    for name in "workloads.tsv", "varied.tsv":
        for workload in prepare(bench, name):
            samples = count_samples(workload, under_arcprof(bench))
            table.row(workload.name, *(f"{samples[part] / samples.total():.0%}" for part in PARTS))
