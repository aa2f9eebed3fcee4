"""Merging up to 1,000 profiles: time against their number, and memory against that for one."""

import json
import random
import shutil
from pathlib import Path

from bench.harness import Bench, Table, megabytes, ratio
from bench.measure import BenchError, Command, peak_memory, timed

FUNCTIONS, LINES, KINDS = 2000, 15, 20
COUNTS = 1, 10, 100, 1000


def write_rank(path: Path, seed: int) -> int:
    """One program with other costs. Nine in ten of its functions run. Returns the total."""
    rng = random.Random(seed)
    total = 0
    with path.open("w") as out:
        out.write(f"# callgrind format\npid: {seed + 1}\ncmd: ./solver\nevents: Ir\nob=/solver\n")
        for number in (n for n in range(FUNCTIONS) if rng.random() < 0.9):
            cost = rng.randrange(10**6)
            out.write(f"fl=file{number // 20}.c\nfn=function{number}\n")
            out.writelines(f"{number % 20 * LINES + line + 1} {cost}\n" for line in range(LINES))
            out.write(f"fl=main.c\nfn=main\ncfi=file{number // 20}.c\ncfn=function{number}\n")
            out.write(f"calls=1 1\n{number + 1} {cost * LINES}\n")
            total += cost * LINES
    return total


def run(bench: Bench) -> None:
    totals = [write_rank(bench.scratch / f"kind{kind}", kind) for kind in range(KINDS)]
    for rank in range(max(COUNTS)):
        shutil.copy(bench.scratch / f"kind{rank % KINDS}", bench.scratch / f"rank{rank}")
    table = Table("profiles", "seconds", "ms each", "peak MB", "memory over one")
    output, peaks = bench.scratch / "sum.arc", []
    for count in COUNTS:
        paths = [bench.scratch / f"rank{rank}" for rank in range(count)]
        command: Command = [bench.arcprof, "merge", "-o", output, *paths]
        seconds = bench.race({"merge": command})["merge"].cpu
        peaks.append(peak_memory(command))
        report = json.loads(timed([bench.arcprof, "report", "--format=json", output]).stdout)
        if report["totals"]["Ir"] != sum(totals[rank % KINDS] for rank in range(count)):
            raise BenchError(f"the sum of {count} profiles is wrong")
        each = f"{1000 * seconds / count:.1f}"
        memory = megabytes(peaks[-1]), ratio(peaks[-1] / peaks[0])
        table.row(f"{count:,}", f"{seconds:.2f}", each, *memory)
