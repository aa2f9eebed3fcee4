"""Finds the runtimes that scripts/install-languages.sh installs, and reads "Your code"."""

import os
import re
import shutil

import pytest
from commands import report_json, run
from needs import require
from paths import BUILD, ROOT, TESTS

PROGRAMS = TESTS / "programs/languages"
INSTALLED = BUILD / "languages/bin"


def skip_without(what):
    pytest.skip(f"needs {what}, which scripts/install-languages.sh installs with micromamba")


def recent_python():
    """One that writes perf maps."""
    path = f"{INSTALLED}:{os.environ['PATH']}"
    for found in filter(None, (shutil.which(f"python3.{n}", path=path) for n in range(12, 20))):
        if run(found, "-X", "perf", "-c", "", status=None).returncode == 0:
            return found
    skip_without("Python 3.12 or later")


def build_go(which, source, output, *flags, cgo=False):
    """`which` is "system" or "recent"."""
    go = INSTALLED / "go" if which == "recent" else "go"
    if which == "system":
        require("go")
    elif not shutil.which(go):
        skip_without("a recent Go")
    environment = {**os.environ, "CGO_ENABLED": str(int(cgo)), "CC": "gcc"}
    run(go, "build", *flags, "-o", output, PROGRAMS / source, env=environment, timeout=600)
    return output


def my_lines(*arguments):
    return report_json("--my-code", *arguments)["my_code"]


def follow_guide(heading, *folders):
    """Runs the commands of a section as they are written, with those folders first on PATH."""
    text = (ROOT / "docs/guide.md").read_text().split(f"## {heading}\n")[1]
    path = ":".join(map(str, [*folders, BUILD, os.environ["PATH"]]))
    commands = re.search(r"(?s)```sh\n(.*?)```", text)[1]
    return run("sh", "-ec", commands, env={**os.environ, "PATH": path})
