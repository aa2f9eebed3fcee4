"""Runs the cache and branch simulators, arcprof's or Valgrind's, and has a model to check them."""

from commands import run
from machine import CPU
from paths import ARCPROF, TESTS
from readers.report import Report

PROGRAMS = TESTS / "programs/simulation"
CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=262144,8,64"]
SIMULATE = ["--cache-sim=yes", "--branch-sim=yes", *CACHES]
RETURN_READS = int(CPU == "x86_64")  # in the return of a function that calls nothing


def profile(folder, launcher, tool, *arguments, **options):
    """`launcher` is the words that start Valgrind or its drop-in."""
    output = folder / "out"
    run(*launcher, f"--tool={tool}", f"--{tool}-out-file={output}", *arguments, **options)
    return Report(output)


def ours(folder, *arguments, tool="callgrind", **options):
    return profile(folder, [ARCPROF, "valgrind"], tool, *arguments, **options)


def cache_options(**levels):
    """From D1=(size, ways, line) and the like."""
    return [f"--{name}={size},{ways},{line}" for name, (size, ways, line) in levels.items()]


class Cache:
    """A set-associative cache that evicts the least recently used line, written for plainness."""

    def __init__(self, size, ways, line):
        self.sets, self.ways, self.line = [[] for _ in range(size // ways // line)], ways, line

    def misses(self, address, size):
        missed = False
        for line in range(address // self.line, (address + size - 1) // self.line + 1):
            lines = self.sets[line % len(self.sets)]
            missed |= line not in lines
            lines[:] = [line, *(other for other in lines if other != line)][: self.ways]
        return missed
