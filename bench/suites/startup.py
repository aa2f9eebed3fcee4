"""The fixed cost of a run: `true`, profile written."""

from bench.harness import Bench, Table
from bench.measure import Command
from bench.programs import under_arcprof, under_callgrind


def run(bench: Bench) -> None:
    commands: dict[str, Command] = {"native": ["true"], "arcprof": [*under_arcprof(bench), "true"]}
    if bench.with_valgrind:
        commands["Callgrind"] = [*under_callgrind(), "true"]
    table = Table("true", "ms")
    for label, timing in bench.race(commands, runs=10 * bench.runs).items():
        table.row(label, f"{bench.seconds(timing) * 1000:.1f}")
