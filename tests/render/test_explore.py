"""The explorer, in tmux. That its figures are the report's is checked in test_figures.py."""

import os
import random
import re
import resource
import signal

import pytest
from commands import arcprof, report_json
from compiling import compile_program
from needs import HAS_ENGINE, IS_SANITIZED
from paths import ARCPROF, TESTS
from sources import line_of
from terminal import AS_FOUND, Tmux, printed_screens
from waiting import wait_until
from writers.random_profiles import KINDS, write_random_profile

pytestmark = pytest.mark.sanitized
SOURCE = TESTS / "programs/view/walk.c"
INLINED_LINE = line_of(SOURCE, "the inlined line")


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    """The profiles of a program, and of a build that makes more calls."""
    if not HAS_ENGINE:
        pytest.skip("needs the engine")
    folder = tmp_path_factory.mktemp("walks")
    for turns in 10, 20:
        flags = "-O1", "-g", "-pthread", "-fno-builtin", f"-DTURNS={turns}"
        program = compile_program(SOURCE, folder / f"walk{turns}", *flags)
        arcprof("run", "--stacks", "-o", f"{program}.arc", program)
    return folder / "walk10.arc", folder / "walk20.arc"


@pytest.fixture
def tmux(tmp_path):
    terminal = Tmux(tmp_path)
    yield terminal
    terminal("kill-server")


@pytest.fixture
def random_profile(tmp_path):
    return write_random_profile(tmp_path / "made.arc", 1, "lines")


def test_opens_on_the_costliest_line_and_follows_calls(tmux, walks):
    tmux.explore(walks[0])
    tmux.see(rf"^>.* {INLINED_LINE} .*the inlined line", r"Your costliest line: \d")
    tmux.type("c")
    tmux.see(r"Called by:\n.*inlined +grind +walk.c:20")
    tmux.type("k\n")
    tmux.see(r" 10 +third +walk.c:24\n.* 1 +helper +walk.c:45\n>.* 11 +== grind")
    tmux.type("a")
    tmux.see(r"\[7 Source\]", r"\^ loop: 11 entries", r"\+ inlined stir\n.* 21 ")
    tmux.type("j\nj")
    tmux.see(rf"- inlined stir\n>.* {INLINED_LINE} .*the inlined line")
    tmux.type("A")
    tmux.see(r"^grind ", r"loop: 11 entries, 1,020,000 iterations", r"┌─*> ")
    tmux.see(r"└─+ (j|b\.).* 1,019,989 \(99\.9%\)")
    tmux.press("BSpace", "BSpace")
    tmux.see(r"^>.*== grind")
    tmux.type("q")
    tmux.see("status=0")


def test_tree_and_flame_graph(tmux, walks):
    tmux.explore(walks[0], "-f", "grind", before="NO_COLOR=1")
    tmux.see("Source")
    tmux.type("4")
    tmux.see(r"- outer\n.*\+ via 3: first > second > third\n>.* 10 +- grind")
    tmux.type("k\n")
    tmux.see(r" 10 +first\n.* 10 +second\n.* 10 +third\n")
    tmux.type("C")
    assert "outer" not in tmux.see(r"^>.*\+ ")
    tmux.type("/outer\n6")
    tmux.see(r"\[6 Flame\]", r"^\[first \d\d\.\d\d% ", r"^\d\d\.\d\d% outer ")
    tmux.type("j\n")
    tmux.see(r"below\n\*outer [\d.]+% +\]\n>first [\d.]+% {60,}\]\n\[second")
    tmux.type("/memset\n")
    tmux.see(r"^>\S*memset|^\[wipe")
    tmux.type("1/grind\n5\n")
    tmux.see(r"- grind .*\n.*third +walk.c:24\n.*helper +walk.c:45")
    assert not re.search(r"\x1b\[(3[0-8]|4[0-8])", tmux.screen("-e"))


def test_narrowing_and_going_back(tmux, walks):
    def total(*options):
        return f"^{report_json(walks[0], *options)['totals']['Ir']:,} instructions"

    tmux.explore(walks[0])
    tmux.see(total())
    tmux.type("/wipe\nF")
    assert "grind" not in tmux.see(total("--focus=wipe"), r"\[focus wipe\]", "memset")
    tmux.type("m")
    assert "memset" not in tmux.see(r"\[my code\]", r"^>100\.00% 100\.00% +1 +wipe")
    tmux.type("/memset\n")
    tmux.see("is library code; m shows that")
    tmux.press("BSpace", "BSpace")
    tmux.type("/grind\nI")
    tmux.see(total("--ignore=grind"), r"\[ignore grind\]")
    tmux.type("UtG\n")
    tmux.see(total("--thread=2"), r"\[thread 2")
    tmux.type("U&^thi|^sec\n")
    assert "grind" not in tmux.see(total(), "second", "third")
    tmux.type("/no[such\n")
    tmux.see("Nothing matches 'no\\[such', as text or as an expression")


def test_comparison(tmux, walks):
    tmux.explore(*walks)
    tmux.see(r"^[\d,]+ -> [\d,]+ instructions \(\+\d", r"\+10 +grind +more calls")
    tmux.type("/grind\n")
    tmux.see(r"11 -> 21 calls")
    tmux.type("2")
    tmux.see(r"\+\d\d\.\d\d% +sink = sink")


def test_events_help_and_printing(tmux, random_profile, tmp_path):
    tmux.explore(random_profile)
    tmux.see("instructions")
    tmux.type("ej\n1?")
    assert "..." not in tmux.see(r"^\d+ Misses", "open \\$EDITOR")
    tmux.type("G")
    assert "..." not in tmux.see("quit, or close")
    tmux.type("qgP")
    rows = tmux.see("Wrote explore.1.txt").replace("\n>", "\n ").split("\n\n")[0]
    assert rows.count("\n") > 10 and (tmp_path / "explore.1.txt").read_text().startswith(rows)


def test_resizing(tmux, random_profile):
    tmux.explore(random_profile, before="COLUMNS=80 LINES=24")
    tmux.see("Source")
    tmux.type("1")
    tmux.resize(170, 40)
    assert "q quit" in tmux.see(r"self +self% +incl +incl% +calls per call").splitlines()[39]
    tmux.resize(30, 8)
    tmux.see(r"\A.*instructions.*\n(.*\n){6}.*q quit\n\Z")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_names_and_source_stay_text(tmux, tmp_path, locale):
    (tmp_path / "odd.c").write_bytes("\x1b]2;title\x07größe(日本);\r\n".encode() + b"\xff%s%n\n")
    (tmp_path / "odd.out").write_text(
        "events: Ir\nfl=odd.c\nfn=\x1b[2J%n日本\n1 30\n2 20\ncfn=b\ncalls=1 1\n2 5\nfn=b\n1 5\n"
    )
    tmux.explore("odd.out", before=f"LC_ALL={locale}")
    name, line = (r"\?\?\?\?", r"gr\?\?e") if locale == "C" else ("日本", "größe")
    tmux.see(rf"^\\x1b\[2J%n{name} ", rf"\\x1b\]2;title\\x07{line}\({name}\);$", r"\\xff%s%n")
    tmux.resize(120, 24)
    for key in "1234568":
        tmux.type(key)
        assert tmux.see(rf"\[{key} ").isascii() or locale != "C"
    assert tmux.variable("pane_title") != "title"


def test_editor_gets_the_line_and_the_terminal(tmux, tmp_path):
    name = "-$(touch oops) 'a'.c"
    (tmp_path / name).write_text("one\ntwo\n")
    (tmp_path / "p.out").write_text(f"events: Ir\nfl={name}\nfn=f\n1 3\n2 20\n")
    (tmp_path / "editor").write_text('printf "<%s>" "$@"; read -r answer\n')
    tmux.explore("p.out", before="EDITOR='sh editor --flag'")
    tmux.see("^>.* 2 +two")
    tmux.type("v")
    tmux.see(r"<--flag><\+2><", "c>$")
    assert f"/{name}>" in tmux.screen("-J") and tmux.flags() == AS_FOUND
    tmux.press("C-c")
    tmux.see("^>.* 2 +two", "The editor .* failed")
    tmux.type("q")
    tmux.see("status=0")
    assert not (tmp_path / "oops").exists()
    tmux.explore("p.out", before="EDITOR=no-such-editor")
    tmux.see("^>.* 2 +two")
    tmux.type("v")
    tmux.see("'no-such-editor' could not be started")


def test_terminal_is_given_back(tmux, random_profile):
    """Through a shell of its own, as an interactive one would mend the modes by itself."""
    for ending in "q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGABRT, signal.SIGUSR1:
        explore = f"{ARCPROF} explore {random_profile}"
        script = f"trap : INT; ulimit -c 0; stty -g; {explore}; echo $?; stty -g"
        tmux.type(f"clear; sh -c '{script}'; echo over\n")
        tmux.see("Source")
        if isinstance(ending, str):
            tmux.press(ending)
        else:
            os.kill(tmux.explorer_pid(), ending)
        screen = tmux.see("^over")
        status = {"q": 0, "C-c": 130}[ending] if isinstance(ending, str) else 128 + ending
        before, after = re.findall(r"(?m)^[0-9a-f:]{20,}", tmux.screen("-J"))
        assert before == after and f"\n{status}\n" in screen and "Source" not in screen
        assert tmux.flags() == AS_FOUND
        tmux.type("clear\n")
        tmux.see(r"\Aready>")


def test_suspending(tmux, random_profile):
    tmux.explore(random_profile)
    tmux.see("Source")
    tmux.press("C-z")
    assert "Source" not in tmux.see("Stopped")
    assert tmux.flags() == AS_FOUND
    tmux.resize(100, 30)
    tmux.type("fg\n")
    tmux.see("Source")
    tmux.type("1")
    tmux.see(r"\[1 Functions\](.*\n){28}.*q quit")


def test_leaves_when_the_terminal_goes(tmp_path, random_profile):
    tmux = Tmux(tmp_path)
    # The leak checker stops the process at its end, and hangs if the hang-up's SIGCONT comes then.
    explore = f"ASAN_OPTIONS=detect_leaks=0 exec {ARCPROF} explore {random_profile}"
    tmux.type(f"(trap '' HUP; {explore})\n")
    tmux.see("Source")
    command_line = f"/proc/{tmux.explorer_pid()}/cmdline"
    tmux("kill-server")

    def is_gone():
        try:
            with open(command_line) as file:
                return not file.read()
        except OSError:
            return True

    wait_until(is_gone)


def test_errors_and_pipes(tmux, random_profile):
    said = arcprof("explore", random_profile, status=2).stderr
    assert "needs a terminal" in said and "arcprof report" in said
    for before, arguments, words in (
        ("TERM=dumb", [random_profile], "TERM is 'dumb'"),
        ("TERM=no-such", [random_profile], "TERM is 'no-such'"),
        ("", [], "there is no profile.arc"),
        ("", [random_profile, "-f", "nobody"], "matches 'nobody'"),
    ):
        tmux.explore(*arguments, before=before)
        tmux.see(words, "status=2")
    tmux.explore("-", before=f"cat {random_profile} |")
    tmux.see("Source")
    tmux.type("q")
    tmux.see("status=0")


@pytest.mark.parametrize("size", [(80, 24), (200, 60), (21, 7), (1, 1)])
def test_random_keys(size, tmp_path):
    rng = random.Random(size[0])
    keys = [*"12345678jjjjkk \n\n\nbdugGH+*ECnNcaAiFIUmets#[]?\t\x7fl", "\x1bOD", "/e\n", "&a\n"]
    (tmp_path / "empty.out").write_text("events: Ir\n")
    subjects = [[tmp_path / "empty.out"]]
    for seed, kind in enumerate(KINDS):
        old = write_random_profile(tmp_path / f"old{seed}.arc", seed, kind)
        subjects += [[old], [old, write_random_profile(tmp_path / f"new{seed}.arc", seed, kind, 5)]]
    for profiles in subjects:
        typed = "".join(rng.choices(keys, k=200)) + "P"
        (text,) = printed_screens(tmp_path, typed, *profiles, width=size[0], height=size[1])
        assert text and max(map(len, text.split("\n\n~")[0].splitlines())) <= size[0]


def test_large_trees_grow_on_demand(tmp_path):
    """Bottom-up, the first rows are shown before their callers are worked out."""
    stacks = [f"main;a{n % 250};b{n // 250};leaf{n % 3} {n % 3 + 1}\n" for n in range(30000)]
    (tmp_path / "big.folded").write_text("".join(stacks))
    keys = "#5gPj\nP" + "4CEG" + "P\nP"
    folded, unfolded, small, large = printed_screens(tmp_path, keys, "big.folded", width=80)
    rows = re.findall(r"(?m)^ +([\d,]+) ([+-]) (leaf\d)", folded)
    assert rows == [("30,000", "+", "leaf2"), ("20,000", "+", "leaf1"), ("10,000", "+", "leaf0")]
    assert re.search(r"30,000 \+ leaf2.*\n +20,000 - leaf1.*\n +168 +\+? b\d", unfolded)
    assert "(smaller)" in small and large.count("\n") > 2 * small.count("\n")


def test_memory_that_runs_out_is_told_on_the_usual_screen(tmux, tmp_path):
    if IS_SANITIZED:
        pytest.skip("ASan reserves more memory than the limit")
    (tmp_path / "big.folded").write_text("".join(f"main;f{n};leaf 1\n" for n in range(30000)))
    tmux.explore("big.folded")
    tmux.see("Functions by")
    resource.prlimit(tmux.explorer_pid(), resource.RLIMIT_AS, (1 << 20, 1 << 20))
    tmux.type("jF4UjIjIjIjI")
    tmux.see("^arcprof: out of memory while working on big.folded", "status=2")
    assert tmux.flags() == AS_FOUND
