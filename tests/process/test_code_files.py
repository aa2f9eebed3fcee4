"""Names come from the very file that was mapped, under `run` and `sample` alike."""

import os
import shutil

import pytest
from commands import arcprof
from compiling import build
from needs import HAS_ENGINE
from paths import TESTS
from permissions import allowed_method, allowed_to_attach, require_namespaces
from readers.report import Report
from waiting import started, until_it_has_run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PROGRAMS = TESTS / "programs/process"
CONTAINER = "unshare", "--mount", "--pid", "--fork"
NO_ID = "-Wl,--build-id=none"


@pytest.fixture(params=["run", "perf", "ptrace"])
def profiler(request):
    """The words that start a recording."""
    if request.param != "run":
        return "sample", "-q", "--method", allowed_method(request.param)
    if not HAS_ENGINE:
        pytest.skip("this build has no engine")
    return "run", "-q"


@pytest.fixture
def place(tmp_path_factory):
    """Puts alpha and omega, which differ only in the name of their function, in this folder."""

    def place(suffix="", *flags):
        for name in "alpha", "omega":
            built = build(tmp_path_factory, PROGRAMS / "work.c", "-O1", f"-DNAME={name}", *flags)
            os.utime(shutil.copy(built, name + suffix), (1e9, 1e9))

    return place


@pytest.fixture
def loader(tmp_path_factory, place):
    place(".so", "-shared", "-fPIC", NO_ID)
    return build(tmp_path_factory, PROGRAMS / "loader.c", "-O1")


def costly():
    """The functions that have a tenth of the profile's cost or more."""
    report = Report()
    event, total = next(iter(report.totals.items()))
    functions = [f for f in report.json["functions"] if f["object"] != "[kernel]"]
    return {f["name"] for f in functions if f["self"][event] >= total / 10}


@pytest.mark.parametrize("flags", [(), (NO_ID,)])
def test_file_of_the_same_size_and_time_is_another(profiler, place, flags):
    place("", *flags)
    arcprof(*profiler, "sh", "-c", "cp -p alpha x; ./x; cp -p omega x; ./x; : >x")
    assert costly() == {"alpha", "omega"}
    assert "no names" not in Report().warnings


def test_file_whose_mode_changes_stays_one_object(profiler, place):
    place("", NO_ID)
    arcprof(*profiler, "sh", "-c", "./alpha; chmod 700 alpha; ./alpha")
    assert [f["name"] for f in Report().json["functions"]].count("alpha") == 1


@pytest.mark.parametrize("change", ["cp -p omega alpha", ": >alpha"])
def test_large_file_that_is_overwritten_gives_no_other_names(profiler, place, change):
    place("", "-DBULK")
    arcprof(*profiler, "sh", "-c", f"./alpha; {change}")
    report = Report()
    assert "omega" not in report.functions
    assert "alpha" in costly() or "alpha was overwritten during the run" in report.warnings


@pytest.mark.parametrize("flags", [(), (NO_ID,)])
def test_container_has_its_own_file_at_a_path(profiler, place, flags):
    require_namespaces()
    place("", *flags)
    arcprof(*profiler, *CONTAINER, "sh", "-c", "mount --bind alpha omega && ./omega; exit")
    assert costly() == {"alpha"}


SCENES = ["deleted", "nameless", "replaced", "main_thread_gone", "remapped", "copied_back"]


@pytest.mark.parametrize("scene", SCENES)
def test_library_keeps_its_names(profiler, loader, scene):
    arcprof(*profiler, loader, scene)
    report = Report()
    assert costly() == {"alpha"} and "no names" not in report.warnings
    assert not report.functions["alpha"]["object"].endswith("(deleted)")
    assert profiler[0] != "run" or report.calls("alpha") == 1


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("method", ["perf", "ptrace"])
def test_library_keeps_its_names_when_we_come_late(method, loader, scene):
    attach = "sample", "--method", allowed_to_attach(method), "--pid"
    with started("env", "WAITS=1", loader, scene) as server:
        arcprof(*attach, server.pid, "sh", "-c", until_it_has_run(server.pid, 0.05))
    assert costly() == {"alpha"}
    assert Report().json["facts"]["command"] == f"{loader} {scene}"


def test_file_that_becomes_executable_later_keeps_its_names(profiler, loader):
    arcprof(*profiler, loader, "protected_later")
    assert costly() == {"leaf"}


def test_code_keeps_its_names_while_it_is_being_copied(profiler, loader):
    arcprof(*profiler, loader, "copied_under_a_caller")
    names = Report().functions
    assert "alpha" in names and "through" in names and "[generated]" not in " ".join(names)


def test_library_that_is_rewritten_and_loaded_again(profiler, loader):
    arcprof(*profiler, loader, "reloaded")
    assert costly() == {"alpha", "omega"}


def test_other_code_in_a_librarys_place_does_not_get_its_names(profiler, loader):
    arcprof(*profiler, loader, "supplanted")
    assert all(name.startswith("[generated]") for name in costly())
    assert "generated at run time" in Report().warnings


def test_perf_maps_of_two_containers_with_the_same_pid(profiler, loader):
    require_namespaces()
    shutil.copy(loader, "loader")
    script = "mount -t tmpfs none /tmp && ./loader generated; exit"
    each = f"JITTED=$name {' '.join(CONTAINER)} sh -c '{script}'"
    arcprof(*profiler, "sh", "-c", f"for name in first second; do {each}; done")
    assert costly() == {"first", "second"}


def in_own_tmp(profiler, loader, script):
    """Profiles the script in a container whose /tmp, where perf maps go, is empty."""
    require_namespaces()
    shutil.copy(loader, "loader")
    arcprof(*profiler, *CONTAINER, "sh", "-c", f"mount -t tmpfs none /tmp && {script}; exit")


def test_forked_child_has_its_own_map_and_its_parents(profiler, loader):
    in_own_tmp(profiler, loader, "./loader generated_in_child")
    assert costly() == {"in_parent", "in_child"}


def test_map_of_an_earlier_process_is_not_used(profiler, loader):
    leave = "for pid in $(seq 50); do echo 200000000 b stale >/tmp/perf-$pid.map; done"
    # Older by more than the ticks in which files and processes get their times.
    age = "$(($(date +%s%3N) - $(date -r /tmp/perf-50.map +%s%3N)))"
    let_age = f"until [ {age} -gt 50 ]; do sleep 0.01; done"
    in_own_tmp(profiler, loader, f"{leave}; {let_age}; ./loader generated_unnamed")
    assert "stale" not in Report().functions
    assert "is older than its process" in Report().warnings
