"""The programs in tests/programs/loops, in which a comment names each loop."""

from commands import arcprof, run
from needs import require
from paths import TESTS
from sources import line_of

PROGRAMS = TESTS / "programs" / "loops"


def record(source, folder, *flags, compiler="gcc"):
    """Leaves prog and its profile.arc in the folder."""
    require(compiler)
    run(compiler, *flags, PROGRAMS / source, "-o", folder / "prog")
    arcprof("run", "-q", folder / "prog", cwd=folder)


def loop_line(source, name):
    return line_of(PROGRAMS / source, f"/* {name} */")
