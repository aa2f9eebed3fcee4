"""The drop-ins for callgrind_annotate and cg_annotate on large files, beside Valgrind's scripts."""

import os
import random
import re
from pathlib import Path

from bench.harness import Bench, Table, have
from bench.measure import BenchError
from bench.suites.formats import MB, write_callgrind, write_xdebug

SIZE = 50 * MB


def write_cachegrind(path: Path, size: int) -> int:
    rng = random.Random(1)
    totals, number = [0] * 9, 0
    with path.open("w") as out:
        out.write("desc: D1 cache: 32768 B, 64 B, 8-way associative\ncmd: ./large\n")
        out.write("events: Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw\n")
        while out.tell() < size:
            number += 1
            runs, length = rng.randrange(1, 10 ** rng.randint(1, 7)), rng.randrange(5, 60)
            costs = [runs * 4, 1, 1, runs, runs // 50, 0, runs // 2, 0, 0]
            text = " ".join(map(str, costs))
            out.write(f"fl=src/file{number // 40}.c\nfn=function{number}\n")
            out.writelines(f"{number % 40 * 60 + line + 1} {text}\n" for line in range(length))
            totals = [total + cost * length for total, cost in zip(totals, costs)]
        out.write(f"summary: {' '.join(map(str, totals))}\n")
    return totals[0]


def write_many_files(path: Path, _size: int) -> int:
    """40,000 functions, each in a file of its own with 89 lines and two events."""
    rng = random.Random(1)
    totals = [0, 0]
    with path.open("w") as out:
        out.write("version: 1\ncmd: ./large\npositions: line\nevents: Ir Dr\n")
        for number in range(1, 40_001):
            out.write(f"\nfl=({number}) src/file{number}.c\nfn=({number}) function{number}\n")
            for line in range(1, 90):
                costs = rng.randrange(1, 10_000), rng.randrange(1, 1_000)
                out.write(f"{line} {costs[0]} {costs[1]}\n")
                totals = [totals[0] + costs[0], totals[1] + costs[1]]
        out.write(f"\ntotals: {totals[0]} {totals[1]}\n")
    return totals[0]


ROWS = [
    ("instructions", write_callgrind, ["callgrind_annotate"]),
    ("inclusive-tree", write_callgrind, ["callgrind_annotate", "--inclusive=yes", "--tree=both"]),
    ("xdebug", write_xdebug, ["callgrind_annotate"]),
    ("many-files", write_many_files, ["callgrind_annotate", "--auto=no"]),
    ("cachegrind", write_cachegrind, ["cg_annotate"]),
]


def run(bench: Bench) -> None:
    prefix = os.environ.get("ARCPROF_VALGRIND_327")
    folder = f"{prefix}/bin/" if prefix else ""
    if not have(folder + "callgrind_annotate", folder + "cg_annotate"):
        return
    table = Table("file", "script, s", "arcprof, s", "faster by")
    for name, write, (script, *options) in ROWS:
        if not bench.wants(name):
            continue
        path = bench.scratch / name
        total = write(path, SIZE)
        raced = bench.race(
            {
                "ours": [bench.arcprof, script, *options, path],
                "theirs": [folder + script, *options, path],
            }
        )
        for label, timing in raced.items():
            if not re.search(f"(?m)^{total:,} .*PROGRAM TOTALS".encode(), timing.last.stdout):
                raise BenchError(f"{name}: {label} did not print the total {total:,}")
        ours, theirs = raced["ours"].cpu, raced["theirs"].cpu
        table.row(name, f"{theirs:.1f}", f"{ours:.2f}", str(raced["theirs"].ratio))
        path.unlink()
