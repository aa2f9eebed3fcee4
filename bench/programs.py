"""The tables of programs in workloads/, and their cost under a set of profilers."""

import csv
import os
import shlex
import statistics
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.harness import ROOT, Bench, Table, megabytes, ratio
from bench.measure import BenchError, Command, peak_memory, timed

SOURCES = ROOT / "bench" / "workloads"
PROFILE = "profile.out"
# Its waiting threads spin for minutes under Valgrind, which runs one thread at a time.
TOO_SLOW_FOR_VALGRIND = "openmp"
MOST_SECONDS_TO_WEIGH = 45  # memory takes a run of its own


@dataclass(frozen=True)
class Workload:
    name: str
    folder: Path  # where it was prepared, and where it runs
    command: list[str]


def prepare(bench: Bench, table: str = "workloads.tsv", only: str = "") -> Iterator[Workload]:
    """Build and yield the chosen programs of a table, or just the one named `only`."""
    with (SOURCES / table).open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        if row["name"] == only if only else bench.wants(row["name"]):
            folder = bench.scratch / row["name"]
            folder.mkdir()
            (folder / "src").symlink_to(SOURCES)  # a path that needs no quoting
            steps = row["prepare"].replace("{src}", "src")
            if subprocess.run(steps, shell=True, cwd=folder).returncode:
                raise BenchError(f"cannot prepare {row['name']}: {steps}")
            yield Workload(row["name"], folder, shlex.split(row["command"].replace("{src}", "src")))


def under_arcprof(bench: Bench, *options: str) -> Command:
    return [bench.arcprof, "run", "--quiet", *options, "-o", PROFILE, "--"]


def under_callgrind(*options: str) -> Command:
    return ["valgrind", "-q", "--tool=callgrind", *options, f"--callgrind-out-file={PROFILE}"]


def record_chromium(bench: Bench) -> Path:
    """Profile Chromium's start with stacks. A baseline records it, so that both builds read it."""
    profile = bench.scratch / "chromium.arc"
    offline = "quic", "background-networking", "component-update", "sync"
    page: Command = [
        *("chromium", "--headless", "--no-first-run", "--disable-gpu"),
        *(f"--disable-{part}" for part in offline),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *(f"--user-data-dir={bench.scratch / 'chromium'}", "--dump-dom", "about:blank"),
    ]
    timed([bench.baseline or bench.arcprof, "run", "--stacks", "-o", profile, "--", *page])
    return profile


def measure_row(
    bench: Bench, workload: Workload, launchers: Mapping[str, Command]
) -> tuple[float, dict[str, float], dict[str, int]]:
    """Return the native seconds, each launcher's slowdown, and the peak memory of each and all."""
    commands = {label: [*prefix, *workload.command] for label, prefix in launchers.items()}
    commands = {"native": [*workload.command], **commands}
    timings = bench.race(commands, workload.folder)
    native = timings.pop("native")
    profile = workload.folder / PROFILE
    memory = {}
    for label, command in commands.items():
        if label in timings and timings[label].stdout != native.stdout:
            raise BenchError(f"{workload.name}: the output changed under {label}")
        if label in timings and timings[label].wall > MOST_SECONDS_TO_WEIGH:
            continue
        profile.unlink(missing_ok=True)
        memory[label] = peak_memory(command, workload.folder)
        if label in timings and not (profile.exists() and profile.stat().st_size):
            raise BenchError(f"{workload.name}: {label} wrote no profile")
    seconds = bench.seconds(native)
    return seconds, {label: bench.seconds(t) / seconds for label, t in timings.items()}, memory


def compare(bench: Bench, table: str, ours: Command, callgrind: Command) -> None:
    """Print the slowdown and the peak memory of each program of a table."""
    launchers = {"arcprof": ours} | ({"Callgrind": callgrind} if bench.with_valgrind else {})
    columns = ["native", *launchers]
    leads = ["faster by"] if bench.with_valgrind else []
    out = Table("program", "native s", *launchers, *leads, *(f"{label} MB" for label in columns))

    def cells(slowdowns: Mapping[str, float]) -> list[str]:
        shown = [ratio(slowdowns[label]) if label in slowdowns else "" for label in launchers]
        if "Callgrind" in slowdowns:
            return [*shown, ratio(slowdowns["Callgrind"] / slowdowns["arcprof"])]
        return shown + [""] * len(leads)

    rows: list[dict[str, float]] = []
    for workload in prepare(bench, table):
        usable = {"arcprof": ours} if workload.name == TOO_SLOW_FOR_VALGRIND else launchers
        seconds, slowdowns, memory = measure_row(bench, workload, usable)
        rows.append(slowdowns)
        out.row(
            workload.name,
            f"{seconds:.2f}",
            *cells(slowdowns),
            *(megabytes(memory[label]) if label in memory else "" for label in columns),
        )

    def mean_row(name: str, chosen: list[dict[str, float]], labels: list[str]) -> None:
        means = {label: statistics.geometric_mean(row[label] for row in chosen) for label in labels}
        out.row(name, "", *cells(means), *[""] * len(columns))

    complete = [row for row in rows if len(row) == len(launchers)]
    if rows:
        mean_row("geometric mean", rows, list(launchers) if complete == rows else ["arcprof"])
    if complete and complete != rows:
        mean_row(f"without {TOO_SLOW_FOR_VALGRIND}", complete, list(launchers))
