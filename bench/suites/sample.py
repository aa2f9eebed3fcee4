"""The cost of `arcprof sample` and its agreement with perf, beside perf's DWARF call graphs."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from bench.harness import Bench, Table, have, ratio
from bench.measure import BenchError, Command
from bench.programs import PROFILE, Workload, prepare

LEAST_SHARE = 5
PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "1000", "-o", "perf.data"]
# With inlined frames, which arcprof does resolve, perf can take minutes.
PERF_REPORT = ["perf", "report", "--stdio", "--no-inline", "-i", "perf.data"]


def output_of(command: Command, folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BenchError(f"{command[0]} failed: {done.stderr}")
    return done.stdout


def then_report(record: Command, report: Command) -> Command:
    return ["sh", "-c", " && ".join(shlex.join(map(str, words)) for words in (record, report))]


def compare_shares(bench: Bench, workload: Workload) -> tuple[str, str]:
    """Sample one run with both tools. Return the part of our stacks that are whole, and the widest
    gap between the two shares of a large function that has a name."""
    ours: Command = [bench.arcprof, "sample", "--quiet", "-o", PROFILE, *workload.command]
    output_of([*PERF_RECORD, *ours], workload.folder)
    report = json.loads(
        output_of([bench.arcprof, "report", "--format", "json", PROFILE], workload.folder)
    )
    columns = "--sort", "comm,sym", "--show-nr-samples", "--field-separator", "\t"
    theirs: dict[str, int] = {}
    for line in output_of([*PERF_REPORT, *columns], workload.folder).splitlines():
        row = re.match(r"[^#]*%\s+(\d+)\s+(\S+)\s+\[.\] ([^\t@]*)", line)
        if row and row[2] != "arcprof":
            theirs[row[3].strip()] = theirs.get(row[3].strip(), 0) + int(row[1])
    shares: dict[str, float] = {}
    for function in report["functions"]:
        if not function["inlined"]:
            name = function["name"].partition("(")[0]
            cost = function["self_with_inlined"]["cpu_ns"] / report["totals"]["cpu_ns"]
            shares[name] = shares.get(name, 0) + 100 * cost
    total = sum(theirs.values())
    pairs = [(shares[name], 100 * theirs[name] / total) for name in shares.keys() & theirs.keys()]
    gaps = [abs(a - b) for a, b in pairs if max(a, b) >= LEAST_SHARE]
    whole = 1 - int(report["facts"]["cut_stacks"]) / int(report["facts"]["samples"])
    return f"{whole:.1%}", f"{max(gaps):.1f}" if gaps else ""


def run(bench: Bench) -> None:
    if not have("perf"):
        return
    methods = "perf", "ptrace", "timer"
    table = Table("program", *methods, "with report", "perf dwarf", "whole stacks", "widest gap")
    for workload in prepare(bench):
        sample: Command = [bench.arcprof, "sample", "--quiet", "-o", PROFILE]
        commands = {name: [*sample, "--method", name, *workload.command] for name in methods}
        reports = {
            "with report": then_report(commands["perf"], [bench.arcprof, "report", PROFILE]),
            "perf dwarf": then_report(
                [*PERF_RECORD, "--call-graph", "dwarf", *workload.command], PERF_REPORT
            ),
        }
        best = bench.race({"native": workload.command, **commands, **reports}, workload.folder)
        native = best.pop("native")
        if any(best[name].stdout != native.stdout for name in methods):
            raise BenchError(f"{workload.name}: the output changed under arcprof sample")
        slowdowns = (ratio(bench.seconds(t) / bench.seconds(native)) for t in best.values())
        table.row(workload.name, *slowdowns, *compare_shares(bench, workload))
