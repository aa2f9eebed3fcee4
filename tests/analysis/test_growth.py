"""`arcprof growth`, on made-up profiles whose exponents are known, and on a real program."""

import json
import os

import pytest
from commands import arcprof
from compiling import compile_program
from needs import needs_engine
from paths import TESTS
from writers.callgrind import write_profile

SIZES = 100, 200, 400, 800
LIBC = "/usr/lib/libc.so.6|/usr/src/debug/string.c|"


def write_series(folder, describe, sizes=SIZES):
    """Writes `describe(n)` as a profile for each size. Returns growth's SIZE=FILE arguments."""
    return [
        f"{n}={write_profile(folder / f'{n}.out', describe(n), f'cmd: ./p {n}')}" for n in sizes
    ]


def growth_json(*arguments, **options):
    result = json.loads(arcprof("growth", "--format=json", *arguments, **options).stdout)
    return result, {function["name"]: function for function in result["functions"]}


def usual(n):
    """load is linear and leads. dedupe is quadratic, through strcmp, and will overtake it."""
    return {
        "main": (10, {"load": 1, "dedupe": 1, "probe": n, "setup": 1}),
        "load": (9000 * n, {}),
        "dedupe": (n, {LIBC + "strcmp": n * n}),
        "probe": (5 * n, {}),
        "setup": (50000, {}),
        LIBC + "strcmp": (3 * n * n - n, {}),
    }


def test_growth_fits_each_function_with_its_library_code(tmp_path):
    result, rows = growth_json(*reversed(write_series(tmp_path, usual)))
    assert result["sizes"] == list(SIZES) and result["warnings"] == []
    assert list(rows)[:2] == ["dedupe", "load"] and "strcmp" not in rows
    assert rows["dedupe"]["costs"] == [3 * n * n for n in SIZES]
    for name, exponent, calls, cause in [
        ("dedupe", 2, 0, "dearer calls"), ("probe", 1, 1, "more calls"), ("setup", 0, 0, "constant")
    ]:
        row = rows[name]
        assert (row["exponent"], row["calls_exponent"]) == pytest.approx((exponent, calls))
        assert (row["cause"], row["fit"]) == (cause, "good")
    # Where dedupe's 3 n^2 equals the 9005 n + 50010 of all else.
    crossing = (9005 + (9005**2 + 12 * 50010) ** 0.5) / 6
    assert rows["dedupe"]["overtakes_at"] == pytest.approx(crossing)
    assert rows["load"]["leads"] and rows["probe"]["overtakes_at"] is None
    _, rows = growth_json("--self", *write_series(tmp_path, usual))
    assert rows["strcmp"]["cause"] == "more calls"


def test_growth_tells_where_a_leader_took_over(tmp_path):
    def describe(n):
        return {"main": (300 * n, {"square": 1}), "square": (n * n, {})}

    profiles = write_series(tmp_path, describe)
    assert growth_json(*profiles)[1]["square"]["overtakes_at"] == pytest.approx(300)
    assert "since 300" in arcprof("growth", *profiles).stdout


def test_growth_says_when_a_fit_is_poor_and_gates_on_its_end(tmp_path):
    def describe(n):
        late = {"late": (n, {})} if n > 300 else {}
        return {"main": (9, {"search": 1} | dict.fromkeys(late, 1)),
                "search": (10**6 + 2 ** (n // 32), {})} | late

    profiles = write_series(tmp_path, describe)
    result, rows = growth_json("--fail-above=2", *profiles, status=1)
    assert rows["search"]["fit"] == rows["late"]["fit"] == "poor"
    assert rows["search"]["exponent"] < 2 < rows["search"]["last_exponent"]
    text = arcprof("growth", "--all", *profiles).stdout
    assert "poor fit: off by" in text and "a cost at 2 of the 4 sizes" in text
    result, rows = growth_json(*profiles[:2])
    assert rows["search"]["fit"] == "untested" and "two sizes" in result["warnings"][0]


def test_growth_leaves_a_small_size_its_own_algorithm(tmp_path):
    def describe(n):
        small = {"insertion_sort": (5000, {})} if n < 200 else {}
        return {"main": (100 * n, dict.fromkeys(small, 1))} | small

    _, rows = growth_json(*write_series(tmp_path, describe))
    assert rows["main"]["costs"] == [100 * n for n in SIZES]


def test_growth_charges_library_code_at_all_sizes_or_at_none(tmp_path):
    def describe(n):
        return {LIBC + "start": (1 if n == 100 else 10**6, {"main": 1}),
                "main": (n, {LIBC + "memset": 1}), LIBC + "memset": (n, {})}

    result, rows = growth_json(*write_series(tmp_path, describe))
    assert not result["charges_libraries"] and rows["main"]["costs"] == list(SIZES)


@pytest.mark.parametrize(
    "options, status, words",
    [
        ("--fail-above=2", 0, "Passed: 5 of 5"),
        ("--fail-above=1.3", 1, "FAILED: the exponent of dedupe, 2.00"),
        ("--fail-above=1 --fail-above=dedupe=2", 0, "Passed: the exponent of dedupe with all"),
        ("--fail-above=main=1", 1, "FAILED: the exponent of main with all that it calls"),
        ("--fail-above=1 --function=lo*", 0, "Passed: the exponent of load"),
        ("--fail-above=1.3 --format=csv", 1, "FAILED: the exponent of dedupe"),
        ("--fail-above=1.3 --format=markdown", 1, "| dedupe | dearer calls |"),
        ("--fail-above=absent=1", 2, "matches 'absent'"),
        ("--fail-above=2%", 2, "give an exponent"),
    ],
)
def test_growth_gate(tmp_path, options, status, words):
    done = arcprof("growth", *options.split(), *write_series(tmp_path, usual), status=status)
    assert words in done.stdout + done.stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("", "growth needs sizes"),
        ("a.arc b.arc", "'a.arc' has no size"),
        ("1= 2=b.arc", "'1=' has no file"),
        ("1=a.arc 2=b.arc", "a.arc"),
        ("1=a.arc", "at least two sizes"),
        ("1e3=a.arc 1000=b.arc", "are equal"),
        ("--keep=k 1=a.arc 2=b.arc", "are for runs"),
        ("--sizes=1,,2 -- true {}", "a size is missing in '1,,2'"),
        ("--sizes=1,2k -- true {}", "'2k' is not a number"),
        ("--sizes=1,nan -- true {}", "'nan' is not a number"),
        ("--sizes=0,1 -- true {}", "0 is not above 0"),
        ("--sizes=2,1,2 -- true {}", "the sizes 2 and 2 are equal"),
        ("--sizes=1,2", "needs a command"),
        ("--sizes=1,2 -- true", "has no {}"),
        ("--sizes=1,2 true -a {}", "after --"),
    ],
)
def test_growth_refuses(tmp_path, arguments, words):
    done = arcprof("growth", *arguments.split(), status=2, cwd=tmp_path)
    assert words in done.stderr and not done.stdout


@needs_engine
def test_growth_runs_a_program(tmp_path):
    source = TESTS / "programs/growth/shapes.c"
    compile_program(source, tmp_path / "shapes", "-O1", "-g")
    command = "--", "./shapes", "{}"
    result, rows = growth_json("--sizes=200,400,800,1600", "--keep=k", *command, cwd=tmp_path)
    for name, exponent, cause in [
        ("compare", 2, "more calls"),
        ("scan", 2, "more and dearer calls"),
        ("linear", 1, "dearer calls"),
        ("constant", 0, "constant"),
    ]:
        assert (round(rows[name]["exponent"], 1), rows[name]["cause"]) == (exponent, cause)
    assert rows["measures_text"]["exponent"] > 1.6 and rows["only_when_large"]["exponent"] is None
    assert rows["hides_a_square"]["fit"] == "poor"
    lines = source.read_text().splitlines()
    for name in "measures_text", "hides_a_square":
        assert f"the line of {name}" in lines[rows[name]["line"] - 1]
    assert growth_json(*(f"{n}=k/{n}.arc" for n in result["sizes"]), cwd=tmp_path)[0] == result


@needs_engine
@pytest.mark.parametrize(
    "script, words",
    [("echo {}; exit $(({} - 1))", "status 1"), ("[ {} = 1 ] || kill $$", "signal")],
)
def test_growth_stops_at_a_run_that_fails(tmp_path, script, words):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    done = arcprof("growth", "--sizes=1,2,3", "--", "sh", "-c", script, status=2, env=env)
    assert "the run at size 2 failed" in done.stderr and words in done.stderr
    assert not done.stdout and not list(tmp_path.iterdir())
