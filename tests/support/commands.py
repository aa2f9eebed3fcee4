"""Runs arcprof, or any other command, and checks how it ended."""

import json
import subprocess

from machine import PATIENCE
from paths import BUILD, READER_BUILD

RECORDING_COMMANDS = "run", "sample", "valgrind", "control", "growth"


def tells_of_damage(*outputs):
    """Whether the recorder's checks have failed, which in a sound program is a false alarm."""
    signs = "stray pointer", "fail their checks"
    return any(sign in text for text in outputs if isinstance(text, str) for sign in signs)


def run(*command, status=0, timeout=180, is_damaged=False, **options):
    """Run a command and check its exit status (None accepts any). Output is text by default.

    Unless the test means to damage the counters, a warning that they are damaged fails it too.
    """
    if options.setdefault("text", True):
        options.setdefault("errors", "surrogateescape")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, timeout=timeout * PATIENCE, **options)
    assert status in (None, done.returncode), f"{words}: exit {done.returncode}\n{done.stderr}"
    assert is_damaged or not tells_of_damage(done.stdout, done.stderr), f"{words}: {done.stderr}"
    return done


def arcprof(*arguments, **options):
    """Takes the options of run()."""
    build = BUILD if arguments and arguments[0] in RECORDING_COMMANDS else READER_BUILD
    return run(build / "arcprof", *arguments, **options)


def report_json(*arguments, **options):
    return json.loads(arcprof("report", "--format", "json", *arguments, **options).stdout)


def diff_json(*arguments, **options):
    return json.loads(arcprof("diff", "--format", "json", *arguments, **options).stdout)


def unwrapped(text):
    """On one line, so that a sentence is found wherever arcprof has wrapped it."""
    return " ".join(text.split())
