"""The cost of `arcprof run` on programs of other kinds."""

from bench.harness import Bench
from bench.programs import compare, under_arcprof, under_callgrind


def run(bench: Bench) -> None:
    compare(bench, "varied.tsv", under_arcprof(bench), under_callgrind("--trace-children=yes"))
