"""Opening the compiler's profile in the explorer, and the time that its keys take."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from bench.harness import Bench, Table, megabytes
from bench.measure import BenchError, memory_fields, read_proc
from bench.programs import record_compiler

LONGEST_WAIT = 120
POLL_SECONDS = 0.001

# In turn, in one session. Each is a name, and keys of which the last is timed.
KEYS = [
    ("functions", "21"),
    ("a row down", "j"),
    ("a page down", " "),
    ("sort", "s"),
    ("search", "/alloc\n"),
    ("callers and callees", "c"),
    ("source", "a"),
    ("machine code", "A"),
    ("back", "\x7f"),
    ("lines", "2"),
    ("tree", "4"),
    ("unfold everything", "E"),
    ("flame graph", "6"),
    ("zoom", "j\n"),
    ("bottom-up", "5"),
    ("its first unfolding", "g\n"),
    ("focus", "1/malloc\nF"),
    ("ignore", "U/malloc\nI"),
]


class Session:
    """The explorer on a terminal of 80 by 24, whose output is thrown away."""

    def __init__(self, bench: Bench, profile: Path) -> None:
        self.terminal, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        started = time.perf_counter()
        self.process = subprocess.Popen(
            [bench.arcprof, "explore", profile],
            stdin=theirs,
            stdout=theirs,
            env=os.environ | {"TERM": "xterm"},
        )
        os.close(theirs)
        self.opening = self.wait(started, 0)

    def cpu_seconds(self) -> float:
        return int(read_proc(self.process.pid, "schedstat").split()[0]) / 1e9

    def wait(self, started: float, cpu_before: float) -> float:
        """Returns the CPU seconds until it has done its work and waits for a key."""
        while time.perf_counter() < started + LONGEST_WAIT and self.process.poll() is None:
            cpu = self.cpu_seconds() - cpu_before
            is_asleep = read_proc(self.process.pid, "stat").rpartition(")")[2].split()[0] == "S"
            if select.select([self.terminal], [], [], POLL_SECONDS)[0]:
                os.read(self.terminal, 1 << 16)
            elif cpu and is_asleep:
                return cpu
        self.process.kill()
        raise BenchError("the explorer did not answer")

    def press(self, key: str) -> float:
        cpu, started = self.cpu_seconds(), time.perf_counter()
        os.write(self.terminal, key.encode())
        return self.wait(started, cpu)

    def close(self) -> int:
        """Returns the most bytes that it had resident."""
        peak = memory_fields(self.process.pid)["VmHWM"]
        os.write(self.terminal, b"q")
        if self.process.wait(LONGEST_WAIT):
            raise BenchError(f"the explorer ended with status {self.process.returncode}")
        os.close(self.terminal)
        return peak


def run(bench: Bench) -> None:
    profile = record_compiler(bench)
    seconds: dict[str, list[float]] = {}
    for _ in range(bench.runs):
        session = Session(bench, profile)
        seconds.setdefault("opening", []).append(session.opening)
        for name, keys in KEYS:
            seconds.setdefault(name, []).append([session.press(key) for key in keys][-1])
        peak = session.close()
    table = Table("compiler".ljust(20), "figure")
    table.row("profile, MB", megabytes(profile.stat().st_size))
    for name, runs in seconds.items():
        table.row(f"{name}, ms", f"{1000 * min(runs):.0f}")
    table.row("peak memory, MB", megabytes(peak))
