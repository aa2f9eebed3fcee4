"""The benchmark's harness must see a process that detaches itself, as the recorder does."""

import sys

from commands import run
from paths import ROOT

# The parent ends only once the grandchild holds its memory; the grandchild then lives on, for
# many of the harness's polls.
DETACHING = """
import os, time
ready, told = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        held = b"x" * 100_000_000
        while time.process_time() < 0.3:
            pass
        os.write(told, b".")
        time.sleep(0.5)
    os._exit(0)
os.read(ready, 1)
"""


def measure(expression, program, **options):
    script = f"import sys; from bench.measure import *; command = sys.argv[1:]; print({expression})"
    return run(sys.executable, "-c", script, sys.executable, "-c", program, cwd=ROOT, **options)


def test_detached_memory_is_counted():
    assert 100e6 < int(measure("peak_memory(command)", DETACHING).stdout) < 160e6


def test_detached_cpu_time_is_counted():
    assert float(measure("timed(command).cpu", DETACHING).stdout) >= 0.29


def test_a_failed_command_gives_no_figure():
    assert "exit 3" in measure("timed(command)", "raise SystemExit(3)", status=1).stderr


def test_paired_commands_keep_their_cpu_times_apart():
    """Each spins until its own CPU clock reads a given time, so the ratio holds on any machine."""
    script = """
import os, sys, time
from bench.paired import run_paired
unit = max(0.1, time.process_time())  # longer than Python takes to start
def spin(units):
    loop = f"import time\\nwhile time.process_time() < {units * unit}: pass"
    return [sys.executable, "-S", "-c", loop], "."
results = run_paired({"a": spin(1), "b": spin(3)}, 2, [min(os.sched_getaffinity(0))])
print(results["b"].ratio.value)
"""
    assert 2.4 < float(run(sys.executable, "-c", script, cwd=ROOT).stdout) < 3.1
