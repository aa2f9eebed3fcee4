"""Finds Valgrind's own scripts, and compares the output of their drop-ins with theirs."""

import difflib
import os
import re
import shutil
from pathlib import Path

import pytest
from commands import arcprof, run

RULE = "-" * 80 + "\n"
OLD_LAYOUT = {**os.environ, "ARCPROF_CG_LAYOUT": "old"}


def current_script(name):
    """The script of Valgrind 3.27, whose installation ARCPROF_VALGRIND_327 names."""
    prefix = os.environ.get("ARCPROF_VALGRIND_327")
    if not prefix:
        pytest.skip("ARCPROF_VALGRIND_327 does not name an installation of Valgrind 3.27")
    return Path(prefix) / "bin" / name


def old_script(name):
    path = shutil.which(name)
    if not path or not re.search(r"-3\.(1[6-9]|20)\.", run(path, "--version", status=None).stderr):
        pytest.skip(f"needs {name} of Valgrind 3.16 to 3.20 on PATH")
    return path


def without_hash_order(text):
    """Sort what the Perl scripts print in the order of a hash: files, and rows of equal cost."""

    def sort_ties(section):
        def cost(line):
            return re.match(r"[-\d,.()% ]*", line).group()

        runs = []
        for line in section.splitlines(keepends=True):
            if runs and cost(line) == cost(runs[-1][0]) and ":" in line:
                runs[-1].append(line)
            else:
                runs.append([line])
        return "".join(line for tied in runs for line in sorted(tied))

    ends = "(?:-- (?:Auto|User)-annotated|The following|.*\n" + RULE + ".*events annotated)"
    return "".join(sorted(map(sort_ties, re.split(f"(?={RULE}{ends})", text))))


def assert_same_as(script, *arguments, normalise=lambda text: text, **options):
    def output(done):
        return normalise(re.sub(r"(?m)^(Invocation: +)\S*/", r"\1", done.stdout))

    ours = arcprof(Path(script).name, *arguments, **options)
    theirs = run(script, *arguments, **options)
    changes = difflib.unified_diff(output(theirs).split("\n"), output(ours).split("\n"), n=1)
    assert output(ours) == output(theirs), "\n".join([str(arguments), *changes])
