"""Time and memory of a command together with every process that it starts, detached ones too."""

import ctypes
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.005


class BenchError(Exception):
    """A measurement that cannot be trusted: the command failed or did the wrong thing."""


@dataclass(frozen=True)
class Timing:
    start: float
    end: float  # when the command exited
    cpu: float  # user and system seconds of all the processes
    largest_process: int  # its peak of resident bytes
    stdout: bytes

    @property
    def wall(self) -> float:
        return self.end - self.start


def adopt_orphans() -> None:
    """Make detached processes our children, so that they can be found and waited for."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise BenchError("cannot adopt detached processes, so their cost would be missed")


class Job:
    """A running command. Its output goes to files, so that nothing has to drain a pipe."""

    def __init__(self, command: Command, cwd: Path | None) -> None:
        adopt_orphans()
        self.words = [str(word) for word in command]
        self.stdout, self.stderr = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        self.start = time.perf_counter()
        self.process = subprocess.Popen(
            self.words, cwd=cwd, stdin=subprocess.DEVNULL, stdout=self.stdout, stderr=self.stderr
        )

    def finish(self) -> Timing:
        _, status, usage = os.wait4(self.process.pid, 0)
        end, largest = time.perf_counter(), usage.ru_maxrss * 1024
        self.process.returncode = os.waitstatus_to_exitcode(status)
        cpu = usage.ru_utime + usage.ru_stime
        while True:
            try:
                usage = os.wait4(-1, 0)[2]
            except ChildProcessError:
                break
            cpu += usage.ru_utime + usage.ru_stime
        with self.stdout, self.stderr:
            self.stdout.seek(0)
            self.stderr.seek(0)
            if self.process.returncode:
                said = self.stderr.read().decode(errors="replace")[-500:].strip()
                command = shlex.join(self.words)
                raise BenchError(f"{command}: exit {self.process.returncode}: {said}")
            return Timing(self.start, end, cpu, largest, self.stdout.read())


def timed(command: Command, cwd: Path | None = None) -> Timing:
    """Run once. Raises BenchError unless the command exits with 0."""
    return Job(command, cwd).finish()


def output_of(command: Command, cwd: Path | None = None) -> str:
    return timed(command, cwd).stdout.decode(errors="replace")


def read_proc(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:  # it has just ended
        return ""


def live_descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        fields = read_proc(pid, "stat").rpartition(")")[2].split()
        if fields and fields[0] != "Z":
            children.setdefault(int(fields[1]), []).append(pid)
    found = [os.getpid()]
    for pid in found:
        found.extend(children.get(pid, []))
    return found[1:]


def memory_fields(pid: int) -> dict[str, int]:
    lines = (read_proc(pid, "status") + read_proc(pid, "smaps_rollup")).splitlines()
    rows = (line.split() for line in lines if line.endswith(" kB"))
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows}


def peak_memory(command: Command, cwd: Path | None = None) -> int:
    """Run once, and return the most bytes that all the processes had resident at one time.

    Anonymous and shared pages count once, however many of the processes map them. Polling slows
    the command, so this run is not one to time.
    """
    job = Job(command, cwd)
    peak = 0
    while pids := live_descendants():
        processes = [memory_fields(pid) for pid in pids]
        parts = ("Pss_Anon", "Pss_Shmem", "RssFile")
        together = sum(fields.get(part, 0) for fields in processes for part in parts)
        # The kernel's own mark catches a peak that fell between two looks.
        peak = max(peak, together, *(fields.get("VmHWM", 0) for fields in processes))
        time.sleep(POLL_SECONDS)
    job.finish()
    return peak
