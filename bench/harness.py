"""What a suite is given: paths, options, side-by-side timing and a table to print."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Command, Timing, timed

ROOT = Path(__file__).resolve().parent.parent
LONG_RUN_SECONDS = 8


@dataclass(frozen=True)
class Bench:
    arcprof: Path
    scratch: Path  # an empty folder for this suite, removed afterwards
    runs: int
    use_cpu_time: bool
    with_valgrind: bool  # the slow comparisons with Valgrind were asked for
    only: Sequence[str]  # names of the rows that were asked for; empty for all
    baseline: Path | None = None  # another build's arcprof, for the suites that compare with one

    def wants(self, row: str) -> bool:
        return not self.only or row in self.only

    def seconds(self, timing: Timing) -> float:
        return timing.cpu if self.use_cpu_time else timing.wall

    def race(
        self, commands: Mapping[str, Command], cwd: Path | None = None, runs: int | None = None
    ) -> dict[str, Timing]:
        """Run the commands in turn, several times over, and keep the best run of each.

        Taking turns gives each the same share of a machine's noise. A long run is not repeated.
        """
        best: dict[str, Timing] = {}
        for _ in range(runs or self.runs):
            for label, command in commands.items():
                if label not in best or best[label].wall < LONG_RUN_SECONDS:
                    timing = timed(command, cwd or self.scratch)
                    best[label] = min(timing, best.get(label, timing), key=self.seconds)
        return best


def have(*programs: str) -> bool:
    """Tell whether all of these are on PATH, and say so if one is not."""
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        print(f"(skipped: needs {', '.join(missing)})")
    return not missing


class Table:
    """A Markdown table that is printed a row at a time, ready for docs/performance.md."""

    def __init__(self, first: str, *headings: str) -> None:
        self.widths = [max(len(first), 18), *(max(len(heading), 8) for heading in headings)]
        print()
        self.row(first, *headings)
        self.row("-" * self.widths[0], *("-" * (width - 1) + ":" for width in self.widths[1:]))

    def row(self, name: str, *cells: str) -> None:
        padded = (cell.rjust(width) for cell, width in zip(cells, self.widths[1:], strict=True))
        print("|", " | ".join([name.ljust(self.widths[0]), *padded]), "|", flush=True)


def ratio(value: float) -> str:
    return f"{value:.2f}x"


def megabytes(size: float) -> str:
    return f"{size / 1e6:.1f}"
