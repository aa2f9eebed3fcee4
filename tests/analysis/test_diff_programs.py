"""`arcprof diff` on what `arcprof run` records of real builds."""

import os
import re

import pytest
from commands import arcprof, diff_json, report_json, run
from compiling import compile_program
from machine import CPU, on_x86_64
from needs import needs_engine, require_cpu
from paths import TESTS

pytestmark = needs_engine

PLANTED = TESTS / "programs/diff"


def profile_build(folder, name, text, *flags):
    """Build and profile `text` in a folder of its own."""
    folder.mkdir()
    (folder / name).write_text(text)
    usual = ["-O", "-g", f"-Cmetadata={folder.name}"] if name.endswith(".rs") else ["-O2", "-g"]
    compile_program(name, folder / "planted", *usual, *flags)
    # The loader reads the environment, in which pytest names the current test.
    arcprof("run", "--quiet", "--repeatable", "./planted", cwd=folder, env={})
    return folder / "profile.arc"


def differences(result):
    """The warnings that tell the two runs apart."""
    return [warning for warning in result["warnings"] if not warning.startswith("Both profiles")]


@pytest.fixture(scope="module", params=["planted.c", "planted.cc", "planted.rs"])
def baseline(request, tmp_path_factory):
    """One program in each language: its file's name, its text and its profile."""
    text = (PLANTED / request.param).read_text()
    folder = tmp_path_factory.mktemp("builds")
    return request.param, text, profile_build(folder / "base", request.param, text)


@pytest.mark.parametrize(
    "folder, constant, cause",
    [("long", "CHECKSUM_LENGTH", "dearer calls"), ("many", "CHECKSUM_CALLS", "more calls")],
)
def test_diff_names_a_regression_in_an_inlined_function(baseline, folder, constant, cause):
    name, text, old = baseline
    moved = "// Every line has moved.\n" * 7
    text = moved + re.sub(f"({constant}[^=;]*= )10", r"\g<1>13", text, count=1)
    new = profile_build(old.parent.with_name(folder), name, text)
    result = diff_json("--fail-above=1%", old, new, status=1)
    first = result["functions"][0]
    assert 1.5 < result["percent"] < 5 and not differences(result)
    assert "checksum" in first["name"] and first["new"]["inlined"]
    share = 0.9 if CPU == "x86_64" else 0.8
    assert first["cause"] == cause and first["change"] > share * result["change"]
    assert first["path"][0].endswith("main") and "handle" in first["path"][-2]
    listing = arcprof("annotate", "--diff", old, new).stdout
    assert re.search(r"(?m)^[ \d,+]*\+[\d,]{6,} .* seed = .*31", listing)


def test_diff_of_two_builds_of_one_source_is_nothing(baseline):
    name, text, old = baseline
    new = profile_build(old.parent.with_name("same"), name, text)
    result = diff_json("--fail-above=0", old, new)
    assert (result["change"], result["functions"], differences(result)) == (0, [], [])


def test_diff_does_not_take_less_unrolling_for_more_calls(tmp_path):
    text = (PLANTED / "unrolled.c").read_text()
    old = profile_build(tmp_path / "old", "unrolled.c", text)
    new = profile_build(tmp_path / "new", "unrolled.c", text, "-DDEARER")
    first = diff_json(old, new)["functions"][0]
    assert (first["name"], first["cause"]) == ("mix", "dearer calls")


def test_diff_matches_a_function_that_is_no_longer_inlined(tmp_path):
    text = (PLANTED / "planted.c").read_text()
    old = profile_build(tmp_path / "old", "planted.c", text)
    new = profile_build(tmp_path / "new", "planted.c", text, "-fno-inline")
    result = diff_json("--function=checksum", old, new)
    (function,) = result["functions"]
    assert (function["old"]["inlined"], function["new"]["inlined"]) == (True, False)
    assert function["old"]["calls"] == function["new"]["calls"] == 1000


@on_x86_64
def test_diff_pairs_the_routines_that_the_c_library_chooses(tmp_path):
    require_cpu("avx2")
    compile_program(TESTS / "cases/cpu-dependent-counts/prog.c", tmp_path / "prog", "-O2", "-g")
    features = "-AVX512F,-AVX512VL,-AVX2,-AVX,-AVX_Fast_Unaligned_Load,-ERMS"
    older = {**os.environ, "GLIBC_TUNABLES": f"glibc.cpu.hwcaps={features}"}
    for env in None, older:
        arcprof("run", "--quiet", "./prog", cwd=tmp_path, env=env)
    result = diff_json(cwd=tmp_path)
    assert {f["name"] for f in result["functions"][:3]} == {"strlen", "memcpy", "memcmp"}
    assert {f["cause"] for f in result["functions"][:3]} == {"other routine"}
    (shuffle,) = [f for f in result["functions"] if f["name"] == "shuffle"]
    assert shuffle["old"]["self"] == shuffle["new"]["self"] and shuffle["new"]["calls"] == 20000
    assert "GLIBC_TUNABLES differs" in result["warnings"][0]
    assert "chose other routines" in result["warnings"][1]


@on_x86_64
def test_diff_warns_of_another_cpu_level(tmp_path):
    for level in "native", "x86-64-v2":
        arcprof("run", "--quiet", f"--cpu={level}", "true", cwd=tmp_path)
    assert "The CPU level differs" in diff_json(cwd=tmp_path)["warnings"][0]


RECURSIVE_AND_INLINED = """
volatile int sink;
__attribute__((always_inline)) inline void walk(int depth);
void (*volatile apart)(int) = walk;
extern inline void walk(int depth) {
    sink++;
    if (depth)
        apart(depth - 1), apart(depth - 1);
    sink++;
}
__attribute__((noinline)) void inlines(void) { walk(%d); }
int main(void) {
    inlines();
    apart(5);
    return sink < 0;
}
"""


def test_a_recursive_function_and_its_inlined_copy_count_once(tmp_path):
    old, new = (
        profile_build(tmp_path / str(depth), "walk.c", RECURSIVE_AND_INLINED % depth)
        for depth in (6, 8)
    )
    (walk,) = (f for f in diff_json(old, new)["functions"] if f["name"] == "walk")
    for side in (walk["old"], walk["new"]):
        assert side["inclusive"] == side["self"] and "inclusive" not in side["estimated"]
    assert "with all that it calls" not in arcprof("diff", old, new).stdout


PARSER = """
#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
const char *volatile at;
int sum(void);
INLINED int atom(void) {
    if (*at++ != '(')
        return at[-1];
    int value = sum();
    return at++, value;
}
APART int product(void) {
    int value = atom();
    while (*at == '*')
        at++, value *= atom();
    return value;
}
APART int sum(void) {
    int value = atom();
    while (*at == '+')
        at++, value += product();
    return value;
}
int main(void) {
    at = "((1+(2+(3+(4+5)*(6+(7+8)))))+9)";
    return atom() == 0;
}
"""


def test_a_function_inlined_all_over_a_cycle_has_no_more_than_the_cycle(tmp_path):
    profile = profile_build(tmp_path / "build", "parser.c", PARSER)
    report = report_json(profile)
    atom, main = (next(f for f in report["functions"] if f["name"] == n) for n in ("atom", "main"))
    assert atom["inclusive"]["Ir"] == main["inclusive"]["Ir"] - main["self"]["Ir"]
    assert not atom["estimated"]


SPLIT = """
#include <stdio.h>
volatile long sink;
int rarely(int x) {
    if (__builtin_expect(x %% 4, 1))
        return 0;
    for (int i = 0; i < x %% 50; i++) {
        if (++sink == -5)
            printf("%%d %%d", i, x);
        if (sink == -7)
            printf("%%d and %%d", i, x);
        if (sink == -9)
            puts("");
    }
    return 1;
}
__attribute__((noipa)) void repeat(int times) {
    for (int i = 0; i < times; i++)
        sink += rarely(i);
}
int main(void) { repeat(%d); }
"""


def test_a_call_that_goes_on_in_a_part_piece_is_one_call(tmp_path):
    old, new = (profile_build(tmp_path / str(n), "split.c", SPLIT % n) for n in (400, 800))
    assert "rarely.part" in run("nm", new.with_name("planted")).stdout
    result = diff_json("--per-call", "--function=rarely", old, new)
    (rarely,) = (f for f in result["functions"] if f["name"] == "rarely")
    (check,) = result["checks"]
    assert (rarely["old"]["calls"], rarely["new"]["calls"]) == (400, 800)
    assert (check["old_calls"], check["new_calls"]) == (400, 800)
