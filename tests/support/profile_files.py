"""Hands arcprof a file to read or to export, for the tests of file formats."""

from collections import Counter

from commands import arcprof, report_json
from paths import TESTS

FIXTURES = TESTS / "fixtures" / "formats"
ESTIMATED = "[estimated from call arcs]"


def write(folder, content, name="profile"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, *options):
    return report_json(*options, write(folder, content))


def refusal(path):
    """The message with which a file is refused, which must name it and a remedy."""
    done = arcprof("report", path, status=2)
    assert not done.stdout and path.name in done.stderr and "to fix: " in done.stderr
    return done.stderr


def export(to, *arguments, **options):
    return arcprof("export", "--to", to, *arguments, **options).stdout


def parse_folded(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[stack] += int(count)
    return stacks
