"""CPU time over native, and peak memory, of each way to record a profile and of Callgrind."""

from collections.abc import Mapping

from bench.harness import Bench, Table, have
from bench.measure import BenchError, Command, peak_memory, timed
from bench.paired import Figure, Result
from bench.programs import PROFILE, Workload, prepare, race_workload, under_arcprof

CALLGRIND = "callgrind"
# A table of workloads/, the cores that its commands share, and whether it has a mean.
GROUPS = ("workloads.tsv", 1, True), ("varied.tsv", 1, False), ("threads.tsv", 2, False)
STARTS = 30


def choose_launchers(bench: Bench) -> dict[str, Command]:
    sample = "sample", "--quiet", "-o", PROFILE, "--"
    ours: dict[str, Command] = {
        "run": under_arcprof(bench),
        "arcs": under_arcprof(bench, "--max-contexts", "0"),
        "stacks": under_arcprof(bench, "--stacks"),
        "mix": under_arcprof(bench, "--mix"),
        "cache": under_arcprof(bench, "--cache"),
        "heap": under_arcprof(bench, "--heap"),
        "data": under_arcprof(bench, "--data"),
        "sharing": under_arcprof(bench, "--sharing"),
        "sample": [bench.arcprof, *sample],
    }
    valgrind = "valgrind", "-q", "--tool=callgrind", "--trace-children=yes"
    theirs: dict[str, Command] = {
        CALLGRIND: [*valgrind, f"--callgrind-out-file={PROFILE}"],
        "callgrind-cache": [*valgrind, "--cache-sim=yes", f"--callgrind-out-file={PROFILE}"],
    }
    columns = bench.columns or [*ours, *([CALLGRIND] if have("valgrind") else [])]
    launchers: dict[str, Command] = {}
    for name in columns:
        if name not in ours | theirs:
            raise BenchError(f"there is no column '{name}'; they are {', '.join(ours | theirs)}")
        launchers[name] = (ours | theirs)[name]
        if bench.baseline and name in ours:
            launchers[f"old {name}"] = [bench.baseline, *ours[name][1:]]
    return launchers


def weigh(workload: Workload, label: str, launcher: Command, result: Result) -> int:
    """Callgrind is too slow to run once more. It has no second process, so its mark is enough."""
    if label.startswith(CALLGRIND):
        return result.last.largest_process
    return peak_memory([*launcher, *workload.command], workload.folder)


def measure_programs(bench: Bench, launchers: Mapping[str, Command]) -> None:
    table = Table("program", "native s", *(label.rjust(11) for label in launchers))
    everything: dict[str, Command] = {"native": [], **launchers}
    weights: dict[str, list[int]] = {}
    for name, cores, has_mean in GROUPS:
        rows = []
        for workload in prepare(bench, name):
            results = race_workload(bench, workload, launchers, cores)
            rows.append([results[label].ratio for label in launchers])
            table.row(workload.name, f"{results['native'].cpu:.2f}", *map(str, rows[-1]))
            if bench.wants_memory:
                weights[workload.name] = [
                    weigh(workload, *each, results[each[0]]) for each in everything.items()
                ]
        if has_mean and len(rows) > 1:
            table.row("geometric mean", "", *(str(Figure.geometric_mean(c)) for c in zip(*rows)))
    if weights:
        table = Table("peak MB", *everything)
        for name, sizes in weights.items():
            table.row(name, *(f"{size / 1e6:.0f}" for size in sizes))


def measure_start(bench: Bench, launchers: Mapping[str, Command]) -> None:
    """This is what a user waits, so each runs alone. The first run fills the cache of lines."""
    table = Table("true", "wall ms".rjust(11), "CPU ms".rjust(11))
    for label, launcher in launchers.items():
        runs = [timed([*launcher, "true"], bench.scratch) for _ in range(STARTS + 1)][1:]
        columns = sorted(run.wall * 1000 for run in runs), sorted(run.cpu * 1000 for run in runs)
        middle = slice(STARTS // 4, -(STARTS // 4))
        table.row(label, *(str(Figure.of(column[middle])) for column in columns))


def run(bench: Bench) -> None:
    launchers = choose_launchers(bench)
    if list(bench.only) != ["true"]:
        measure_programs(bench, launchers)
    if bench.wants("true"):
        measure_start(bench, launchers)
