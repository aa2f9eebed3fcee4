"""arcprof view: the command, and the data in its page."""

import json
import os
import random
import shutil

import pytest
from commands import arcprof, report_json
from compiling import compile_program
from needs import corpus, needs_engine
from paths import TESTS
from readers.page_data import (
    SMALLER,
    TOTAL_IS_ESTIMATE,
    chunks,
    frames,
    listings,
    needs_viewer,
    rows,
    view,
)
from waiting import wait_until

FIXTURES = TESTS / "fixtures/view"

pytestmark = needs_viewer


def scopes(data):
    """The label and the total of each choice of thread, process or rank. The first is all."""
    labels = [scope["label"] for scope in data["head"]["scopes"]]
    totals = (rows(data[f"slice-{n}-0-all"]["total"])[0]["total"] for n in range(len(labels)))
    return labels, list(totals)


def check_sums(data, event=0):
    """Whatever was left out, the table and each flame graph hold all cost. Returns the total."""
    named = {function[0] for function in data["head"]["functions"]}
    for choice in ["all"] + ["mine"] * data["head"]["hasLibraries"]:
        whole = data[f"slice-0-{event}-{choice}"]
        total = rows(whole["total"])[0]["total"]
        assert sum(row["self"] for row in rows(whole["functions"]) + rows(whole["rest"])) == total
        for name in "down", "up":
            tree = frames(whole[name])
            assert {frame["func"] for frame in tree} <= named
            assert sum(frame["total"] for frame in tree[0]["children"]) == total, name
    return total


@pytest.fixture
def shop(tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.mark.sanitized
def test_says_that_sources_are_embedded_and_can_leave_them_out(shop):
    done = arcprof("view", "-o", "-", "shop.out", cwd=shop)
    assert "source text from 1 file (shop.txt)" in done.stderr
    assert "skip blanks" in json.dumps(chunks(done.stdout))
    done = arcprof("view", "--no-source", "-o", "-", "shop.out", cwd=shop)
    assert "no source text" in done.stderr
    assert "skip blanks" not in json.dumps(chunks(done.stdout))


@pytest.mark.sanitized
def test_without_output_it_opens_the_page(shop):
    browser = shop / "browser"
    browser.write_text('#!/bin/sh\necho "$1" >opening && mv opening opened\n')
    browser.chmod(0o755)
    arcprof("view", "shop.out", cwd=shop, env=os.environ | {"BROWSER": str(browser)})
    wait_until((shop / "opened").exists)
    assert (shop / "opened").read_text() == f"{shop}/shop.out.html\n"
    said = arcprof("view", "shop.out", cwd=shop, env={}).stderr
    assert "No browser" in said and "arcprof explore" in said


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-o", "page.html", "absent.out"], "absent.out"),
        (["-o", "page.html", "shop.out", "other.out"], "no event in common"),
        (["-o", "./shop.out", "shop.out"], "is the profile that is being read"),
        (["-o", "no/folder.html", "shop.out"], "no/folder.html"),
    ],
)
def test_errors_leave_the_files_alone(shop, arguments, message):
    (shop / "other.out").write_text("events: Time\nfn=f\n1 1\n")
    (shop / "page.html").write_text("earlier")
    before = {path: path.read_bytes() for path in shop.iterdir()}
    assert message in arcprof("view", *arguments, cwd=shop, status=2).stderr
    assert {path: path.read_bytes() for path in shop.iterdir()} == before


@pytest.mark.sanitized
def test_what_is_pruned_is_summed():
    rng = random.Random(1)
    stacks = [
        ";".join(f"f{rng.randrange(4 ** depth)}_{depth}" for depth in range(12)) + f" {weight}"
        for weight in range(1, 12001)
    ]
    done = arcprof("view", "-o", "-", "-", input="\n".join(stacks) + "\n")
    data = chunks(done.stdout)
    assert "(smaller)" in done.stderr
    assert check_sums(data) == sum(range(1, 12001))
    whole = data["slice-0-0-all"]
    names = {name for stack in stacks for name in stack.split()[0].split(";")}
    assert whole["functions"]["count"] + whole["leftOut"] == len(names) > 40000
    tree = frames(whole["down"])
    assert SMALLER in [frame["func"] for frame in tree]
    for frame in tree:
        below = sum(child["total"] for child in frame["children"])
        assert frame["func"] == SMALLER or frame["self"] + below == frame["total"]


@pytest.mark.sanitized
def test_the_functions_that_a_thread_has_no_room_for_are_summed():
    many = "".join(f"fn=g{n}\n1 {n}\n" for n in range(1, 2001))
    parts = (f"part: 1\nthread: {n}\nevents: Ir\nfn=f\n1 1\n" for n in range(1, 61))
    last = view("-", input="".join(parts) + many)["slice-60-0-all"]
    assert last["leftOut"] == 1001
    rest = [(row["func"], row["self"]) for row in rows(last["rest"])]
    assert rest == [(SMALLER, 1 + sum(range(1001)))]


@pytest.mark.sanitized
def test_a_very_deep_stack_is_cut_and_summed():
    data = view("-", input=";".join(f"f{depth}" for depth in range(5000)) + " 9\n")
    assert check_sums(data) == 9
    for name in "down", "up":
        tree = frames(data["slice-0-0-all"][name])
        assert len(tree) < 1100 and (tree[-1]["func"], tree[-1]["total"]) == (SMALLER, 9)


@pytest.mark.sanitized
def test_threads_past_the_limit_share_a_scope():
    parts = (f"part: 1\nthread: {n}\nevents: Ir\nfn=f\n1 {n}\n" for n in range(1, 71))
    labels, totals = scopes(view("-", input="".join(parts)))
    assert labels[1:] == [*(f"thread {n}" for n in range(7, 71)), "the 6 cheapest threads, summed"]
    assert totals == [sum(range(71)), *range(7, 71), sum(range(7))]


@pytest.mark.sanitized
@pytest.mark.parametrize("options, pids", [(["--sum"], [10, 20]), ([], [10, 20, 30])])
def test_several_files_are_added_up_with_a_choice_of_process(tmp_path, options, pids):
    for pid in pids:
        (tmp_path / str(pid)).write_text(f"pid: {pid}\ncmd: job\nevents: Ir\nfn=f\n1 {pid}\n")
    labels, totals = scopes(view(*options, *pids, cwd=tmp_path))
    assert labels[1:] == [f"process {pid}: job" for pid in pids]
    assert totals == [sum(pids), *pids]


def test_a_choice_of_rank(tmp_path):
    for rank in "012":
        environment = os.environ | {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "3"}
        busy = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
        arcprof("sample", "sh", "-c", busy, cwd=tmp_path, env=environment)
    labels, totals = scopes(view(*tmp_path.iterdir()))
    assert labels[1:] == ["rank 0", "rank 1", "rank 2"]
    assert totals[0] == sum(totals[1:])


@pytest.mark.sanitized
@pytest.mark.parametrize("pattern", ["callgrind/xdebug*", "cachegrind/*", "other/*.folded"])
def test_third_party_profiles(pattern):
    paths = sorted(corpus().glob(pattern))
    assert paths
    for path in paths:
        report = report_json(path)
        assert check_sums(view(path)) == report["totals"][report["events"][0]], path


@needs_engine
@pytest.mark.parametrize("options", [[], ["--stacks"], ["--max-contexts", "3"]])
def test_the_lines_of_each_unfolded_copy_add_up_to_its_call(tmp_path, options):
    program = compile_program(TESTS / "programs/view/copies.c", tmp_path / "copies", "-O2", "-g")
    arcprof("run", *options, "-o", "copies.arc", program, cwd=tmp_path)
    data = view(tmp_path / "copies.arc")
    check_sums(data)
    found = listings(data["slice-0-0-all"])
    calls = [call for listing in found for line in listing["lines"] for call in line["calls"]]
    unfolded = [call for call in calls if call["listing"] and not call["marks"]]
    assert len(unfolded) >= 2
    for call in unfolded:
        assert sum(line["total"] for line in found[call["listing"] - 1]["lines"]) == call["total"]


@needs_engine
def test_the_flame_graph_of_a_stripped_program_opens_at_main(tmp_path):
    costs = []
    for flag in "-g", "-s":
        program = compile_program(TESTS / "programs/view/copies.c", tmp_path / flag[1], "-O2", flag)
        arcprof("run", "-o", tmp_path / "copies.arc", program)
        tree = frames(view(tmp_path / "copies.arc")["slice-0-0-all"]["down"])
        costs.append([frame["total"] for frame in tree if frame["isMain"]])
    assert costs[0] == costs[1] and len(costs[0]) == 1


@pytest.mark.sanitized
@pytest.mark.parametrize("order", [1, -1])
def test_a_cycle_that_nothing_calls_is_entered_where_its_cost_starts(order):
    start = "fn=start\n1 10\ncfn=helper\ncalls=1 1\n1 90\n"
    helper = "fn=helper\n1 90\ncfn=start\ncalls=1 1\n1 0\n"
    data = view("-", input="events: Ir\n" + "".join([start, helper][::order]))
    names = {function[0]: function[1] for function in data["head"]["functions"]}
    [top] = frames(data["slice-0-0-all"]["down"])[0]["children"]
    assert (names[top["func"]], top["total"], top["marks"] & TOTAL_IS_ESTIMATE) == ("start", 100, 0)


@pytest.mark.sanitized
def test_with_my_code_a_miss_rate_takes_in_the_libraries_as_the_self_cost_does():
    profile = (
        "events: Ir Dr Dw D1mr D1mw\n"
        "ob=/home/a/app\nfl=/home/a/app.c\nfn=main\n1 100 100 0 1 0\n"
        "cob=/usr/lib/libc.so.6\ncfl=???\ncfn=memcpy\ncalls=1 0\n1 900 900 0 199 0\n"
        "ob=/usr/lib/libc.so.6\nfl=???\nfn=memcpy\n0 900 900 0 199 0\n"
    )
    data = view("-", input=profile)
    [main] = (function[0] for function in data["head"]["functions"] if function[1] == "main")
    for choice, percent in ("all", 1), ("mine", 20):
        shown = data[f"slice-0-0-{choice}"]
        column = f"rate{[rate['key'] for rate in shown['rates']].index('D1')}"
        assert [row[column] for row in rows(shown["functions"]) if row["func"] == main] == [percent]
