"""--time: what counts as waiting, and what as CPU time."""

import os
import subprocess

import pytest
from commands import run
from compiling import build
from machine import on_x86_64
from needs import needs_engine, require
from paths import ARCPROF, TESTS
from readers.report import Report

pytestmark = needs_engine

MS = 1_000_000


@pytest.fixture
def waits(in_empty_folder, tmp_path_factory):
    return build(tmp_path_factory, TESTS / "programs/engine/waits.c", "-O1")


def inclusive_costs(*arguments, launcher=()):
    run(*launcher, ARCPROF, "run", "-q", "--time", *arguments)
    return {name: function["inclusive"] for name, function in Report().functions.items()}


def test_only_blocking_is_waiting(waits):
    require("taskset")
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as rival:
        try:
            costs = inclusive_costs(waits, "busy", launcher=pinned)
        finally:
            rival.kill()
    assert costs["yields"]["wait_ns"] == 0
    assert costs["populates"]["wait_ns"] * 5 < costs["populates"]["cpu_ns"]
    assert costs["maps_code"]["wait_ns"] < 5 * MS
    assert costs["naps"]["wait_ns"] > 40 * MS


def test_time_stays_with_its_phase_among_many_calls(waits):
    costs = inclusive_costs(waits, "phases")
    assert costs["calls"]["cpu_ns"] > MS and costs["calls"]["wait_ns"] == 0
    assert costs["naps"]["wait_ns"] > 40 * MS > costs["naps"]["cpu_ns"]
    assert costs["computes"]["cpu_ns"] > 50 * MS


@on_x86_64
def test_program_may_switch_off_the_time_stamp_counter(waits):
    assert inclusive_costs(waits, "no-ticks")["naps"]["wait_ns"] > 40 * MS
