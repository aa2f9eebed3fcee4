"""Later processes of a program start with an earlier one's translations, and count the same."""

import time
from pathlib import Path

import pytest
from commands import arcprof
from compiling import compile_program
from needs import needs_engine, require_cpu
from paths import TESTS
from readers.callgrind import Dump
from readers.report import Report
from waiting import wait_until

pytestmark = needs_engine

SOURCE = TESTS / "programs/engine/again.c"


def is_settled():
    """Whether the program, which is built last, is old enough that a change would show in its
    timestamp. Until then the engine does not trust it; see src/protocol/file_identity.h."""
    changed = Path("again").stat().st_ctime_ns
    return time.time_ns() > changed + (20_000_000 if changed % 10**9 else 2 * 10**9)


@pytest.fixture(autouse=True)
def programs(in_empty_folder, tmp_path):
    """Builds again.c as a program, as its library, and as a library that gives another answer."""
    if Path("/proc/sys/kernel/randomize_va_space").read_text().strip() == "0":
        pytest.skip("needs random addresses, to tell a warm start from a cold one")
    for name, says in ("libsays.so", 1), ("other.so", 2):
        compile_program(SOURCE, tmp_path / name, "-O1", "-shared", "-fPIC", f"-DSAYS={says}")
    linking = ["-L.", "-lsays", f"-Wl,-rpath,{tmp_path}"]
    compile_program(SOURCE, tmp_path / "again", "-O1", "-g", "-fPIE", "-pie", *linking)
    wait_until(is_settled)


def record(script, *options):
    """The address and the library's answer that each process prints."""
    lines = arcprof("run", "-q", *options, "sh", "-c", script + "; :").stdout.splitlines()
    return zip(*map(str.split, lines))


def each_of(*counts):
    return "; ".join(f"./again {count}" for count in counts)


@pytest.mark.parametrize("options", [[], ["--stacks"], ["--cache", "--branches"]])
def test_warm_processes_count_as_cold_ones_do(options):
    addresses, _ = record(each_of(10, 20, 10, 31, 20), *options)
    assert len(set(addresses[1:])) == 1 < len(set(addresses))
    mains = [Report("--process", str(number)).functions["main"] for number in range(2, 7)]
    costs = [main["self"]["Ir"] for main in mains]
    assert costs[2] == costs[0] < costs[1] == costs[4]
    assert (Report().calls("for_even"), Report().calls("for_odd")) == (60, 31)


@pytest.mark.cpu("aarch64")
def test_library_that_is_mapped_again_for_its_landing_pads():
    require_cpu("bti")
    flags = "-mbranch-protection=standard", "-nostartfiles", "-Wl,-z,force-bti", "-DSAYS=1"
    compile_program(SOURCE, Path.cwd() / "libsays.so", "-O1", "-shared", "-fPIC", *flags)
    Path("again").touch()
    wait_until(is_settled)
    addresses, _ = record(each_of(1, 1, 1, 1))
    assert len(set(addresses[1:])) == 1 and "recycled" not in Report().json["facts"]


def test_each_warm_process_gets_its_own_callgrind_file():
    script = each_of(10, 20, 30, 41) + "; :"
    arcprof("valgrind", "--tool=callgrind", "--trace-children=yes", "sh", "-c", script)
    calls = [Dump(path).calls for path in Path().glob("callgrind.out.*")]
    found = sorted((each["main", "for_even"], each["main", "for_odd"]) for each in calls)
    assert [pair for pair in found if any(pair)] == [(0, 41), (10, 0), (20, 0), (30, 0)]


@pytest.mark.parametrize(
    "change",
    ["cat other.so > libsays.so", "mv other.so libsays.so", "export LD_PRELOAD=./other.so"],
)
def test_changed_library_is_not_run_from_old_translations(change):
    addresses, answers = record(f"{each_of(1, 1, 1)}; {change}; {each_of(1, 1)}")
    assert len(set(addresses[1:])) == 1
    assert answers == ("1", "1", "1", "2", "2")


def test_summed_processes_lose_nothing():
    record(each_of(3))
    once = Report().functions["for_odd"]["self"]["Ir"]
    record(f"for i in $(seq 150); do {each_of(2, 3)}; done; ./again 4")
    report = Report()
    assert "later processes are summed" in report.warnings
    assert (report.calls("for_even"), report.calls("for_odd")) == (150 * 2 + 4, 150 * 3)
    assert report.functions["for_odd"]["self"]["Ir"] == 150 * once
    assert report.arcs["main", "for_odd"]["inclusive"]["Ir"] == 150 * once


@pytest.mark.parametrize(
    "megabytes, options", [(1500, ["--cache"]), (1850, []), (1850, ["--cache"])]
)
def test_program_that_crowds_the_cache_runs_every_time(megabytes, options):
    flags = ["-no-pie", "-L.", "-lsays", f"-Wl,-rpath,{Path.cwd()}", f"-DMEGABYTES={megabytes}"]
    compile_program(SOURCE, Path.cwd() / "again", *flags)
    wait_until(is_settled)
    _, answers = record(each_of(2, 2, 2, 2), *options)
    assert answers == ("1",) * 4


def test_process_with_no_memory_left_to_save_in_ends_as_it_would():
    script = "for i in 1 2 3; do bash -c 'ulimit -v 300000; exit 7'; echo $i $?; done"
    assert list(record(script))[1] == ("7",) * 3
