"""The Valgrind drop-in under the command lines of a textbook and of projects that script it."""

import os
import re
from pathlib import Path

import pytest
from commands import run
from compiling import build
from machine import CPU
from needs import needs_engine, require
from paths import LINKS, ROOT, TESTS
from readers.callgrind import Dump
from valgrind_drop_in import CACHES, files, valgrind

pytestmark = [needs_engine, pytest.mark.sanitized]


def test_textbook_steps_through_the_links(modes, tmp_path_factory):
    example = build(tmp_path_factory, ROOT / "examples/wordcount.c", "-pg")
    environment = {"PATH": f"{LINKS}:/usr/bin:/bin"}
    log = run("valgrind", "--tool=callgrind", example, env=environment).stderr
    pid = re.match(r"==(\d+)== Callgrind", log)[1]
    assert all(line.startswith(f"=={pid}== ") for line in log.splitlines())
    assert "'callgrind_control -h'" in log and "Events    : Ir\n" in log
    total = int(re.search(r"Collected : (\d+)\n", log)[1])
    assert f"I   refs:      {total:,}\n" in log
    assert files() == [f"callgrind.out.{pid}", "gmon.out"]
    assert os.stat(f"callgrind.out.{pid}").st_mode & 0o777 == 0o600
    table = run("callgrind_annotate", f"callgrind.out.{pid}", env=environment).stdout
    assert f"{total:,} (100.0%)  PROGRAM TOTALS" in table and "wordcount.c:" in table


def test_gungraun_command_line(modes, tmp_path_factory):
    require("setarch")
    program = build(tmp_path_factory, TESTS / "programs/record/names.cc", "-O0")
    options = """--cache-sim=yes --compress-strings=no --compress-pos=no --dump-line=yes
        --dump-instr=no --combine-dumps=no --separate-threads=yes --trace-children=yes
        --fair-sched=try --error-exitcode=0 --log-file=bench.log.#%p
        --callgrind-out-file=bench.out.#%p --toggle-collect=*::__iai_callgrind_wrapper_mod::*"""
    command = [LINKS / "valgrind", "--tool=callgrind", *CACHES, *options.split(), program]
    assert run("setarch", CPU, "-R", *command, env={}).stderr == ""
    pid = files("*.log*")[0].split("#")[1]
    assert files() == [f"bench.log.#{pid}", f"bench.out.#{pid}", f"bench.out.#{pid}-01"]
    assert f"=={pid}== Command: {program}\n" in Path(files()[0]).read_text()
    dump = Dump(Path(files()[2]))
    assert "callgrind format" in dump.text.splitlines()[0]
    assert [dump.header(key) for key in ("version", "pid", "cmd")] == [["1"], [pid], [str(program)]]
    assert dump.header("events") == ["Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw"]
    assert int(dump.header("totals")[0].split()[0]) == sum(dump.self_cost.values()) < 100
    assert dump.calls["call_leaf(int)", "leaf"] == 1
    assert not re.search(r"^[-+*]|=\(\d", dump.text, re.MULTILINE)


def test_rustc_perf_command_lines(modes):
    assert "no program" in valgrind(status=1).stderr
    flags = ["--cache-sim=no", "--branch-sim=no"]
    for name, count in (("A", 1000), ("B", 3000)):
        valgrind("--tool=cachegrind", *flags, f"--cachegrind-out-file={name}", modes, "spin", count)
    assert Dump(Path("A")).header("events") == ["Ir"] and "fn=spin\n" in Path("A").read_text()
    assert "spin" in run(LINKS / "cg_annotate", "--auto=yes", "--show-percs=yes", "A").stdout
    renames = [r"--mod-filename=s/\/rustc\/[^\/]*\///", "--mod-funcname=s/[.]llvm[.].*//"]
    Path("diff").write_text(run(LINKS / "cg_diff", *renames, "A", "B").stdout)
    assert re.search(r"4,000 .*spin", run(LINKS / "cg_annotate", "--show-percs=no", "diff").stdout)
    valgrind("--tool=callgrind", *flags, "--callgrind-out-file=clgout", modes, "spin", 90000)
    table = run(LINKS / "callgrind_annotate", "--auto=yes", "clgout").stdout
    assert re.search(r"180,001 .*spin", table)


def test_sqlite_command_lines(modes):
    log = valgrind("--tool=cachegrind", modes, "paths", 100000).stderr
    [name] = files("cachegrind.out.*")
    total = int(Dump(Path(name)).header("summary")[0])
    assert re.search(rf"I\s+refs:\s+{total:,}\n", log) and "Collected" not in log
    options = ["--show=Ir", "--auto=yes", "--context=40"]
    text = run(LINKS / "cg_annotate", *options, name, env={"ARCPROF_CG_LAYOUT": "old"}).stdout
    assert f"-- Auto-annotated source: {TESTS}/programs/record/modes.c" in text
    assert re.search(r"^ *400,000 .* leaf\(\);", text, re.MULTILINE)
