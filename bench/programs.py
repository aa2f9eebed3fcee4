"""The tables of programs in workloads/, and their cost under a set of profilers."""

import csv
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.harness import ROOT, Bench
from bench.measure import BenchError, Command, timed
from bench.paired import Result

SOURCES = ROOT / "bench" / "workloads"
PROFILE = "profile.out"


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


def record_compiler(bench: Bench) -> Path:
    workload = next(prepare(bench, only="compiler"))
    timed([*under_arcprof(bench), *workload.command], workload.folder)
    return workload.folder / PROFILE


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


def race_workload(
    bench: Bench, workload: Workload, launchers: Mapping[str, Command], cores: int = 1
) -> dict[str, Result]:
    """Run it as "native" and under each launcher, which must write PROFILE and change no output."""
    commands = {label: [*prefix, *workload.command] for label, prefix in launchers.items()}
    copies = [workload.folder.with_name(f"{workload.name} {label}") for label in launchers]
    for copy in copies:
        shutil.copytree(workload.folder, copy, symlinks=True)
    results = bench.race({"native": workload.command} | commands, [workload.folder, *copies], cores)
    for label, copy in zip(launchers, copies):
        if results[label].last.stdout != results["native"].last.stdout:
            raise BenchError(f"{workload.name}: the output changed under {label}")
        if not any(profile.stat().st_size for profile in copy.glob(PROFILE)):
            raise BenchError(f"{workload.name}: {label} wrote no profile")
        shutil.rmtree(copy)
    return results
