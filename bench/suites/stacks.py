"""The cost of `arcprof run --stacks`, beside Callgrind with twelve callers kept apart."""

from bench.harness import Bench
from bench.programs import compare, under_arcprof, under_callgrind


def run(bench: Bench) -> None:
    callgrind = under_callgrind("--separate-callers=12")
    compare(bench, "workloads.tsv", under_arcprof(bench, "--stacks"), callgrind)
