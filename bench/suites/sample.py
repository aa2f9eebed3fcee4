"""Each method of `arcprof sample` beside perf's DWARF call graphs, and the two tools' shares."""

import json
import re
import shlex

from bench.harness import Bench, Table, have
from bench.measure import Command, output_of
from bench.programs import PROFILE, Workload, prepare, race_workload

LEAST_SHARE = 5
PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "1000"]
# With inlined frames, which arcprof does resolve, perf can take minutes.
PERF_REPORT = ["perf", "report", "--stdio", "--no-inline"]


def then_report(record: Command, report: Command) -> Command:
    """A launcher that records its arguments, and then reports."""
    first, second = (shlex.join(map(str, words)) for words in (record, report))
    return ["sh", "-c", f'{first} "$@" && {second} >/dev/null', "sh"]


def compare_shares(bench: Bench, workload: Workload) -> tuple[str, str]:
    """Sample one run with both tools. Return the part of our stacks that are whole, and the widest
    gap between the two shares of a large function that has a name."""
    ours: Command = [bench.arcprof, "sample", "--quiet", "-o", PROFILE, *workload.command]
    output_of([*PERF_RECORD, "-o", "perf.data", *ours], workload.folder)
    report = json.loads(
        output_of([bench.arcprof, "report", "--format", "json", PROFILE], workload.folder)
    )
    columns = "--sort", "comm,sym", "--show-nr-samples", "--field-separator", "\t"
    theirs: dict[str, int] = {}
    listing = output_of([*PERF_REPORT, "-i", "perf.data", *columns], workload.folder)
    for line in listing.splitlines():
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
    sample: Command = [bench.arcprof, "sample", "--quiet", "-o", PROFILE]
    launchers: dict[str, Command] = {name: [*sample, "--method", name] for name in methods}
    launchers["with report"] = then_report(sample, [bench.arcprof, "report", PROFILE])
    launchers["perf dwarf"] = then_report(
        [*PERF_RECORD, "--call-graph", "dwarf", "-o", PROFILE], [*PERF_REPORT, "-i", PROFILE]
    )
    for workload in prepare(bench):
        results = race_workload(bench, workload, launchers)
        slowdowns = (str(results[label].ratio) for label in launchers)
        table.row(workload.name, *slowdowns, *compare_shares(bench, workload))
