"""Reports on a gmon.out of 20,000 functions and 200,000 arcs, beside GNU gprof."""

import random
import struct
from pathlib import Path

from bench.harness import Bench, Table, have, megabytes
from bench.measure import BenchError, peak_memory, timed

FUNCTIONS, CALLS_EACH, FUNCTIONS_PER_FILE = 20_000, 10, 500
BASE, CALL_SIZE, FUNCTION_SIZE = 0x400000, 5, 64
REPORTS: dict[str, list[str]] = {"graph": [], "flat": ["-p"], "lines": ["-l"]}


def choose_callees(count: int, chance: random.Random) -> list[list[int]]:
    """Calls lead forwards, which keeps the graph shallow, but for a few that close small cycles."""
    callees = []
    for caller in range(count):
        layer_end = min((caller // (count // 50) + 1) * (count // 50), count - 2 * CALLS_EACH)
        callees.append(chance.sample(range(layer_end, count), CALLS_EACH))
    for first in range(0, count, 100):
        callees[first][0], callees[first + 1][0] = first + 1, first
    return callees


def write_source(path: Path, first: int, callees: list[list[int]]) -> None:
    """Assembly with a line table, since a compiler would take minutes over so many functions."""
    lines = [f'.file 1 "{path.stem}.c"', ".text"]
    for function in range(first, first + FUNCTIONS_PER_FILE):
        name, line = f"f{function}", (function - first) * (CALLS_EACH + 2) + 1
        lines += [f".globl {name}", f".type {name},@function", f"{name}:", f".loc 1 {line}"]
        lines.append(f".nops {CALL_SIZE}")
        for site, callee in enumerate(callees[function]):
            lines += [f".loc 1 {line + 1 + site}", f"call f{callee}"]
        lines += ["ret", f".size {name},.-{name}", f".balign {FUNCTION_SIZE}"]
    path.write_text("\n".join(lines) + "\n")


def write_profile(path: Path, callees: list[list[int]], chance: random.Random) -> None:
    size = len(callees) * FUNCTION_SIZE
    bins = chance.choices([0, 1, 5], weights=[90, 8, 2], k=size // 4)
    parts = [struct.pack("<4sI12x", b"gmon", 1)]
    parts.append(struct.pack("<BQQII15sc", 0, BASE, BASE + size, len(bins), 100, b"seconds", b"s"))
    parts.append(struct.pack(f"<{len(bins)}H", *bins))
    for caller, targets in enumerate(callees):
        for site, callee in enumerate(targets):
            ends = (caller * FUNCTION_SIZE + CALL_SIZE * (site + 1), callee * FUNCTION_SIZE + 1)
            parts.append(struct.pack("<BQQI", 1, *(BASE + e for e in ends), chance.randint(1, 999)))
    path.write_bytes(b"".join(parts))


def prepare(folder: Path, count: int) -> list[Path]:
    folder.mkdir()
    chance = random.Random(count)
    callees = choose_callees(count, chance)
    objects = []
    for first in range(0, count, FUNCTIONS_PER_FILE):
        source = folder / f"part{first}.s"
        write_source(source, first, callees)
        objects.append(source.with_suffix(".o"))
        timed(["as", "--gdwarf-4", source, "-o", objects[-1]])
    (folder / "end.s").write_text(".globl etext\netext: ret\n")
    timed(["as", "end.s", "-o", "end.o"], folder)
    timed(["ld", f"-Ttext={BASE:#x}", "-e", "f0", *objects, "end.o"], folder)
    write_profile(folder / "gmon.out", callees, chance)
    return [folder / "a.out", folder / "gmon.out"]


def run(bench: Bench) -> None:
    if not have("gprof", "as", "ld"):
        return
    small = prepare(bench.scratch / "small", FUNCTIONS)
    large = prepare(bench.scratch / "large", 10 * FUNCTIONS)
    table = Table("report", "gprof s", "arcprof s", "faster by", "10x input costs", "MB")
    for name, options in REPORTS.items():
        if not bench.wants(name):
            continue
        ours: list[str | Path] = [bench.arcprof, "gprof", "-b", *options]
        raced = bench.race({
            "ours": [*ours, *small],
            "theirs": ["gprof", "-b", *options, *small],
            "large": [*ours, *large],
        })
        if raced["ours"].last.stdout != raced["theirs"].last.stdout:
            raise BenchError(f"the {name} report differs from gprof's")
        seconds = f"{raced['theirs'].cpu:.2f}", f"{raced['ours'].cpu:.3f}"
        ratios = str(raced["theirs"].ratio), str(raced["large"].ratio)
        table.row(name, *seconds, *ratios, megabytes(peak_memory([*ours, *small])))
