"""Runs the Valgrind drop-in in the current folder, and finds the files that it left."""

from pathlib import Path

from commands import run
from paths import LINKS
from readers.callgrind import Dump

CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]


def valgrind(*arguments, **options):
    return run(LINKS / "valgrind", *arguments, **options)


def callgrind(*arguments, **options):
    valgrind("--tool=callgrind", "--callgrind-out-file=out", *arguments, **options)
    return Dump(Path("out"))


def files(pattern="*"):
    return sorted(path.name for path in Path().glob(pattern))
