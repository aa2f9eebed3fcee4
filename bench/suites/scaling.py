"""What involves the engine each time, done very often, and then a quarter as often."""

import shutil

from bench.harness import Bench, Table
from bench.measure import BenchError, timed
from bench.paired import Figure
from bench.programs import SOURCES, under_arcprof

PLUGINS = 1000
# A job of workloads/scaling.c, how often it is done, and the options of `arcprof run`.
ROWS: list[tuple[str, int, list[str]]] = [
    ("getppid", 1_000_000, ["--time"]),
    ("write", 1_000_000, ["--time"]),
    ("threads", 4000, []),
    ("threads-in-turn", 4000, []),
    ("dlclose", PLUGINS, []),
    ("dlclose-each", PLUGINS, []),
]


def make_plugins(bench: Bench) -> None:
    (bench.scratch / "plugin.c").write_text("int answer(void) { return 42; }\n")
    timed(["gcc", "-O2", "-g", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"], bench.scratch)
    for number in range(PLUGINS):
        shutil.copy(bench.scratch / "plugin.so", bench.scratch / f"plugin{number}.so")


def measure(bench: Bench, job: str, count: int, options: list[str]) -> tuple[float, Figure]:
    """Return the native seconds, and the slowdown."""
    command = ["./scaling", job, str(count)]
    raced = bench.race({"native": command, "arcprof": [*under_arcprof(bench, *options), *command]})
    if any(timing.last.stdout.split() != [b"%d" % count] for timing in raced.values()):
        raise BenchError(f"{job}: not all {count} were done")
    return raced["native"].cpu, raced["arcprof"].ratio


def run(bench: Bench) -> None:
    timed(["gcc", "-O2", "-g", "-pthread", SOURCES / "scaling.c", "-o", "scaling"], bench.scratch)
    make_plugins(bench)
    table = Table("job", "how often", "native s", "arcprof", "at a quarter")
    for job, count, options in ROWS:
        if bench.wants(job):
            native, ours = measure(bench, job, count, options)
            slowdowns = str(ours), str(measure(bench, job, count // 4, options)[1])
            table.row(" ".join([job, *options]), f"{count:,}", f"{native:.2f}", *slowdowns)
