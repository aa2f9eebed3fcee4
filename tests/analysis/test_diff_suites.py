"""`arcprof diff` on two folders of benchmarks."""

import pytest
from commands import arcprof, diff_json, report_json
from golden import assert_golden
from needs import needs_engine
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


def suite_json(folder, *options, status=0):
    """The whole result, and its benchmarks by name."""
    result = diff_json(*options, "old", "new", cwd=folder, status=status)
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
    result, by_name = suite_json(suites, "--fail-above=2%", status=1)
    assert (result["failed"], result["new"], result["missing"]) == (["parse"], ["fresh"], ["gone"])
    assert by_name["parse"]["diff"]["functions"][0]["name"] == by_name["parse"]["chief"] == "parse"
    assert by_name["io/read"]["cause"] == "cheaper calls" and "diff" not in by_name["io/read"]
    assert by_name["lock"]["verdict"] == "within noise"
    assert suite_json(suites)[1]["parse"]["checks"][0]["percent"] == 30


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
    result, by_name = suite_json(tmp_path, "--fail-above=2%", status=int(verdict == "failed"))
    (check,) = by_name["b"]["checks"]
    median = sorted(new)[(len(new) - 1) // 2]
    assert (check["verdict"], check["noise"], check["new"]) == (verdict, noise, median)
    assert by_name["b"].get("diff", check)["new"] == median
    assert any("more than the limit" in warning for warning in result["warnings"]) == (noise > 2)


def test_suite_keeps_numbered_benchmarks_apart(tmp_path):
    write_suites(tmp_path, {"old/s.1": 10, "new/s.1": 20, "old/s.100": 9000, "new/s.100": 9000})
    assert suite_json(tmp_path, "--fail-above=2%", status=1)[0]["failed"] == ["s.1"]


@needs_engine
def test_suite_sums_the_ranks_of_a_job(tmp_path):
    for side in "old", "new":
        (tmp_path / side).mkdir()
        for rank in "01":
            arcprof("run", "-q", "true", cwd=tmp_path / side, env={"OMPI_COMM_WORLD_RANK": rank})
    job = suite_json(tmp_path)[1]["profile"]
    whole = report_json(tmp_path / "new")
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
    result, by_name = suite_json(suites, "--fail-above=print=1%")
    assert by_name["print"]["verdict"] == "passed" and by_name["parse"]["verdict"] == "not checked"
    assert "1 of 4 benchmarks passed; 3 not checked" in diff(suites, "--fail-above=print=1%").stdout
    assert suite_json(suites, "--fail-above=1%", "-f", "pa*", status=1)[0]["failed"] == ["parse"]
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
