"""Waits for a condition or for a program's progress, so that no test sleeps for a fixed time."""

import contextlib
import os
import subprocess
import time

LONGEST_WAIT = 60  # seconds


def wait_until(condition, seconds=LONGEST_WAIT, explain=lambda: "it never happened"):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.005)
    return result


def until_it_has_run(pid, seconds):
    """A shell command that ends once the process has used so much more CPU time."""
    used = f"$(sed 's/.*) //' /proc/{pid}/stat | cut -d ' ' -f 12)"
    ticks = round(seconds * os.sysconf("SC_CLK_TCK"))
    return f"end=$(({used} + {ticks})); while [ {used} -lt $end ]; do sleep 0.02; done"


@contextlib.contextmanager
def started(*command):
    """Start a program that says "ready", and yield its process once it has."""
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()
