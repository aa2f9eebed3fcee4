"""The method of every comparison: commands share one core at the same time, and CPU time counts.

Whatever slows the machine then slows them alike. The first command is the reference. It repeats
until the others are done, and each of their runs is divided by the runs of it that went alongside.
"""

import math
import multiprocessing
import os
import statistics
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Command, Timing, timed

LONG_RUN_SECONDS = 15
MOST_LONG_RUNS = 2
FORK = multiprocessing.get_context("fork")
others_are_done = FORK.Event()  # which workers inherit


@dataclass(frozen=True)
class Figure:
    """A mean, and half the distance between the extremes of the runs. One run has no spread."""

    value: float
    spread: float | None

    @staticmethod
    def of(values: Sequence[float]) -> "Figure":
        spread = (max(values) - min(values)) / 2 if len(values) > 1 else None
        return Figure(statistics.fmean(values), spread)

    @staticmethod
    def geometric_mean(figures: Sequence["Figure"]) -> "Figure":
        """The figures' errors are independent, so their relative spreads add in quadrature."""
        mean = statistics.geometric_mean(figure.value for figure in figures)
        parts = [figure.spread / figure.value for figure in figures if figure.spread is not None]
        is_known = len(parts) == len(figures)
        return Figure(mean, mean * math.hypot(*parts) / len(parts) if is_known else None)

    def __str__(self) -> str:
        digits = 2 if self.value < 10 else 1
        spread = "" if self.spread is None else f" ±{self.spread:.{digits}f}"
        return f"{self.value:.{digits}f}{spread}"


@dataclass(frozen=True)
class Result:
    cpu: float  # seconds a run
    ratio: Figure  # of CPU time, over the reference
    last: Timing


def repeat(command: Command, folder: Path, runs: int) -> list[Timing]:
    timings = [timed(command, folder)]
    if timings[0].cpu > LONG_RUN_SECONDS:
        runs = min(runs, MOST_LONG_RUNS)
    return timings + [timed(command, folder) for _ in range(runs - 1)]


def accompany(command: Command, folder: Path, runs: int) -> list[Timing]:
    timings = repeat(command, folder, runs)
    while not others_are_done.is_set():
        timings.append(timed(command, folder))
    return timings


def cpu_alongside(run: Timing, reference: Sequence[Timing]) -> float:
    """The reference's CPU seconds while `run` went on: its runs, weighted by their overlap."""
    weights = [max(0, min(run.end, each.end) - max(run.start, each.start)) for each in reference]
    return statistics.fmean([each.cpu for each in reference], weights if any(weights) else None)


def run_paired(
    jobs: Mapping[str, tuple[Command, Path]], runs: int, cores: Sequence[int]
) -> dict[str, Result]:
    """Each job has a worker process, which tells its detached processes from the other jobs'."""
    others_are_done.clear()
    first, *others = jobs.values()
    with ProcessPoolExecutor(len(jobs), FORK, os.sched_setaffinity, (0, cores)) as pool:
        futures = [pool.submit(accompany, *first, runs)]
        futures += [pool.submit(repeat, *job, runs) for job in others]
        try:
            wait(futures[1:])
        finally:
            others_are_done.set()
        timings = [future.result() for future in futures]
    return {
        label: Result(
            statistics.fmean(run.cpu for run in own),
            Figure.of([run.cpu / cpu_alongside(run, timings[0]) for run in own]),
            own[-1],
        )
        for label, own in zip(jobs, timings)
    }
