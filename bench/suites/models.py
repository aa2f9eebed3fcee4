"""Write-backs, prefetching and cache use, beside Callgrind's."""

import itertools
import json

from bench.harness import Bench, Table, have
from bench.measure import BenchError, timed
from bench.programs import SOURCES

CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=1048576,16,64"]
KERNELS = {"streams": "fill,copy,backwards", "all": "all"}
ROUNDS = "30"
MANY = 1_000_000  # a smaller total is mostly that of start-up, which Valgrind changes
# Each option, and the events that show it.
ROWS = {
    "simulate-wb": ["DLdmr", "DLdmw"],
    "simulate-hwpref": ["DLmr", "DLmw"],
    "cacheuse": ["AcCost1", "SpLoss1", "AcCost2", "SpLoss2"],
}


def totals(bench: Bench, name: str) -> dict[str, int]:
    report = timed([bench.arcprof, "report", "--format=json", f"{name}.out"], bench.scratch)
    return dict(json.loads(report.stdout)["totals"])


def run(bench: Bench) -> None:
    if not have("valgrind"):
        return
    timed(["gcc", "-O2", "-g", SOURCES / "memory.c", "-o", "memory"], bench.scratch)
    launchers = {"ours": [str(bench.arcprof), "valgrind"], "theirs": ["valgrind"]}
    table = Table("option", "kernels", "arcprof s", "faster by", "largest difference")
    for (option, events), kernels in itertools.product(ROWS.items(), KERNELS):
        if not bench.wants(option) and not bench.wants(kernels):
            continue
        words = ["--tool=callgrind", *CACHES, f"--{option}=yes"]
        program = ["./memory", KERNELS[kernels], ROUNDS]
        raced = bench.race(
            {
                name: [*launcher, *words, f"--callgrind-out-file={name}.out", *program]
                for name, launcher in launchers.items()
            }
        )
        if raced["ours"].last.stdout != raced["theirs"].last.stdout:
            raise BenchError(f"{option}: the program's output differs")
        ours, theirs = totals(bench, "ours"), totals(bench, "theirs")
        many = [event for event in events if theirs[event] > MANY]
        difference = max(abs(ours[event] / theirs[event] - 1) for event in many)
        cells = f"{raced['ours'].cpu:.2f}", str(raced["theirs"].ratio), f"{difference:.3%}"
        table.row(f"--{option}", kernels, *cells)
