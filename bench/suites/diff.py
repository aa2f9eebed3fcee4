"""Comparing two large profiles with stacks, beside another build if one is given."""

import shutil

from bench.harness import Bench, Table, have, megabytes, ratio
from bench.measure import BenchError, Command, peak_memory
from bench.programs import record_chromium


def run(bench: Bench) -> None:
    if not have("chromium"):
        return
    old = shutil.move(record_chromium(bench), bench.scratch / "old.arc")
    new = record_chromium(bench)
    builds = {"this build": bench.arcprof, "baseline": bench.baseline}
    commands: dict[str, Command] = {
        label: [build, "diff", old, new] for label, build in builds.items() if build
    }
    raced = bench.race(commands)
    if len({timing.last.stdout.split(b"\n")[0] for timing in raced.values()}) != 1:
        raise BenchError("the builds give different totals")
    seconds = {label: timing.cpu for label, timing in raced.items()}
    memory: dict[str, float] = {label: peak_memory(command) for label, command in commands.items()}
    table = Table(f"2 x {megabytes(new.stat().st_size)} MB", "s", "MB")
    for label in commands:
        table.row(label, f"{seconds[label]:.2f}", megabytes(memory[label]))
    if bench.baseline:
        table.row("ratio", *(ratio(f["this build"] / f["baseline"]) for f in (seconds, memory)))
