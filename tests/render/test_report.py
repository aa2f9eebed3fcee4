"""arcprof report, on profiles whose right figures follow by reasoning."""

import csv
import io
import shutil

import pytest
from commands import arcprof, report_json, run
from golden import assert_golden
from needs import corpus
from paths import ARCPROF, TESTS
from profile_files import write

pytestmark = pytest.mark.sanitized

FIXTURES = TESTS / "fixtures" / "report"
SHOP = FIXTURES / "shop.out"
TWO_PARTS = TESTS / "cases" / "combined-dumps" / "two-parts.out"


def by_name(report):
    functions = {function["name"]: function for function in report["functions"]}
    assert len(functions) == len(report["functions"])
    return functions


def self_inclusive_calls(report, event="Ir"):
    return {
        name: (function["self"][event], function["inclusive"][event], function["calls"])
        for name, function in by_name(report).items()
    }


def table(*arguments):
    return list(csv.DictReader(io.StringIO(arcprof("report", "--format=csv", *arguments).stdout)))


def test_recursion_clones_and_cold_parts_are_one_row():
    report = report_json(SHOP)
    assert report["totals"] == {"Ir": 10000} and report["warnings"] == []
    assert self_inclusive_calls(report) == {
        "main": (20, 10000, None),
        "total": (40, 7040, 4),
        "price": (7950, 7950, 2),
        "puts": (1990, 1990, 2),
    }
    assert not any(function["estimated"] for function in report["functions"])


def test_an_arc_is_bounded_and_keeps_its_raw_sum():
    arcs = {(arc["caller"], arc["callee"]): arc for arc in report_json(SHOP)["arcs"]}
    assert ("price", "price") not in arcs
    again = arcs["total", "total"]
    assert (again["calls"], again["raw_inclusive"]["Ir"]) == (3, 21060)
    assert 7030 <= again["inclusive"]["Ir"] <= 7040 and again["estimated"] == ["Ir"]
    assert arcs["total", "price"]["inclusive"] == {"Ir": 7000}
    assert arcs["total", "price"]["estimated"] == []


@pytest.mark.parametrize(
    "name, options",
    [
        ("overview.txt", ["--width=80"]),
        ("sections.txt", ["--tree", "--by=line", "--function=total"]),
        ("overview.md", ["--format=markdown"]),
        ("flat.csv", ["--format=csv"]),
        ("report.json", ["--format=json", "--my-code", "--hot-path", "--tree", "--by=file"]),
    ],
)
def test_layout(name, options, tmp_path):
    for fixture in ("shop.c", "shop.out"):
        shutil.copy(FIXTURES / fixture, tmp_path)
    done = arcprof("report", "shop.out", "--prefix-map=/opt/shop=.", *options, cwd=tmp_path)
    assert_golden(f"report/{name}", done.stdout)


def test_a_cycle_without_depths_stays_below_the_total_and_says_so(tmp_path):
    path = write(
        tmp_path,
        "events: T\nfl=a.py\nfn=top\n1 1\ncfn=even\ncalls=1 1\n1 99\n"
        "fn=even\n1 50\ncfn=odd\ncalls=5 1\n1 300\nfn=odd\n1 49\ncfn=even\ncalls=5 1\n1 250\n",
    )
    functions = by_name(report_json(path))
    assert (functions["even"]["inclusive"], functions["even"]["estimated"]) == ({"T": 99}, [])
    assert (functions["odd"]["inclusive"], functions["odd"]["estimated"]) == ({"T": 99}, ["T"])
    assert "cycle" in arcprof("report", path).stdout


def test_static_functions_of_one_name_stay_apart_but_headers_fold_in(tmp_path):
    lines = "fl=a.c\nfn=init\n1 5\nfl=b.c\nfn=init\n1 7\nfn=work\n2 10\nfl=list.h\nfn=work\n9 30\n"
    report = report_json(write(tmp_path, f"version: 1\nevents: Ir\n{lines}"))
    rows = [(f["name"], f["file"], f["self"]["Ir"]) for f in report["functions"]]
    assert rows == [("work", "b.c", 40), ("init", "b.c", 7), ("init", "a.c", 5)]


def test_negative_costs_rank_by_size(tmp_path):
    path = write(tmp_path, "events: Ir\nfl=a.c\nfn=up\n0 10\nfn=down\n0 -30\nsummary: -20\n")
    assert [(row["function"], row["self.Ir"]) for row in table(path)] == [
        ("down", "-30"),
        ("up", "10"),
    ]
    assert "-75.00%" in arcprof("report", "--tree", "--flat", "--my-code", path).stdout


def test_my_code_charges_libraries_to_the_calling_line():
    lines = report_json(SHOP, "--my-code")["my_code"]
    charged = {line["line"]: (line["cost"]["Ir"], line["own"]["Ir"]) for line in lines}
    assert charged[19] == (2000, 10) and sum(cost for cost, _ in charged.values()) == 10000
    theirs = report_json(SHOP, "--my-code", "--my-path=stdio/")["my_code"]
    assert [(line["function"], line["cost"]["Ir"]) for line in theirs] == [("puts", 1990)]


def test_stacks_settle_what_arcs_would_share_out(tmp_path):
    path = write(tmp_path, "main;night;send;rebuild 99\nmain;day;send;lookup 1\n")
    report = report_json(path, "--tree", "--hot-path")
    assert [step["function"] for step in report["hot_path"]] == ["main", "night", "send", "rebuild"]
    assert [row["function"] for row in report["tree"]].count("lookup") == 1
    assert not any(row["estimated"] for row in report["tree"])
    assert set(by_name(report_json(path, "--focus=day"))) == {"main", "day", "send", "lookup"}
    assert set(by_name(report_json(path, "--ignore=r*"))) == {"main", "day", "send", "lookup"}


def test_focus_and_ignore_on_arcs():
    assert report_json(SHOP, "--focus=puts")["totals"] == {"Ir": 1990}
    without = report_json(SHOP, "--ignore=^(total|puts)$")
    assert self_inclusive_calls(without) == {"main": (20, 970, None), "price": (950, 950, 1)}
    assert "Narrowed to 19.90%" in arcprof("report", SHOP, "--focus=puts").stdout
    assert "drops nothing" in report_json(SHOP, "--ignore=absent")["warnings"][0]


def test_sorting_and_limits():
    def names(*options):
        return [row["function"] for row in table(SHOP, *options)]

    assert names() == ["price", "puts", "total", "main"]
    assert names("--sort=inclusive") == ["main", "price", "total", "puts"]
    assert names("--sort=calls", "--top=1") == ["total"]
    assert names("--sort=name", "--threshold=50%") == ["main", "price", "total"]


def test_groups():
    assert [(row["object"], row["self.Ir"]) for row in table(SHOP, "--by=object")] == [
        ("/opt/shop/shop", "8010"),
        ("/usr/lib/libc.so.6", "1990"),
    ]
    lines = {row["line"]: row for row in table(SHOP, "--by=line")}
    assert (lines["8"]["self.Ir"], lines["8"]["inclusive.Ir"]) == ("5550", "5550")
    assert (lines["17"]["self.Ir"], lines["17"]["inclusive.Ir"]) == ("4", "7044")


def test_parts_are_summed_and_can_be_picked():
    whole = report_json(TWO_PARTS)
    assert whole["totals"] == {"Ir": 10015}
    assert self_inclusive_calls(whole)["main"][:2] == (15, 10015)
    assert [row["self.Ir"] for row in table(TWO_PARTS, "--by=part")] == ["8005", "2010"]
    assert report_json(TWO_PARTS, "--part=1")["totals"] == {"Ir": 2010}


def test_processes_and_threads_can_be_listed_and_picked(tmp_path):
    def piece(pid, command, thread, cost):
        head = f"pid: {pid}\ncmd: {command}\nthread: {thread}\nevents: Ir\n"
        return write(tmp_path, f"{head}fl=a.c\nfn=f{cost}\n1 {cost}\n", f"{cost}.out")

    files = [piece(50, "/bin/sh x", 1, 1), piece(51, "./w 3", 1, 20), piece(51, "./w 3", 2, 300)]
    listed = report_json(*files)["processes"]
    assert [(row["pid"], row["self"]["Ir"]) for row in listed] == [(51, 320), (50, 1)]
    assert "./w 3" in arcprof("report", *files).stdout
    for choice, total in [("1", 1), ("51", 320), ("sh", 1), ("w", 320)]:
        assert report_json(*files, "--process", choice)["totals"] == {"Ir": total}
    assert list(by_name(report_json(*files, "--process=w", "--thread=1"))) == ["f20"]


CACHE = (
    "events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm\n"
    "fl=a.c\nfn=walk\n1 1000 300 100 10 30 10 1 4 2 200 50\n"
)


def test_miss_rates_and_estimated_cycles(tmp_path):
    path = write(tmp_path, CACHE)
    report = report_json(path)
    assert report["miss_percent"] == {"I1": 1, "D1": 10, "LL": 0.5, "branch": 25}
    assert report["totals"]["CEst"] == 1000 + 10 * (10 + 30 + 10 + 50) + 100 * (1 + 4 + 2)
    text = arcprof("report", path).stdout
    assert "2,700 estimated cycles: CEst = Ir + 10 I1mr" in text and "D1 10.00%" in text
    assert list(report_json(path, "--events=D1mr,Ir")["totals"]) == ["D1mr", "Ir"]


def test_files_with_the_same_events_are_summed_and_others_joined(tmp_path):
    assert self_inclusive_calls(report_json(SHOP, SHOP))["total"] == (80, 14080, 8)
    time = write(
        tmp_path,
        "events: cpu_ns\nob=/opt/shop/shop\nfl=/opt/shop/shop.c\n"
        "fn=main\n18 100\ncfn=price\ncalls=9 5\n18 3975\nfn=price\n8 3975\n",
    )
    for files in ([SHOP, time], [time, SHOP]):
        report = report_json(*files)
        price = by_name(report)["price"]
        assert report["totals"] == {"Ir": 10000, "cpu_ns": 4075} and report["warnings"] == []
        assert (price["self"], price["instructions_per_ns"]) == ({"Ir": 7950, "cpu_ns": 3975}, 2)
    other = write(tmp_path, "events: cpu_ns\nob=/opt/x\nfl=x.c\nfn=f\n1 5\n", "other.out")
    assert "different programs" in arcprof("report", SHOP, other, status=2).stderr


HOSTILE = '=a|b<i>"c",\x1b[31m\udcff`*x*'


def test_names_stay_text(tmp_path):
    text = f"cmd: {HOSTILE}\nevents: Ir\nfl={HOSTILE}\nfn={HOSTILE}\n1 5\n"
    path = write(tmp_path, text.encode(errors="surrogateescape"))
    assert report_json(path)["functions"][0]["name"] == HOSTILE.replace("\udcff", "\\xff")
    assert table(path)[0]["function"] == '\'=a|b<i>"c",\\x1b[31m\\xff`*x*'
    assert "\x1b" not in arcprof("report", path).stdout
    markdown = arcprof("report", "--format=markdown", path).stdout
    assert "<i>" not in markdown and "a\\|b" in markdown


@pytest.mark.parametrize(
    "options, words",
    [
        ([], "no profile.arc in this folder"),
        ([SHOP, "--function=absent"], "no function that ran"),
        ([SHOP, "--events=Dr"], "choose from Ir"),
        ([SHOP, "--thread=9"], "--by thread"),
        ([SHOP, "--rates"], "--cache"),
        ([SHOP, "--format=csv", "--flat", "--tree"], "one table"),
        ([SHOP, "--prefix-map=x"], "OLD=NEW"),
    ],
)
def test_errors_name_the_remedy(options, words, tmp_path):
    done = arcprof("report", *options, status=2, cwd=tmp_path)
    assert words in done.stderr and done.stdout == ""


def test_a_full_disk_is_an_error():
    done = run("sh", "-c", '"$0" report "$1" >/dev/full', ARCPROF, SHOP, status=2)
    assert done.stderr.count("cannot write") == 1 and "No space left" in done.stderr


def test_deep_and_branching_graphs_finish(tmp_path):
    """A chain 5,000 deep in which every level doubles the number of paths."""
    depth, text = 5000, ["events: Ir\nfl=a.c\n"]
    for level in range(depth):
        for side in "ab":
            text.append(f"fn={side}{level}\n")
            text += [f"cfn={to}{level + 1}\ncalls=1 1\n1 5000\n" for to in "ab"]
    text += [f"fn={side}{depth}\n1 10000\n" for side in "ab"]
    path = write(tmp_path, "".join(text))
    roots = [row for row in table(path, "--tree", "--threshold=10") if not row["parent"]]
    assert [row["inclusive.Ir"] for row in roots] == ["10000", "10000"]
    assert "a5000" in arcprof("report", path, "--focus=a7", "--flat", "--top=2").stdout


def test_no_figure_of_the_corpus_passes_the_total():
    for path in sorted((corpus() / "callgrind").iterdir()):
        report = report_json(path)
        event = report["events"][0]
        total = report["totals"][event]
        assert sum(function["self"][event] for function in report["functions"]) == total, path
        rows = report["functions"] + report["arcs"]
        assert all(row["inclusive"][event] <= total for row in rows), path


def test_a_line_that_calls_only_your_own_code_is_exact(tmp_path):
    path = write(tmp_path, SHOP.read_text().replace("price.constprop.0", "price"))
    assert not any(line["estimated"] for line in report_json(path, "--my-code")["my_code"])


def test_all_that_gprof_shares_out_is_marked():
    folder = corpus() / "gmon" / "x86-64-pie"
    report = report_json("--exe", folder / "ring", folder / "gmon.out")
    callers = {arc["caller"] for arc in report["arcs"] if arc["caller"] != arc["callee"]}
    assert {f["name"] for f in report["functions"] if f["estimated"]} == callers


def test_cycles_are_no_more_exact_than_their_misses(tmp_path):
    (tmp_path / "a.out").write_text(
        "desc: Estimated: the inclusive costs of D1mr\nevents: Ir D1mr\n"
        "fn=main\n1 9 2\ncfn=f\ncalls=1 1\n1 5 1\nfn=f\n1 5 1\n"
    )
    main = next(f for f in report_json(tmp_path / "a.out")["functions"] if f["name"] == "main")
    assert main["estimated"] == ["D1mr", "CEst"]
