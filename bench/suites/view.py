"""Writing and opening the browser view of the `compiler` workload, with stacks."""

import shutil

from bench.harness import ROOT, Bench, Table, have, megabytes
from bench.measure import Command, peak_memory, timed
from bench.programs import PROFILE, prepare, under_arcprof


def run(bench: Bench) -> None:
    if not have("chromium", "npm"):
        return
    workload = next(prepare(bench, only="compiler"))
    timed([*under_arcprof(bench, "--stacks"), *workload.command], workload.folder)
    page = bench.scratch / "page.html"
    command: Command = [bench.arcprof, "view", "-o", page, workload.folder / PROFILE]
    writing = bench.race({"view": command})["view"]
    timed([ROOT / "scripts/web-modules.sh", "all"])
    browser = str(shutil.which("chromium"))
    printed = timed(["node", ROOT / "web/test/time.js", browser, page, str(bench.runs)]).stdout
    table = Table("compiler", "figure")
    table.row("file, MB", megabytes(page.stat().st_size))
    table.row("writing, s", f"{bench.seconds(writing):.2f}")
    table.row("writing, MB", megabytes(peak_memory(command)))
    for line in printed.decode().splitlines():
        table.row(*line.split("\t"))
