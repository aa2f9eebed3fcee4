"""In the program's own code, each line's instructions and each arc's calls equal Callgrind's."""

from collections import Counter
from pathlib import Path

import pytest
from commands import run
from compiling import compile_program
from machine import on_x86_64
from needs import needs_engine, require
from paths import ARCPROF, TESTS

pytestmark = [needs_engine, on_x86_64]  # on AArch64, Callgrind takes branches for calls

SOURCES = TESTS / "programs/engine"


class Counts:
    """A Callgrind file with whole names and positions."""

    def __init__(self, path):
        self.lines, self.calls = Counter(), Counter()
        now, callee_object, calls = {}, None, None
        for line in path.read_text().splitlines():
            key, _, value = line.partition("=")
            if key in ("ob", "fn", "cfn"):
                # After a jump back from a cold part, Callgrind stays in it.
                now[key] = value.partition(".cold")[0]
            elif key in ("fl", "fi", "fe"):
                now["file"] = Path(value).name
            elif key == "cob":
                callee_object = value
            elif key == "calls":
                calls = int(value.split()[0])
            elif line[:1].isdigit():
                number, cost = map(int, (line.split() + ["0"])[:2])
                place = (now["ob"], now["fn"], now["file"], number)
                if calls is None:
                    self.lines[place] += cost
                else:
                    self.calls[place, callee_object or now["ob"], now["cfn"]] += calls
                calls = callee_object = None

    def charge_stubs_to_callers(self, program):
        """Callgrind shows the stubs of .plt.sec and .plt.got as functions without a name."""
        for (place, where, stub), calls in list(self.calls.items()):
            if where != "???" or place[0] != str(program):
                continue
            del self.calls[place, where, stub]
            onward = {arc[1:]: n for arc, n in self.calls.items() if arc[0][1] == stub}
            total = sum(cost for line, cost in self.lines.items() if line[1] == stub)
            entries = sum(n for (_, name), n in onward.items() if "_resolve" not in name)
            self.lines[place] += total * calls // entries
            for callee, n in onward.items():
                self.calls[(place, *callee)] += n * calls // entries

    def own(self, program, source):
        """What the functions of the source file ran, inlined code included."""
        places = [place for place in self.lines if place[0] == str(program)]
        names = {place[1] for place in places if place[2] == source.name}
        if source.suffix != ".rs":  # whose standard library is part of the program
            names |= {place[1] for place in places if place[2] != "???"}

        def is_own(place):
            return place[0] == str(program) and place[1] in names

        lines = {place[1:]: cost for place, cost in self.lines.items() if is_own(place) and cost}
        calls = Counter()
        for (place, where, callee), count in self.calls.items():
            if is_own(place):  # which routine a library chooses depends on the CPU that it sees
                is_named = where == str(program)
                calls[place[1:], callee if is_named else Path(where).name] += count
        return lines, +calls


def count(launcher, program):
    output = program.with_name("counts")
    options = ["--compress-strings=no", "--compress-pos=no", "--demangle=no"]
    done = run(*launcher, "--tool=callgrind", f"--callgrind-out-file={output}", *options, program)
    return done.stdout, Counts(output)


def compare(source, tmp_path, *flags):
    require("valgrind")
    program = compile_program(source, tmp_path / "program", *flags)
    their_output, theirs = count(["valgrind"], program)
    our_output, ours = count([ARCPROF, "valgrind"], program)
    assert our_output == their_output
    theirs.charge_stubs_to_callers(program)
    their_lines, their_calls = theirs.own(program, source)
    our_lines, our_calls = ours.own(program, source)
    assert len(their_lines) > 15 and len(their_calls) > 5
    assert differences(our_lines, their_lines) == {}
    assert differences(our_calls, their_calls) == {}


def differences(ours, theirs):
    pairs = {key: (ours.get(key), theirs.get(key)) for key in {*ours, *theirs}}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


@pytest.mark.parametrize("level", "02")
@pytest.mark.parametrize("language", ["c", "cc", "f90", "rs"])
def test_counts_equal_callgrinds(language, level, tmp_path):
    is_rust = language == "rs"
    flags = [f"-Copt-level={level}", "-g"] if is_rust else [f"-O{level}", "-gdwarf-4"]
    compare(SOURCES / f"mixed.{language}", tmp_path, *flags)


@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-z,lazy",
        "-Wl,-z,now",
        "-fcf-protection -Wl,-z,ibtplt,-z,now",
        "-fcf-protection -Wl,-z,ibtplt,-z,lazy",
        "-fno-plt",
        "-no-pie -fno-pie",
    ],
)
def test_every_kind_of_binding(flags, tmp_path):
    compare(SOURCES / "mixed.c", tmp_path, "-O2", "-gdwarf-4", *flags.split())
