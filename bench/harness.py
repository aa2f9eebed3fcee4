"""What a suite is given: paths, options, side-by-side timing and a table to print."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Command
from bench.paired import Result, run_paired

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Bench:
    arcprof: Path
    scratch: Path  # an empty folder for this suite, removed afterwards
    runs: int
    only: Sequence[str]  # names of the rows that were asked for; empty for all
    columns: Sequence[str]  # likewise; empty for the usual ones
    wants_memory: bool
    baseline: Path | None = None  # another build's arcprof, for the suites that compare with one

    def wants(self, row: str) -> bool:
        return not self.only or row in self.only

    def race(
        self, commands: Mapping[str, Command], folders: Sequence[Path] = (), cores: int = 1
    ) -> dict[str, Result]:
        """Run the commands by the method of paired.py. They run at the same time, so those that
        write the same files need a folder each."""
        jobs = zip(commands.values(), folders or [self.scratch] * len(commands), strict=True)
        shared = sorted(os.sched_getaffinity(0))[-cores:]
        return run_paired(dict(zip(commands, jobs)), self.runs, shared)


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
