"""The scripts that the docs give for gating a change in CI, run as they are printed."""

import os
import re

import pytest
from commands import arcprof, diff_json, run
from compiling import compile_program
from needs import cpu_has, needs_engine, require
from paths import ARCPROF, ROOT, TESTS

pytestmark = needs_engine

PROGRAMS = TESTS / "programs/diff"


def for_this_cpu(script):
    """The recipes fix the processor at a level that older ones and AArch64 do not have."""
    has_level = all(map(cpu_has, ["avx2", "bmi2", "fma"]))
    return script if has_level else script.replace("x86-64-v3", "native")


def test_diff_recipe_for_ci_works(tmp_path):
    require("git", "make", "gcc")
    page = (ROOT / "docs/reports/diff.md").read_text()
    recipe = re.search(r"```sh\n(#!/bin/sh.*?)```", page, re.S)
    (tmp_path / "profile-gate.sh").write_text(for_this_cpu(recipe[1]))
    (tmp_path / "Makefile").write_text("CFLAGS = -O2 -g\nbenchmark:\n")
    text = (PROGRAMS / "planted.c").read_text()
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", cwd=tmp_path)
    for version in text, text.replace("LENGTH = 100", "LENGTH = 130"):
        (tmp_path / "benchmark.c").write_text(version)
        run(*git, "add", ".", cwd=tmp_path)
        run(*git, "commit", "-m", "a version", cwd=tmp_path)
    env = {**os.environ, "PATH": f"{ARCPROF.parent}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    for base, status, verdict in ("HEAD", 0, "no change"), ("HEAD~", 1, "| checksum | dearer"):
        run("sh", "-e", "profile-gate.sh", base, cwd=tmp_path, env=env, status=status)
        assert verdict in (tmp_path / "profile.md").read_text()


def as_printed(commands):
    return commands


def with_one_iteration(commands):
    """With no least time, Google Benchmark runs each loop once, so whole runs compare."""
    return commands.replace("0.1", "0").replace("--per-call", "")


def follow_recipe(folder, heading, change, edit=as_printed):
    """Runs a section of the guide, with `change` in place of its comment. Returns the summary."""
    section = (ROOT / "docs/guide.md").read_text().split(f"## {heading}\n")[1]
    script, commands = re.findall(r"(?s)```sh\n(.*?)```", section)[:2]
    path = folder / re.search(r"Usage: (\S+)", script)[1]
    path.write_text(for_this_cpu(script))
    path.chmod(0o755)
    env = os.environ | {"PATH": f"{ARCPROF.parent}:{os.environ['PATH']}"}
    run("sh", "-ec", re.sub(r"(?m)^#.*", change, edit(commands)), cwd=folder, env=env, status=1)
    return (folder / "profile.md").read_text()


def test_recipe_for_google_benchmark(tmp_path):
    require("g++")
    if "/" not in run("g++", "-print-file-name=libbenchmark.so").stdout:
        pytest.skip("needs Google Benchmark")
    source = PROGRAMS / "google_benchmark.cc"
    compile_program(source, tmp_path / "first", "-O2", "-g", "-lbenchmark")
    compile_program(source, tmp_path / "second", "-O2", "-g", "-DROUNDS=130", "-lbenchmark")
    for edit in as_printed, with_one_iteration:
        run("cp", "first", "benchmarks", cwd=tmp_path)
        summary = follow_recipe(
            tmp_path, "Did a Google Benchmark get slower?", "cp second benchmarks", edit
        )
        assert summary.startswith("### 1 of 2 benchmarks FAILED: BM_digest\n")
        assert re.search(r"BM_steady.*/64 \| passed ", summary)
        assert re.search(r"\| mix\(unsigned int\) \| more calls \| 100 → 130", summary)
    for name in "first", "second":
        whole = f"./{name}", "--benchmark_min_time=0.05"
        arcprof("run", "-q", "-o", f"{name}.arc", *whole, cwd=tmp_path)
    checks = diff_json("--per-call", "first.arc", "second.arc", cwd=tmp_path)["checks"]
    rises = {re.search(r"BM_\w+", check["function"])[0]: check["percent"] for check in checks}
    assert rises == pytest.approx({"BM_digest": 29, "BM_steady": 0}, abs=2)


def test_recipe_for_cargo(tmp_path):
    require("cargo")
    manifest = '[package]\nname = "suite"\nversion = "0.1.0"\nedition = "2021"\n'
    (tmp_path / "benches").mkdir()
    for name in "steady", "planted":
        manifest += f'[[bench]]\nname = "{name}"\nharness = false\n'
        (tmp_path / f"benches/{name}.rs").write_text(
            "#[inline(never)]\nfn count(n: u32) { (0..n).for_each(|i| unsafe {\n"
            "std::ptr::read_volatile(&i); }) }\nfn main() { count(1000000) }\n"
        )
    (tmp_path / "Cargo.toml").write_text(manifest)
    change = "sed -i s/1000000/1200000/ benches/planted.rs"
    summary = follow_recipe(tmp_path, "Did a Cargo benchmark get slower?", change)
    assert summary.startswith("### 1 of 2 benchmarks FAILED: planted\n")
    assert re.search(r"\| planted::count[^|]* \| dearer calls", summary)
