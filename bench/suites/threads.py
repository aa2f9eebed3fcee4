"""Two busy threads against one, each running the same code. It needs two idle cores."""

from bench.harness import Bench, Table, ratio
from bench.measure import timed
from bench.programs import SOURCES, under_arcprof


def run(bench: Bench) -> None:
    timed(["gcc", "-O2", "-g", "-pthread", SOURCES / "threads.c", "-o", "threads"], bench.scratch)
    table = Table("threads", "native s", "arcprof")
    for count in ("1", "2"):
        command = ["./threads", count]
        best = bench.race({"native": command, "arcprof": [*under_arcprof(bench), *command]})
        native = bench.seconds(best["native"])
        table.row(count, f"{native:.2f}", ratio(bench.seconds(best["arcprof"]) / native))
