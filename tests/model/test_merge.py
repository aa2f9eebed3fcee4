"""`arcprof merge`, and the load imbalance in the report, on made-up profiles."""

import gzip
import random
import socket
import subprocess

import pytest
from commands import arcprof, report_json
from golden import assert_golden
from paths import ARCPROF
from writers.callgrind import write_profile

pytestmark = pytest.mark.sanitized

MPI = "/usr/lib/libmpi.so.40|???|"


def write_rank(path, work, waiting, extra=None):
    """The arguments are the costs of solve(), of the wait inside MPI, and of report() if any."""
    calls = {"solve": 1, MPI + "PMPI_Barrier": 1, **({"report": 1} if extra else {})}
    functions = {
        "main": (10, calls),
        "solve": (work, {}),
        **({"report": (extra, {})} if extra else {}),
        MPI + "PMPI_Barrier": (5, {MPI + "progress": 1}),
        MPI + "progress": (waiting, {}),
    }
    return write_profile(path, functions)


@pytest.fixture
def ranks(tmp_path):
    loads = [(1000, 9000, 400), (1000, 8000), (4000, 10), (1200, 7000)]
    return [write_rank(tmp_path / f"out.{n}", *load).name for n, load in enumerate(loads)]


def spread(report, name, kind="self"):
    (function,) = [f for f in report["imbalance"]["functions"] if f["function"] == name]
    return [function[kind][key] for key in ("min", "mean", "max", "max_file")]


def test_merge_names_the_rank_that_the_others_wait_for(ranks, tmp_path):
    assert arcprof("merge", "-o", "all.arc", *ranks, cwd=tmp_path).stderr == ""
    report = report_json("all.arc", cwd=tmp_path)
    assert report["totals"] == {"Ir": 7200 + 24010 + 400 + 60}
    slowest = report["imbalance"]["slowest"]
    assert (slowest["file"], slowest["work"], slowest["in_mpi"]) == ("out.2", 4010, 15)
    assert spread(report, "solve") == [1000, 1800, 4000, "out.2"]
    assert spread(report, "report") == [0, 100, 400, "out.0"]
    assert spread(report, "PMPI_Barrier", "inclusive") == [15, 6007.5, 9005, "out.0"]
    text = arcprof("report", "--imbalance", "all.arc", cwd=tmp_path).stdout
    assert_golden("merge/imbalance.txt", text)
    assert "The slowest is out.2" in arcprof("report", "all.arc", cwd=tmp_path).stdout
    assert "imbalance" not in report_json("--focus=solve", "all.arc", cwd=tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_merge_is_the_same_in_any_tree(seed, tmp_path):
    rng = random.Random(seed)
    files = [
        write_rank(tmp_path / f"out.{n}", rng.randint(1, 3), rng.randint(1, 3), rng.randrange(2))
        for n in range(7)
    ]
    arcprof("merge", "-o", tmp_path / "flat", *files)
    while len(files) > 1:
        rng.shuffle(files)
        part = tmp_path / f"part.{len(files)}"
        count = rng.randint(2, 3)
        arcprof("merge", "-o", part, *files[:count])
        files = [*files[count:], part]

    def figures(path):
        report = report_json(path)
        functions = [{**f, "id": None, "line": None} for f in report["functions"]]
        return report["totals"], functions, report["imbalance"]

    assert figures(files[0]) == figures(tmp_path / "flat")


def test_merge_takes_any_formats_and_a_list(tmp_path):
    (tmp_path / "a").write_text("events: Ir Dr\nfl=p.c\nfn=f\n1 10 3\n")
    cachegrind = b"cmd: p\nevents: Ir\nfl=p.c\nfn=f\n1 5\nsummary: 5\n"
    (tmp_path / "b").write_bytes(gzip.compress(cachegrind))
    arcprof("merge", "-o", "c d", "a", cwd=tmp_path)
    done = arcprof("merge", "-o", "sum", "--files-from=-", "a", input="b\n\nc d\n", cwd=tmp_path)
    assert "Only some of the merged profiles have Dr" in done.stderr
    report = report_json("sum", cwd=tmp_path)
    assert report["totals"] == {"Ir": 25, "Dr": 6}
    assert len(report["imbalance"]["ranks"]) == 3
    assert spread(report_json("--events=Dr", "sum", cwd=tmp_path), "f")[:3] == [3, 3, 3]


def test_merge_keeps_one_warning_of_a_kind(tmp_path):
    names = [f"out.{n}" for n in range(5)]
    for name in names:
        (tmp_path / name).write_text("events: Ir\nfn=f\n1 10")
    arcprof("merge", "-o", "sum", *names, cwd=tmp_path)
    first, more = report_json("sum", cwd=tmp_path)["warnings"]
    assert first.startswith("out.0 does not end") and more.startswith("More of the merged")


def test_merge_says_when_a_profile_counts_twice(ranks, tmp_path):
    arcprof("merge", "-o", "sum", ranks[0], cwd=tmp_path)
    said = arcprof("merge", "-o", "sum", "sum", ranks[1], "./" + ranks[1], cwd=tmp_path).stderr
    assert "./out.1 is given more than once" in said and "sum was one of the inputs" in said
    assert len(report_json("sum", cwd=tmp_path)["imbalance"]["ranks"]) == 3


@pytest.mark.parametrize(
    "second, message",
    [
        ("events: Time\nfn=f\n1 1\n", "b has no event in common"),
        (f"events: Ir\nfn=f\n1 {2**62}\n", "more than 64 bits"),
        (f"events: Ir\nfn=g\n1 {2**62}\n", "more than 64 bits"),
        ("events: Ir\nfn=f\n1 x\n", "b, line 3"),
    ],
)
def test_merge_that_fails_leaves_its_output_alone(second, message, tmp_path):
    first = f"events: Ir\nfn=f\n1 {2**62}\n"
    (tmp_path / "a").write_text(first)
    (tmp_path / "b").write_text(second)
    assert message in arcprof("merge", "-o", "a", "a", "b", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "a").read_text() == first
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_merge_needs_an_output_and_inputs(ranks, tmp_path):
    assert "needs a file to write" in arcprof("merge", *ranks, cwd=tmp_path, status=2).stderr
    assert "no profiles" in arcprof("merge", "-o", "sum", cwd=tmp_path, status=2).stderr
    assert "no ranks" in arcprof("report", "--imbalance", ranks[0], cwd=tmp_path, status=2).stderr


def test_warning_is_one_write_so_that_ranks_do_not_mix(ranks, tmp_path):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        command = [ARCPROF, "merge", "-o", "sum", ranks[0], ranks[0]]
        subprocess.run(command, stderr=theirs, cwd=tmp_path, check=True)
        first_write = ours.recv(1000).decode()
    assert first_write.startswith("arcprof: warning: out.0 is given")
    assert first_write.endswith("each time.\n")
