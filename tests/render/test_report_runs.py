"""The summary, report and annotate on real runs."""

import csv
import json
import re

import pytest
from commands import arcprof, report_json, run, unwrapped
from compiling import compile_program
from machine import CPU
from needs import needs_engine, require
from paths import TESTS
from sources import line_of

pytestmark = needs_engine

PROGRAMS = TESTS / "programs" / "report"
CASES = TESTS / "cases"
COSTLY = "the costly line"  # a comment in each of PROGRAMS
BRANCH = {"x86_64": "jnz", "aarch64": "b.ne"}[CPU]


def record(source, folder, *flags, options=()):
    """Build and run a program in `folder`, and return its summary."""
    program = compile_program(source, folder / "prog", *flags)
    return arcprof("run", *options, program, cwd=folder, env={"COLUMNS": "80"}).stderr


def functions(folder):
    listed = report_json(cwd=folder)["functions"]
    return {f["name"]: f for f in listed if f["object"].endswith("/prog")}


def annotate_json(folder, *options):
    return json.loads(arcprof("annotate", "--format=json", *options, cwd=folder).stdout)


@pytest.fixture(scope="module")
def inlined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inlined")
    record(CASES / "inlined-function" / "prog.c", folder, "-O2", "-g")
    return folder


def test_inlined_functions_have_rows_of_their_own(inlined):
    rows = functions(inlined)
    assert (rows["handle"]["calls"], rows["handle"]["inlined"]) == (1000, False)
    assert rows["handle"]["self_with_inlined"] == rows["handle"]["inclusive"]
    for name, loop in [("checksum", 18_000_000), ("parse", 2_000_000), ("burn", 20_000_000)]:
        row = rows[name]
        assert (row["inlined"], row["calls"], row["estimated"]) == (True, None, [])
        assert loop <= row["inclusive"]["Ir"] <= loop + 2000  # the loops' counters are set too
    assert rows["burn"]["self"] == rows["burn"]["inclusive"]


def test_a_line_has_the_cost_of_what_is_inlined_on_it(inlined):
    lines = {line["source"].strip(): line for line in annotate_json(inlined)["lines"]}
    assert lines["parse();"]["inclusive"]["Ir"] // 10_000 == 200
    assert lines["checksum();"]["inclusive"]["Ir"] // 10_000 == 1800
    assert "-> inlined checksum" in arcprof("annotate", cwd=inlined).stdout


def test_machine_code_has_counts_and_branches(inlined):
    rows = annotate_json(inlined, "--asm", "--function=burn")["instructions"]
    loops = [(row["self"]["Ir"], row["taken"]) for row in rows if BRANCH in row["instruction"]]
    assert loops == [(1_000_000, 999_000), (9_000_000, 8_999_000)]
    assert "1,000 calls to handle" in arcprof("annotate", "--asm", "-f", "main", cwd=inlined).stdout


def test_machine_code_of_another_build_is_not_shown(tmp_path):
    source = CASES / "inlined-function" / "prog.c"
    record(source, tmp_path, "-O2", "-Wl,--build-id")
    compile_program(source, tmp_path / "prog", "-O0", "-Wl,--build-id")
    text = arcprof("annotate", "--asm", cwd=tmp_path).stdout
    assert "not the build" in unwrapped(text)
    assert "8,999,000 (99.9%)" in text and BRANCH not in text


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_recursion_counts_an_instruction_once(options, tmp_path):
    record(CASES / "recursion-over-100" / "prog.c", tmp_path, "-O2", "-g", options=options)
    rows = functions(tmp_path)
    assert [rows[name]["calls"] for name in ("eval", "apply", "leaf")] == [2100, 2000, 100]
    whole = sum(rows[name]["self"]["Ir"] for name in ("eval", "apply", "leaf"))
    assert (rows["eval"]["inclusive"]["Ir"], rows["eval"]["estimated"]) == (whole, [])
    assert whole - 1000 < rows["apply"]["inclusive"]["Ir"] < whole
    assert rows["apply"]["estimated"] == []


@pytest.mark.parametrize(
    "name, flags",
    [
        ("copies_strings.cpp", ["-O2", "-g", "-pthread"]),
        ("copies_strings.cpp", ["-O0", "-g", "-pthread"]),
        ("copies_record.cpp", ["-O2", "-g"]),
        ("copies_record.cpp", ["-O0", "-g"]),
        ("copies_strings.rs", ["-O", "-g"]),
        ("sums_columns.f90", ["-O2", "-g"]),
    ],
)
def test_the_summary_names_the_costly_line(name, flags, tmp_path):
    summary = record(PROGRAMS / name, tmp_path, *flags)
    lines = summary.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80, summary
    assert re.search(r"\w:(\d+) ", summary)[1] == str(line_of(PROGRAMS / name, COSTLY)), summary
    assert re.search(r"wall time, .* CPU time, \d+ threads?, [\d.]+ cores busy", summary)
    assert "arcprof report" in lines[-1]


def test_the_hottest_path_of_a_thread_is_exact_down_to_shared_code(tmp_path):
    record(PROGRAMS / "copies_strings.cpp", tmp_path, "-O2", "-g", "-pthread")
    report = report_json("--hot-path", cwd=tmp_path)
    step = next(step for step in report["hot_path"] if step["function"].startswith("count_long"))
    function = next(f for f in report["functions"] if f["name"] == step["function"])
    assert (step["inclusive"], step["estimated"]) == (function["inclusive"], False)


def test_stacks_past_their_limit_keep_the_costly_contexts(tmp_path):
    source = PROGRAMS / "copies_record.cpp"
    record(source, tmp_path, "-O2", "-g", options=["--stacks", "--max-contexts=100"])
    arcprof("run", "-q", "-o", "arcs.arc", tmp_path / "prog", cwd=tmp_path)
    cut = report_json("--my-code", cwd=tmp_path)
    assert any("--max-contexts" in warning for warning in cut["warnings"])
    top, whole = cut["my_code"][0], report_json("--my-code", "arcs.arc", cwd=tmp_path)["my_code"][0]
    assert (top["line"], top["cost"]) == (line_of(source, COSTLY), whole["cost"])
    share = re.search(r"([\d.]+)% with its library", arcprof("annotate", cwd=tmp_path).stdout)
    assert 80 < float(share[1]) <= 100

    export = arcprof("export", "--to=folded", cwd=tmp_path)
    stacks = [line.rsplit(" ", 1) for line in export.stdout.splitlines()]
    below_main = sum(int(cost) for stack, cost in stacks if "main" in stack.split(";"))
    assert below_main == pytest.approx(functions(tmp_path)["main"]["inclusive"]["Ir"], rel=0.01)
    assert "have a stack that ends early" in export.stderr


@pytest.mark.parametrize("rounds, warns", [(1, False), (1_000_000, True)])
def test_missing_names_are_told_only_where_they_matter(rounds, warns, tmp_path):
    source = tmp_path / "spin.c"
    source.write_text(f"int main(void) {{ for (volatile int i = 0; i < {rounds}; i++) {{}} }}\n")
    record(source, tmp_path, "-O2", "-s")
    told = [w for w in report_json(cwd=tmp_path)["warnings"] if "to get names" in w and "prog" in w]
    assert len(told) == warns


def test_a_header_is_one_file_however_it_was_included(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "spin.h").write_text(
        "static inline void spin(void) { for (volatile int i = 0; i < 1000; i++) {} }\n"
    )
    (tmp_path / "lib" / "far.c").write_text('#include "../spin.h"\nvoid far(void) { spin(); }\n')
    (tmp_path / "main.c").write_text(
        '#include "spin.h"\nvoid far(void);\nint main(void) { far(); spin(); }\n'
    )
    record(tmp_path / "main.c", tmp_path, "-O2", "-g", tmp_path / "lib" / "far.c")
    report = report_json("--my-code", "--by=file", cwd=tmp_path)
    assert [f["name"] for f in report["functions"]].count("spin") == 1
    for section in "my_code", "files":
        paths = [row["file"] for row in report[section] if "spin.h" in (row["file"] or "")]
        assert paths == [str(tmp_path / "spin.h")]


def test_a_library_that_only_misses_when_cold_is_not_called_costly(tmp_path):
    (tmp_path / "p.f90").write_text(
        "program p\n real(8) :: s=0\n do i=1,5000000; s=s+sqrt(dble(i)); end do\n print *, s\nend\n"
    )
    summary = record(tmp_path / "p.f90", tmp_path, "-O2", "-g", options=["--cache"])
    assert "stripped" not in summary and "D1mr" in summary
    assert re.search(r"Simulated caches: I1 .* D1 .* LL ", arcprof("report", cwd=tmp_path).stdout)


def test_the_header_has_memory_and_page_faults(inlined):
    header = unwrapped(arcprof("report", cwd=inlined).stdout)
    assert re.search(r"MiB peak memory with the profiler's, [\d,]+ page faults", header)


def test_start_up_code_is_not_the_users(tmp_path):
    record(CASES / "inlined-function" / "prog.c", tmp_path, "-O2")
    mine = {name: f["mine"] for name, f in functions(tmp_path).items()}
    assert (mine["main"], mine["_start"], mine["frame_dummy"]) == (True, False, False)


def test_cost_without_a_line_has_a_row(tmp_path):
    require("clang")
    run("clang", "-O2", "-gdwarf-4", PROGRAMS / "line_zero.c", "-o", tmp_path / "prog")
    arcprof("run", "./prog", cwd=tmp_path)
    listing = arcprof("annotate", cwd=tmp_path).stdout
    assert re.search(r"(?m)^2,000,000 .* \(no line\) in work", listing)


def test_folded_code_says_so_in_every_section(tmp_path):
    require("ld.gold")
    flags = "-O2", "-g", "-fno-ipa-icf", "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all"
    label = "crc [or hash_key]"
    assert label in record(TESTS / "programs/symbols/folded.c", tmp_path, *flags)
    sections = "--flat", "--tree", "--graph", "--hot-path", "--my-code", "--by=line"
    commands = [("report", section) for section in sections]
    commands += [("annotate",), ("annotate", "--asm"), ("report", "-f", label)]
    for command in [*commands, ("diff", "-f", "crc", "profile.arc")]:
        assert label in arcprof(*command, cwd=tmp_path).stdout, command
    assert functions(tmp_path)["crc"]["same_code"] == ["hash_key"]
    rows = csv.DictReader(arcprof("report", "--format=csv", cwd=tmp_path).stdout.splitlines())
    assert {row["function"]: row["same_code"] for row in rows}["crc"] == "1"
