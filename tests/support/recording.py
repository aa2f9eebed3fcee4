"""Profiles a program with `arcprof run`, into the current folder."""

import contextlib
import os
from pathlib import Path

from commands import arcprof
from profile_files import export, parse_folded
from readers.report import Report


def record(*arguments, **options):
    arcprof("run", "-q", *arguments, **options)
    return Report()


def folded_stacks():
    """The self costs in profile.arc, by stack: "_start;...;main;work"."""
    return parse_folded(export("folded", "-o", "-"))


def session_file(pid):
    """/proc/RECORDER/fd/N: the memory file that a profiled process shares with its recorder. None
    if the recorder has gone."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    inode = next(int(line.split()[4]) for line in maps if "arcprof-session" in line)
    for name in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):  # a process may end meanwhile
            links = (name.parent / "fd").iterdir() if name.read_text() == "arcprof-record\n" else ()
            for link in links:
                if "memfd" in os.readlink(link) and link.stat().st_ino == inode:
                    return link
    return None


def recorder_of(pid):
    link = session_file(pid)
    return link and int(link.parts[2])
