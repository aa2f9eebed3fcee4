"""Measure arcprof's speed and memory. The suites are the modules in bench/suites."""

import argparse
import importlib
import os
import pkgutil
import re
import sys
import tempfile
from pathlib import Path

from bench import suites
from bench.harness import ROOT, Bench
from bench.measure import BenchError


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(names)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where arcprof is")
    parser.add_argument("--runs", type=int, default=3, help="how often each command runs")
    parser.add_argument("--only", default="", metavar="ROW,ROW", help="measure these rows only")
    parser.add_argument("--columns", default="", metavar="A,B", help="of slowdown: these only")
    parser.add_argument("--no-memory", action="store_true", help="of slowdown: skip peak memory")
    parser.add_argument("--baseline", type=Path, metavar="BUILD", help="another build to beat")
    options = parser.parse_args()
    for name in options.suites:
        if name not in names:
            parser.error(f"there is no suite '{name}'; the suites are {', '.join(names)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else os.uname().machine}, {cores} cores, Linux {os.uname().release}"


def main() -> int:
    names = sorted(module.name for module in pkgutil.iter_modules(suites.__path__))
    options = parse_arguments(names)
    print(f"{describe_machine()}; CPU time, {options.runs} runs")
    status = 0
    for name in options.suites or names:
        suite = importlib.import_module(f"bench.suites.{name}")
        print(f"\n## {name}: {suite.__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="arcprof-bench-") as scratch:
            bench = Bench(
                arcprof=options.build.resolve() / "arcprof",
                scratch=Path(scratch),
                runs=options.runs,
                only=[row for row in options.only.split(",") if row],
                columns=[column for column in options.columns.split(",") if column],
                wants_memory=not options.no_memory,
                baseline=options.baseline and options.baseline.resolve() / "arcprof",
            )
            try:
                suite.run(bench)
            except (BenchError, FileNotFoundError) as error:
                print(f"bench: {name}: {error}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
