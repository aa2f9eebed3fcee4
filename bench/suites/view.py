"""Writing and opening the browser view of large profiles."""

import shutil
from pathlib import Path

from bench.harness import ROOT, Bench, Table, have, megabytes, ratio
from bench.measure import Command, peak_memory, timed
from bench.programs import record_chromium, record_compiler


def measure(bench: Bench, name: str, profile: Path, baseline: Path | None) -> None:
    page = bench.scratch / "page.html"
    commands: dict[str, Command] = {"ours": [bench.arcprof, "view", "-o", page, profile]}
    if baseline:
        commands["baseline"] = [baseline, "view", "-o", bench.scratch / "baseline.html", profile]
    seconds = {label: timing.cpu for label, timing in bench.race(commands).items()}
    memory = {label: peak_memory(command) for label, command in commands.items()}
    table = Table(name, "figure")
    table.row("profile, MB", megabytes(profile.stat().st_size))
    table.row("page, MB", megabytes(page.stat().st_size))
    table.row("writing, s", f"{seconds['ours']:.2f}")
    table.row("writing, MB", megabytes(memory["ours"]))
    if baseline:
        table.row("time / baseline", ratio(seconds["ours"] / seconds["baseline"]))
        table.row("memory / baseline", ratio(memory["ours"] / memory["baseline"]))
    browser = str(shutil.which("chromium"))
    printed = timed(["node", ROOT / "web/test/time.js", browser, page, str(bench.runs)]).stdout
    for line in printed.decode().splitlines():
        table.row(*line.split("\t"))


def run(bench: Bench) -> None:
    if not have("chromium", "npm"):
        return
    timed([ROOT / "scripts/web-modules.sh", "all"])
    if bench.wants("compiler"):
        measure(bench, "compiler", record_compiler(bench), None)
    if bench.wants("chromium"):
        measure(bench, "chromium", record_chromium(bench), bench.baseline)
