"""Slowdown and peak memory of `arcprof run`, profile written."""

from bench.harness import Bench
from bench.programs import compare, under_arcprof, under_callgrind


def run(bench: Bench) -> None:
    compare(bench, "workloads.tsv", under_arcprof(bench), under_callgrind())
