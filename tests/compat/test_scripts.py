"""The drop-ins for Valgrind's scripts: their layouts, and where they differ on purpose."""

import os
import re
import shutil

import pytest
from commands import arcprof, run
from compiling import compile_program
from golden import assert_golden
from needs import require
from paths import ARCPROF, TESTS
from valgrind_scripts import OLD_LAYOUT, assert_same_as, current_script, without_hash_order

pytestmark = pytest.mark.sanitized

RUSTC_PERF_RENAMES = [r"--mod-filename=s/\/rustc\/[^\/]*\///", "--mod-funcname=s/[.]llvm[.].*//"]
PAIR = ["old.cachegrind", "new.cachegrind"]
LAYOUTS = {
    "callgrind_annotate": ["callgrind_annotate", "--context=1", "calc.callgrind"],
    "inclusive_tree": ["callgrind_annotate", "--inclusive=yes", "--tree=both", "calc.callgrind"],
    "cg_annotate": ["cg_annotate", "--context=1", "old.cachegrind"],
    "cg_annotate_diff": ["cg_annotate", "--diff", *RUSTC_PERF_RENAMES, *PAIR],
    "cg_diff": ["cg_diff", *RUSTC_PERF_RENAMES, *PAIR],
    "cg_merge": ["cg_merge", *PAIR],
}


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(TESTS / "fixtures/scripts", tmp_path, dirs_exist_ok=True)
    os.utime(tmp_path / "calc.txt", (1e9, 1e9))
    return tmp_path


def rows(text):
    """The count of each row of the table of functions, by function."""
    table = text.split("file:function\n")[1].split("\n\n")[0]
    found = re.findall(r"(?m)^ *([\d,]+) .*?  \S*:(\S+)", table)
    return {name: int(count.replace(",", "")) for count, name in found}


@pytest.mark.parametrize("name", LAYOUTS)
def test_script_layout(name, folder):
    done = arcprof(*LAYOUTS[name], cwd=folder)
    assert_golden(f"scripts/{name}.txt", done.stdout)
    assert done.stderr == ""


@pytest.mark.parametrize("name", LAYOUTS)
def test_script_goldens_are_what_valgrind_prints(name, folder):
    script, *arguments = LAYOUTS[name]
    normalise = without_hash_order if script == "callgrind_annotate" else str
    assert_same_as(current_script(script), *arguments, cwd=folder, normalise=normalise)


def test_old_layout_has_what_sqlite_matches(folder):
    options = ["--show=Ir", "--auto=yes", "--context=2", "old.cachegrind"]
    text = arcprof("cg_annotate", *options, cwd=folder, env=OLD_LAYOUT).stdout
    assert_golden("scripts/cg_annotate_old.txt", text)
    for pattern in "-- Auto-annotated source: calc.txt", "The following files chosen for ":
        assert re.search(f"(?m)^{pattern}", text)
    assert re.search(r"(?m)^-- line 12 ------", text)
    assert re.search(r"(?m)^ *10,000 .* return x \* x;", text)


def test_rustc_perf_diffs_through_links(folder):
    for name in "cg_diff", "cg_annotate":
        (folder / name).symlink_to(ARCPROF)
    difference = run("./cg_diff", *RUSTC_PERF_RENAMES, *PAIR, cwd=folder).stdout
    (folder / "difference").write_text(difference)
    text = run("./cg_annotate", "--show-percs=no", "difference", cwd=folder).stdout
    assert "Invocation:       ./cg_annotate --show-percs=no difference\n" in text
    assert re.search(r"(?m)^1,000 +0  PROGRAM TOTALS", text)
    assert re.search(r"(?m)^> +2,000 +0  square:calc.txt", text)
    assert "fmt.rs" not in text


def test_scripts_read_arc_files(folder):
    arcprof("merge", "-o", "calc.arc", "calc.callgrind", cwd=folder)

    def body(*arguments):
        return arcprof(*arguments, cwd=folder).stdout.split("Events recorded")[1]

    for command in ["callgrind_annotate", "--tree=both"], ["cg_annotate"]:
        assert body(*command, "calc.arc") == body(*command, "calc.callgrind")
    assert arcprof("cg_diff", "calc.arc", "old.cachegrind", cwd=folder).stdout.endswith(": 0 0\n")


def test_callgrind_annotate_sums_every_part():
    done = arcprof("callgrind_annotate", TESTS / "cases/combined-dumps/two-parts.out")
    assert "10,015 (100.0%)  PROGRAM TOTALS\n" in done.stdout
    assert rows(done.stdout) == {"solve": 8000, "load": 2000}
    assert done.stderr == ""


@pytest.mark.parametrize("levels", [2, 1])
def test_callgrind_annotate_counts_recursion_once(levels, tmp_path):
    require("valgrind")
    shutil.copy(TESTS / "cases/recursion-over-100/prog.c", tmp_path)
    compile_program("prog.c", tmp_path / "prog", "-O2", "-g", f"-I{TESTS}/cases/recursion-over-100")
    options = ["--tool=callgrind", f"--separate-recs={levels}", "--callgrind-out-file=out"]
    run("valgrind", *options, "./prog", cwd=tmp_path)
    annotate = ["callgrind_annotate", "--threshold=100", "out"]
    own = rows(arcprof(*annotate, cwd=tmp_path).stdout)
    done = arcprof(*annotate, "--inclusive=yes", cwd=tmp_path)
    whole = sum(cost for name, cost in own.items() if re.match("(leaf|eval|apply)($|')", name))
    inclusive = rows(done.stdout)
    assert inclusive["eval"] == whole
    assert inclusive["apply"] == (whole - own["eval"] if levels == 2 else whole)
    assert not {"eval'2", "apply'2"} & inclusive.keys()
    assert len(re.findall(r"(?m)^\S.*%\)  \S*prog.c:main", done.stdout)) == 1
    assert max(map(float, re.findall(r"\( ?([\d.]+)%\)", done.stdout))) == 100
    assert "upper bounds" in done.stderr


def test_callgrind_annotate_takes_calls_of_zero_as_calls(tmp_path):
    body = "events: Ir\nfl=a\nfn=f\n1 10\ncfn=g\ncalls=0 1\n1 90\nfn=g\n1 90\n"
    (tmp_path / "callgrind.out.1").write_text(body)
    text = arcprof("callgrind_annotate", cwd=tmp_path).stdout
    assert text.startswith("Reading data from 'callgrind.out.1'...\n")
    assert rows(text) == {"g": 90, "f": 10}


def test_callgrind_annotate_says_when_a_line_has_more_calls(folder):
    calls = "".join(f"fn={name}\n3 1\ncfn=g\ncalls=1 9\n3 5\n" for name in ["f<int>", "f<long>"])
    (folder / "out").write_text(f"events: Ir\nfl=calc.txt\n{calls}fn=g\n9 10\n")
    assert "share a source line" in arcprof("callgrind_annotate", "out", cwd=folder).stderr


@pytest.mark.parametrize(
    "expression, name, renamed",
    [
        (r"s/(?:a|b)(\d+)/<\1>/g", "a1-b22", "<1>-<22>"),
        (r"s/(\w+)\.(\w+)/$2.${1}/", "x.y", "y.x"),
        (r"s/[\]\-[]/_/g", "a[b]-c", "a_b__c"),
        (r"s/^A|B$/\//gi", "aab", "/a/"),
        (r"s/x*/-/g", "ab", "-a-b-"),
        (r"s/::h[0-9a-f]{4}$//", "f::h00ff", "f"),
        (r"s/{{closure}}/c/", "f::{{closure}}", "f::c"),
    ],
)
def test_script_substitutions(expression, name, renamed, tmp_path):
    (tmp_path / "p").write_text(f"cmd: p\nevents: A\nfl=a\nfn={name}\n1 1\nsummary: 1\n")
    text = arcprof("cg_diff", f"--mod-funcname={expression}", "p", "p", cwd=tmp_path).stdout
    assert f"\nfn={renamed}\n" in text


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["cg_diff", "--mod-funcname=s/a.*?b//", *PAIR], 2, "lazy repeats"),
        (["cg_diff", r"--mod-funcname=s/a/\1/", *PAIR], 2, "there is no group 1"),
        (["cg_diff", "--mod-funcname=s/[a//", *PAIR], 2, "cannot use --mod-funcname"),
        (["cg_diff", "--mod-filename=a", *PAIR], 2, "not of the form"),
        (["cg_diff", "old.cachegrind"], 2, "needs two profiles"),
        (["cg_annotate", "--threshold=21", *PAIR], 2, "from 0 to 20"),
        (["cg_annotate", "--show=X", *PAIR], 1, "choose among Ir Dr"),
        (["cg_annotate", "old.cachegrind", "other"], 1, "don't match"),
        (["cg_merge", "-o", "old.cachegrind", "other", "other"], 1, "more than 64 bits"),
        (["callgrind_annotate", "calc.callgrind", "no.c"], 2, "source file no.c"),
        (["callgrind_annotate", "--threshold=x", "calc.callgrind"], 2, "from 0 to 100"),
        (["callgrind_annotate"], 2, "name the profile"),
    ],
)
def test_script_errors(arguments, status, message, folder):
    (folder / "other").write_text(f"events: A\nfl=a\nfn=f\n1 {2**62}\n")
    before = (folder / "old.cachegrind").read_text()
    done = arcprof(*arguments, cwd=folder, status=status)
    assert message in done.stderr and done.stdout == ""
    assert (folder / "old.cachegrind").read_text() == before
