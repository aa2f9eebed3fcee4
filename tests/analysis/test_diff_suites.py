"""`arcprof diff` on two folders of benchmarks, and on the cost of a call."""

import csv
import json
import os
import re

import pytest
from commands import arcprof, run
from compiling import compile_program
from golden import assert_golden
from needs import needs_engine, require, require_cpu
from paths import ARCPROF, ROOT, TESTS
from writers.callgrind import write_profile


def write_suites(folder, costs):
    """`costs` maps "old/parse" to the cost of the function that is named as the benchmark."""
    for name, cost in costs.items():
        path = folder / f"{name}.arc"
        path.parent.mkdir(parents=True, exist_ok=True)
        work = path.name.split(".")[0]
        write_profile(path, {"main": (0, {work: 10}), work: (cost, {})})


def diff(folder, *options, status=0):
    return arcprof("diff", *options, "old", "new", cwd=folder, status=status)


def diff_json(folder, *options, status=0):
    result = json.loads(diff(folder, "--format=json", *options, status=status).stdout)
    return result, {benchmark["name"]: benchmark for benchmark in result["benchmarks"]}


@pytest.fixture
def suites(tmp_path):
    write_suites(tmp_path, {
        "old/parse": 1000, "new/parse": 1300, "old/print": 2000, "new/print": 2000,
        "old/io/read": 1000, "new/io/read": 900, "old/gone": 10, "new/fresh": 10,
        "old/lock.1": 1000, "old/lock.2": 1080, "old/lock.3": 990, "new/lock": 1050,
    })
    (tmp_path / "new/build.log").write_text("steps 3\n")
    return tmp_path


@pytest.mark.parametrize("form", ["text", "markdown", "csv"])
def test_suite_report(suites, form):
    done = diff(suites, "--fail-above=2%", f"--format={form}", status=1)
    assert_golden(f"diff/suite.{form}", done.stdout)
    assert ("FAILED: Ir of the total, 1,000 -> 1,300" in done.stderr) == (form != "text")


def test_suite_json(suites):
    result, by_name = diff_json(suites, "--fail-above=2%", status=1)
    assert (result["failed"], result["new"], result["missing"]) == (["parse"], ["fresh"], ["gone"])
    assert by_name["parse"]["diff"]["functions"][0]["name"] == by_name["parse"]["chief"] == "parse"
    assert by_name["io/read"]["cause"] == "cheaper calls" and "diff" not in by_name["io/read"]
    assert by_name["lock"]["verdict"] == "within noise"
    assert diff_json(suites)[1]["parse"]["checks"][0]["percent"] == 30


@pytest.mark.parametrize(
    "old, new, verdict, noise",
    [
        ([1000, 1000, 1000], [1030, 1030], "failed", 0),
        ([1000, 1100, 1000], [1090], "within noise", 10),
        ([1000], [1040, 1090, 1140], "within noise", 10),
        ([1100, 1000, 900], [1500, 1400, 1300, 1450], "failed", 20),
        ([1000, 1000, 1000], [1000, 5000, 1000], "passed", 400),
    ],
)
def test_suite_takes_the_spread_of_runs_for_noise(tmp_path, old, new, verdict, noise):
    for side, costs in ("old", old), ("new", new):
        write_suites(tmp_path, {f"{side}/b.{n}": cost for n, cost in enumerate(costs, 1)})
    result, by_name = diff_json(tmp_path, "--fail-above=2%", status=int(verdict == "failed"))
    (check,) = by_name["b"]["checks"]
    median = sorted(new)[(len(new) - 1) // 2]
    assert (check["verdict"], check["noise"], check["new"]) == (verdict, noise, median)
    assert by_name["b"].get("diff", check)["new"] == median
    assert any("more than the limit" in warning for warning in result["warnings"]) == (noise > 2)


def test_suite_keeps_numbered_benchmarks_apart(tmp_path):
    write_suites(tmp_path, {"old/s.1": 10, "new/s.1": 20, "old/s.100": 9000, "new/s.100": 9000})
    assert diff_json(tmp_path, "--fail-above=2%", status=1)[0]["failed"] == ["s.1"]


@needs_engine
def test_suite_sums_the_ranks_of_a_job(tmp_path):
    for side in "old", "new":
        (tmp_path / side).mkdir()
        for rank in "01":
            arcprof("run", "-q", "true", cwd=tmp_path / side, env={"OMPI_COMM_WORLD_RANK": rank})
    job = diff_json(tmp_path)[1]["profile"]
    whole = json.loads(arcprof("report", "--format=json", tmp_path / "new").stdout)
    assert (job["new_runs"], job["checks"][0]["new"]) == (1, whole["totals"]["Ir"])


def test_suite_explains_a_function_by_what_it_calls(tmp_path):
    for side, cost in ("old", 100), ("new", 200):
        (tmp_path / side).mkdir()
        write_profile(tmp_path / side / "b.arc", {
            "main": (1, {"gated": 1, "other": 1}), "gated": (1, {"below": 1}),
            "below": (cost, {}), "other": (9 * cost, {}),
        })
    text = diff(tmp_path, "--fail-above=gated=1%", status=1).stdout
    assert "main > gated > below" in text and "other" not in text


def test_suite_limits_a_function_where_it_is(suites):
    result, by_name = diff_json(suites, "--fail-above=print=1%")
    assert by_name["print"]["verdict"] == "passed" and by_name["parse"]["verdict"] == "not checked"
    assert "1 of 4 benchmarks passed; 3 not checked" in diff(suites, "--fail-above=print=1%").stdout
    assert diff_json(suites, "--fail-above=1%", "-f", "pa*", status=1)[0]["failed"] == ["parse"]
    assert "'absent' is no function" in diff(suites, "--fail-above=absent=1%", status=2).stderr


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("old", "old/io", "old and old/io have no benchmark in common"),
        ("old", "empty", "the folder empty holds no profiles"),
        ("absent", "new", "new is a folder, but absent does not exist"),
        ("old", "new/parse.arc", "old is a folder, but new/parse.arc is not"),
        ("old", "damaged", "damaged/parse.arc"),
    ],
)
def test_suite_refuses(suites, old, new, words):
    (suites / "empty").mkdir()
    (suites / "damaged").mkdir()
    (suites / "damaged/parse.arc").write_bytes(b"")
    done = arcprof("diff", old, new, cwd=suites, status=2)
    assert words in done.stderr and not done.stdout


def write_timed_loop(path, turns, steps):
    """A harness that tries its loop three times. Each turn costs 100 and 10 for each step."""
    write_profile(path, {
        "main": (50, {"loop": 3}),
        "loop": (4 * turns, {"kernel": turns}),
        "kernel": (100 * turns, {"step": steps * turns}),
        "step": (10 * steps * turns, {}),
    })


@pytest.mark.parametrize("limit", ["0%", "kernel=0%", "Ir=0%"])
def test_per_call_sees_through_the_number_of_iterations(tmp_path, limit):
    options = "--per-call", f"--fail-above={limit}"
    write_timed_loop(tmp_path / "old", 1000, 10)
    write_timed_loop(tmp_path / "new", 1337, 10)
    assert "Passed: Ir of one call of kernel, 200 -> 200" in diff(tmp_path, *options).stdout
    write_timed_loop(tmp_path / "new", 500, 13)
    text = diff(tmp_path, *options, status=1).stdout
    assert re.search(r"\+30 .* step +more calls +10 -> 13", text)
    result = json.loads(diff(tmp_path, *options, "--format=json", status=1).stdout)
    (check,) = result["checks"]
    assert (check["old"], check["new"], check["percent"], check["new_calls"]) == (200, 230, 15, 500)
    rows = csv.DictReader(diff(tmp_path, *options, "--format=csv", status=1).stdout.splitlines())
    assert [row["change"] for row in rows] == ["30"] and result["per_call"][0]["change"] == 30


def test_per_call_divides_a_timed_loop_by_its_iterations(tmp_path):
    turn = "benchmark::State::StateIterator::operator++()"
    loops = "BM_cheap(benchmark::State&)", "BM_dear(benchmark::State&)"
    for side, turns, cheap in ("old", 1000, 9), ("new", 700, 12):
        write_profile(tmp_path / side, {
            "main": (50, dict.fromkeys(loops, 4)),
            loops[0]: (cheap * turns, {turn: turns}),
            loops[1]: (9999 * 3 * turns, {turn: 3 * turns}),
            turn: (4 * turns, {}),
        })
    checks = json.loads(diff(tmp_path, "--per-call", "--format=json").stdout)["checks"]
    assert {check["function"]: (check["per"], check["old"], check["new"]) for check in checks} == {
        loops[0]: ("iteration", 10, 13), loops[1]: ("iteration", 10000, 10000)
    }


def test_per_call_refuses_what_has_no_calls(tmp_path):
    for side in "old", "new":
        write_profile(tmp_path / side, {"main": (5, {"once": 1}), "once": (1000, {})})
    assert "finds no costly function" in diff(tmp_path, "--per-call", status=2).stderr
    assert "counts no calls of main" in diff(tmp_path, "--per-call", "-fmain", status=2).stderr
    assert "one call of once, 1,000 -> 1,000" in diff(tmp_path, "--per-call", "-fonce").stdout


def follow_recipe(folder, heading, change, edit=lambda commands: commands):
    """Runs a section of the guide, with `change` in place of its comment. Returns the summary."""
    require_cpu("avx2", "bmi2", "fma")
    section = (ROOT / "docs/guide.md").read_text().split(f"## {heading}\n")[1]
    script, commands = re.findall(r"(?s)```sh\n(.*?)```", section)[:2]
    path = folder / re.search(r"Usage: (\S+)", script)[1]
    path.write_text(script)
    path.chmod(0o755)
    env = os.environ | {"PATH": f"{ARCPROF.parent}:{os.environ['PATH']}"}
    run("sh", "-ec", re.sub(r"(?m)^#.*", change, edit(commands)), cwd=folder, env=env, status=1)
    return (folder / "profile.md").read_text()


@needs_engine
def test_recipe_for_google_benchmark(tmp_path):
    require("g++")
    if "/" not in run("g++", "-print-file-name=libbenchmark.so").stdout:
        pytest.skip("needs Google Benchmark")
    source = TESTS / "programs/diff/google_benchmark.cc"
    compile_program(source, tmp_path / "first", "-O2", "-g", "-lbenchmark")
    compile_program(source, tmp_path / "second", "-O2", "-g", "-DROUNDS=130", "-lbenchmark")
    for edit in str, lambda commands: commands.replace("0.1", "0").replace("--per-call", ""):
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
    options = "--per-call", "--format=json", "first.arc", "second.arc"
    checks = json.loads(arcprof("diff", *options, cwd=tmp_path).stdout)["checks"]
    rises = {re.search(r"BM_\w+", check["function"])[0]: check["percent"] for check in checks}
    assert rises == pytest.approx({"BM_digest": 29, "BM_steady": 0}, abs=2)


@needs_engine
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
