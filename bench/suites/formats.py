"""Reading large profiles: speed beside callgrind_annotate, and memory against the file's size."""

import json
import random
from pathlib import Path

from bench.harness import Bench, Table, have, megabytes
from bench.measure import BenchError, peak_memory, timed

MB = 10**6


def write_callgrind(path: Path, size: int) -> int:
    """Costs by instruction, as --dump-instr=yes gives for a large program. Returns the total."""
    rng = random.Random(1)
    total, inclusive = 0, [0]
    with path.open("w") as out:
        out.write("# callgrind format\nversion: 1\ncreator: callgrind-3.19.0\ncmd: ./large\n")
        out.write("positions: instr line\nevents: Ir\n\nob=(1) /large\n")
        while out.tell() < size:
            number, runs = len(inclusive), rng.randrange(1, 10 ** rng.randint(1, 5))
            lines = [f"fl=({number}) src/file{number % 999}.c\nfn=({number}) function{number}"]
            lines.append(f"{number << 12:#x} {rng.randrange(1000, 5000)} {runs}")
            length, below = rng.randrange(20, 300), 0
            for step in rng.choices(["*", "*", "*", "+1", "+2", "-2"], k=length):
                lines.append(f"+{rng.randint(1, 7)} {step} {runs}")
            for callee in range(number - 1, max(number - 5, 0), -1) if number % 12 else []:
                below += inclusive[callee] // 4
                lines.append(f"cfi=({callee})\ncfn=({callee})\ncalls={runs} {callee << 12:#x} 1")
                lines.append(f"+5 * {inclusive[callee] // 4}")
            inclusive.append(runs * (length + 1) + below)
            total += runs * (length + 1)
            out.write("\n".join(lines) + "\n\n")
        out.write(f"totals: {total}\n")
    return total


def write_xdebug(path: Path, size: int) -> int:
    """A block for every call of the same 2,000 functions. Returns the total."""
    rng = random.Random(1)
    blocks, cost_of_blocks = [], 0
    for _ in range(100000):
        leaf, caller = rng.randrange(1000), rng.randrange(1000, 2000)
        inner, outer = rng.randrange(5000), rng.randrange(500)
        callee = caller % 1000 if leaf % 4 else caller * (leaf % 16 + 1) % 1000
        blocks.append(
            f"fl=({callee})\nfn=({callee})\n{callee % 90} {inner} 64\n\n"
            f"fl=({caller})\nfn=({caller})\n7 {outer} 0\ncfl=({callee})\ncfn=({callee})\n"
            f"calls=1 0 0\n{8 + leaf % 16} {inner} 64\n\n"
        )
        cost_of_blocks += inner + outer
    text, total = "".join(blocks), 0
    with path.open("w") as out:
        out.write("version: 1\ncreator: xdebug 3.2.0 (PHP 8.2.0)\ncmd: index.php\npart: 1\n")
        out.write("positions: line\n\nevents: Time_(10ns) Memory_(bytes)\n\n")
        out.writelines(f"fl=({n}) /app/Class{n}.php\nfn=({n}) Class{n}->run\n" for n in range(2000))
        while out.tell() < size:
            out.write(text)
            total += cost_of_blocks
        out.write(f"summary: {total} 0\n")
    return total


def check_total(bench: Bench, path: Path, expected: int) -> None:
    report = json.loads(timed([bench.arcprof, "report", "--format", "json", path]).stdout)
    if report["totals"][report["events"][0]] != expected or report["warnings"]:
        raise BenchError(f"{path.name} was misread: {report['totals']} {report['warnings']}")


def measure_speed(bench: Bench) -> None:
    table = Table("50 MB file", "callgrind_annotate, s", "report, s", "faster by", "report, MB")
    for name, write in ("instructions", write_callgrind), ("xdebug", write_xdebug):
        path = bench.scratch / name
        check_total(bench, path, write(path, 50 * MB))
        report: list[str | Path] = [bench.arcprof, "report", path]
        raced = bench.race({"ours": report, "theirs": ["callgrind_annotate", path]})
        ours, theirs = raced["ours"].cpu, raced["theirs"].cpu
        memory = megabytes(peak_memory(report))
        table.row(name, f"{theirs:.1f}", f"{ours:.2f}", str(raced["theirs"].ratio), memory)


def measure_memory(bench: Bench) -> None:
    table = Table("Xdebug file, MB", "report, s", "MB a second", "peak MB")
    path = bench.scratch / "xdebug"
    for size in 20 * MB, 2000 * MB:
        check_total(bench, path, write_xdebug(path, size))
        report: list[str | Path] = [bench.arcprof, "report", path]
        seconds, actual = timed(report).cpu, path.stat().st_size
        memory = megabytes(peak_memory(report))
        table.row(f"{actual // MB:,}", f"{seconds:.2f}", f"{actual / MB / seconds:.0f}", memory)


def run(bench: Bench) -> None:
    if bench.wants("speed") and have("callgrind_annotate"):
        measure_speed(bench)
    if bench.wants("memory"):
        measure_memory(bench)
