"""What the tests of gprof compare: the drop-in's report, its rows and a program's symbols."""

import re

from commands import arcprof, run


def gprof(folder, *words, **options):
    """Runs the drop-in there, without the explanations of its columns."""
    return arcprof("gprof", "-b", *words, cwd=folder, **options)


def symbols_of(program):
    """The code symbols that have a size, as {name: (address, size)}."""
    rows = [line.split() for line in run("nm", "-S", program).stdout.splitlines()]
    return {r[3]: (int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tTW"}


def flat_rows(report):
    """The flat profile of a GNU-style report, as {name: (self cost, calls or None)}."""
    row = r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(?:(\d+) +[\d.]+ +[\d.]+ +)?(\S.*)$"
    rows = re.findall(row, report.split("\f")[0], re.M)
    return {name: (float(cost), int(calls) if calls else None) for cost, calls, name in rows}
