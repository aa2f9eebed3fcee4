"""What the tests of simulation on each CPU share."""

from commands import run
from paths import ARCPROF, TESTS
from readers.report import Report

PROGRAMS = TESTS / "programs/simulation"
CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=262144,8,64"]
SIMULATE = ["--cache-sim=yes", "--branch-sim=yes", *CACHES]


def profile(folder, launcher, tool, *arguments, **options):
    output = folder / "out"
    run(*launcher, f"--tool={tool}", f"--{tool}-out-file={output}", *arguments, **options)
    return Report(output)


def ours(folder, *arguments, tool="callgrind", **options):
    return profile(folder, [ARCPROF, "valgrind"], tool, *arguments, **options)


class Cache:
    """The model in its plainest form."""

    def __init__(self, size, ways, line):
        self.sets, self.ways, self.line = [[] for _ in range(size // ways // line)], ways, line

    def misses(self, address, size):
        missed = False
        for line in range(address // self.line, (address + size - 1) // self.line + 1):
            lines = self.sets[line % len(self.sets)]
            missed |= line not in lines
            lines[:] = [line, *(other for other in lines if other != line)][: self.ways]
        return missed
