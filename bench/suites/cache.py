"""The cost of `arcprof run --cache`, beside Callgrind with its cache simulation."""

from bench.harness import Bench
from bench.programs import compare, under_arcprof, under_callgrind


def run(bench: Bench) -> None:
    callgrind = under_callgrind("--cache-sim=yes")
    compare(bench, "workloads.tsv", under_arcprof(bench, "--cache"), callgrind)
