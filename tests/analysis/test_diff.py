"""`arcprof diff` on made-up profiles: matching, causes, the gate and the layouts."""

import json
import random
import re

import pytest
from commands import arcprof, diff_json
from golden import assert_golden
from writers.callgrind import write_profile

pytestmark = pytest.mark.sanitized

LIBC = "/usr/lib/libc.so.6|./string/s.S|"
OLD = {
    "main": (100, {"parse": 10, "solve": 10, "legacy": 1}),
    "parse": (2000, {LIBC + "malloc": 10}),
    "solve": (1000, {"step": 100}),
    "step": (6000, {}),
    "legacy": (400, {}),
    LIBC + "malloc": (500, {}),
}
NEW = {
    "main": (100, {"parse": 10, "solve": 10, "check<T>": 2}),
    "parse": (2000, {LIBC + "malloc": 30}),
    "solve": (700, {"step": 150}),
    "step": (9000, {}),
    "check<T>": (250, {}),
    LIBC + "malloc": (1500, {}),
}


def write_pair(folder, old=OLD, new=NEW):
    """Under the names that diff reads when it is given none."""
    write_profile(folder / "profile.arc.old", old)
    write_profile(folder / "profile.arc", new)


def changes(result):
    """(change, cause) by name, of the functions that changed."""
    return {f["name"]: (f["change"], f["cause"]) for f in result["functions"] if f["change"]}


@pytest.mark.parametrize("form", ["text", "markdown", "json", "csv"])
def test_diff_layout(form, tmp_path):
    write_pair(tmp_path)
    options = [f"--format={form}", "--fail-above=1%", "--fail-above=solve=50%"]
    done = arcprof("diff", *options, cwd=tmp_path, status=1)
    assert_golden(f"diff/{form}.txt", done.stdout)
    assert ("FAILED" in done.stderr) == (form != "text")


def test_diff_explains_each_change(tmp_path):
    write_pair(tmp_path)
    result = diff_json(cwd=tmp_path)
    assert (result["old"], result["new"], result["percent"]) == (10000, 13550, 35.5)
    assert changes(result) == {
        "step": (3000, "more calls"),
        "parse": (1000, "dearer calls"),
        "legacy": (-400, "went"),
        "solve": (-300, "cheaper calls"),
        "check<T>": (250, "appeared"),
    }
    assert result["functions"][0]["path"] == ["main", "solve", "step"]
    assert changes(diff_json("--self", cwd=tmp_path))["malloc"] == (1000, "more calls")


def test_diff_path_follows_the_change_not_the_cost(tmp_path):
    def program(calls):
        return {
            "main": (1, {"heavy": 1, "light": 1}),
            "heavy": (1, {"leaf": 900}),
            "light": (1, {"leaf": calls}),
            "leaf": (10 * (900 + calls), {}),
        }

    write_pair(tmp_path, program(10), program(20))
    assert diff_json(cwd=tmp_path)["functions"][0]["path"] == ["main", "light", "leaf"]


@pytest.mark.parametrize(
    "old, new",
    [
        ("/a/p|/a/src/x.c|f", "/b/q|/b/src/x.c|f"),
        ("/a/p|/a/x.c|f", "/a/p|/a/moved.c|f"),
        ("app::f::h0123456789abcdef", "app::f::hfedcba9876543210"),
        ("app[0123456789abcdef]::f", "app[fedcba987654321]::f"),
        ("f.isra.0", "f.constprop.3"),
        ("f(int) [clone .part.0]", "f(long)"),
        ("f.llvm.123", "f.llvm.456"),
        ("0x0000000000001100", "0x0000000000001180"),
        (LIBC + "__memmove_avx_unaligned_erms", LIBC + "memcpy@GLIBC_2.2.5"),
        (LIBC + "__strlen_evex", "/lib64/libc.so.6|strlen-sse2.S|__strlen_sse2"),
    ],
)
def test_diff_matches_across_builds(old, new, tmp_path):
    write_pair(tmp_path, *({"main": (5, {f: 3}), f: (30, {})} for f in (old, new)))
    result = diff_json("--self", "--all", cwd=tmp_path)
    assert len(result["functions"]) == 2 and not changes(result)


def test_diff_does_not_blame_the_caller_for_another_routine(tmp_path):
    routines = [(LIBC + "__strlen_avx2", 30), (LIBC + "__strlen_sse2", 50)]
    write_pair(tmp_path, *({"main": (5, {f: 3}), f: (cost, {})} for f, cost in routines))
    assert changes(diff_json(cwd=tmp_path)) == {"strlen": (20, "other routine")}


def test_diff_keeps_namesakes_apart(tmp_path):
    def program(root, first, second):
        a, b = f"{root}/p|{root}/a/mod.rs|init", f"{root}/p|{root}/b/mod.rs|init"
        return {"main": (1, {a: 1, b: 1}), a: (first, {}), b: (second, {})}

    write_pair(tmp_path, program("/one", 10, 50), program("/two", 40, 20))
    changed = [f for f in diff_json(cwd=tmp_path)["functions"] if f["change"]]
    assert [(f["new"]["file"], f["change"]) for f in changed] == [
        ("/two/a/mod.rs", 30),
        ("/two/b/mod.rs", -30),
    ]


def test_diff_sees_through_inlining_that_a_profile_does_not_record(tmp_path):
    old = {"main": (100, {"f": 10}), "f": (500, {"g": 10}), "g": (400, {})}
    write_pair(tmp_path, old, {"main": (980, {})})
    assert changes(diff_json(cwd=tmp_path)) == {"main": (-20, "costs less")}
    assert "seems to inline" in arcprof("diff", cwd=tmp_path).stdout


@pytest.mark.parametrize("seed", range(8))
def test_diff_shares_add_up_to_the_total(seed, tmp_path):
    rng = random.Random(seed)

    def program():
        keys = ["main"] + [rng.choice(["", LIBC]) + f"f{n}" for n in range(9) if rng.random() < 0.8]
        return {
            key: (rng.randrange(1000), {k: rng.randint(1, 9) for k in keys[n + 1:][:2]})
            for n, key in enumerate(keys)
        }

    write_pair(tmp_path, program(), program())
    result = diff_json(cwd=tmp_path)
    shares = sum(f["change"] for f in result["functions"])
    assert shares + result["change_outside"] == result["new"] - result["old"] != 0
    assert diff_json("profile.arc", "profile.arc", cwd=tmp_path)["functions"] == []


@pytest.mark.parametrize(
    "options, status",
    [
        (["--fail-above=0.3%"], 0),
        (["--fail-above=0.2999"], 1),
        (["--fail-above=Ir=0.2%"], 1),
        (["--fail-above=work=3%"], 0),
        (["--fail-above=w*=2.9%"], 1),
        (["--fail-above=2%", "--function=app::work"], 1),
        (["--fail-above=1%", "--fail-above=main=0%"], 1),
        (["--fail-above=0", "profile.arc", "profile.arc.old"], 0),
    ],
)
def test_diff_gate(options, status, tmp_path):
    name = "app::work(int)"
    write_pair(tmp_path, *({"main": (900, {name: 1}), name: (cost, {})} for cost in (100, 103)))
    assert diff_json(*options, cwd=tmp_path, status=status)["passed"] == (status == 0)


def test_diff_gates_each_named_event(tmp_path):
    (tmp_path / "a").write_text("events: Ir Dr\nfn=f\n1 100 10\n")
    (tmp_path / "b").write_text("events: Bc Dr Ir\nfn=f\n1 7 12 100\n")
    assert diff_json("--fail-above=1%", "a", "b", cwd=tmp_path)["event"] == "Ir"
    result = diff_json("--fail-above=1%", "--events=Ir,Dr", "a", "b", cwd=tmp_path, status=1)
    assert [(c["event"], c["passed"]) for c in result["checks"]] == [("Ir", True), ("Dr", False)]


def test_diff_warns_of_other_commands_and_libraries(tmp_path):
    write_profile(tmp_path / "a", OLD, "cmd: /one/p 5")
    write_profile(tmp_path / "b", OLD, "cmd: /two/p 5")
    write_profile(tmp_path / "c", {**OLD, "/usr/lib/libz.so.1|z.c|crc": (1, {})}, "cmd: /one/p 6")
    assert diff_json("a", "b", cwd=tmp_path)["warnings"] == []
    assert diff_json("a", "c", cwd=tmp_path)["warnings"] == [
        "The commands differ: '/one/p 5', then '/one/p 6'.",
        "The libraries differ: libz.so.1 (only in the new run).",
    ]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["gone", "profile.arc"], "there is no baseline: gone does not exist"),
        (["time", "profile.arc"], "no event in common: time has Time, and profile.arc has Ir"),
        (["--fail-above=nothing=1%"], "'nothing' is no function"),
        (["--fail-above=legacy=1%"], "no function of the new profile matches 'legacy'"),
        (["--fail-above=much"], "not a value for --fail-above"),
        (["--events=Dr"], "there is no event 'Dr'"),
        (["a", "b", "c"], "compares two profiles"),
    ],
)
def test_diff_errors(arguments, message, tmp_path):
    write_pair(tmp_path)
    write_profile(tmp_path / "time", OLD, events="Time")
    done = arcprof("diff", *arguments, cwd=tmp_path, status=2)
    assert message in done.stderr and done.stdout == ""


def test_annotate_diff_follows_moved_lines(tmp_path):
    (tmp_path / "a").write_text("events: Ir\nfl=gone/p.c\nfn=f\n2 10\n3 500\n4 70\n5 9\n")
    (tmp_path / "b").write_text("events: Ir\nfl=p.c\nfn=f\n7 10\n8 30\n9 500\n10 90\n11 9\n")
    (tmp_path / "p.c").write_text("".join(f"line {n}\n" for n in range(1, 20)))
    text = arcprof("annotate", "--diff=a", "b", "--format=json", cwd=tmp_path).stdout
    rows = json.loads(text)["lines"]
    lines = [(row["old"]["line"], row["new"]["line"], row["self_change"]) for row in rows]
    assert lines == [(None, 8, 30), (4, 10, 20)]
    (tmp_path / "b").touch()
    assert_golden("diff/annotate.txt", arcprof("annotate", "--diff=a", "b", cwd=tmp_path).stdout)


def test_diff_of_samples_does_not_claim_that_a_function_went(tmp_path):
    for name, stacks in ("old", "main;seen 5\nmain;rare 1\n"), ("new", "main;seen 6\n"):
        (tmp_path / name).write_text(stacks)
    assert changes(diff_json("old", "new", cwd=tmp_path))["rare"] == (-1, "costs less")


def test_a_failed_function_is_explained_by_what_it_calls(tmp_path):
    def program(cost):
        return {"main": (1, {"BM_a": 1}), "BM_a": (10, {"lib": 1}), "lib": (cost, {})}

    write_pair(tmp_path, program(600), program(1200))
    text = arcprof("diff", "--fail-above=1%", "--function=BM_*", cwd=tmp_path, status=1).stdout
    assert re.search(r"\+600 .* lib +dearer calls", text)
    assert re.search(r"BM_a +see its callees", text) and "unchanged" not in text


def test_a_failed_function_is_explained_when_no_share_has_changed(tmp_path):
    def program(calls):
        return {
            "main": (1, {"a": 1, "b": 1}),
            "a": (10, {"lib": calls}),
            "b": (10, {"lib": 10 - calls}),
            "lib": (1000, {}),
        }

    write_pair(tmp_path, program(2), program(7))
    text = arcprof("diff", "--fail-above=a=1%", cwd=tmp_path, status=1).stdout
    assert "+500 with all that it calls; +500 in lib (2 -> 7 calls)" in text


def test_a_library_function_that_grew_is_not_called_unchanged(tmp_path):
    write_pair(tmp_path)
    text = arcprof("diff", "--fail-above=malloc=1%", cwd=tmp_path, status=1).stdout
    assert re.search(r"malloc +see its callers +10 -> 30", text)


def test_a_limit_on_another_event_gets_a_table_of_that_event(tmp_path):
    (tmp_path / "a").write_text("events: Ir Dr\nfn=adds\n1 100 10\nfn=reads\n1 100 10\n")
    (tmp_path / "b").write_text("events: Ir Dr\nfn=adds\n1 101 10\nfn=reads\n1 100 40\n")
    text = arcprof("diff", "--fail-above=Dr=1%", "a", "b", cwd=tmp_path, status=1).stdout
    assert re.search(r"(?s)\+1 .* adds .*\n20 -> 50 .*\+30 +\+150.00% +reads", text)


def test_variants_that_both_runs_have_are_not_blamed_on_the_cpu(tmp_path):
    def program(plain, wide):
        variants = {LIBC + "__strstr_sse2": (plain, {}), LIBC + "__strstr_avx2": (wide, {})}
        return {"main": (1, dict.fromkeys(variants, 1)), **variants}

    write_pair(tmp_path, program(900, 100), program(100, 2000))
    assert diff_json(cwd=tmp_path)["warnings"] == []
