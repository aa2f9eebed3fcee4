"""Keeps the tests apart from whatever started them, and holds the fixtures that many share."""

import os
import signal
import subprocess

import pytest
from compiling import build
from machine import CPU, EMULATED, EmulatedPopen
from paths import TESTS

pytest_plugins = ["expected_skips"]
collect_ignore = ["package"]  # `make test-package` names it

if EMULATED:
    subprocess.Popen = EmulatedPopen

# A background job or nohup ignores these, and every program that a test starts would inherit that.
for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_SETMASK, [])

# The user's settings would change what arcprof does or prints.
for name in "DEBUGINFOD_URLS", "VALGRIND_OPTS", "GPROF_PATH", "ARCPROF_CG_LAYOUT", "COLUMNS":
    os.environ.pop(name, None)
os.environ.setdefault("ASAN_OPTIONS", "quarantine_size_mb=16")  # fresh pages are slow

# What these see depends on how a busy machine schedules samples, spinning threads or a screen. A
# failure there gets a second try, which the summary lists. The hazards get none.
SCHEDULED = {
    "test_sample", "test_sample_frames", "test_timing", "test_blind_spots", "test_parallel",
    "test_limits", "test_bench", "test_code_files", "test_scripts_as_your_code",
    "test_formats_perf", "test_explore", "test_html_browsers",
}


def is_for_this_machine(item):
    """By its marks `cpu` and `machine`. The machine "" is the one that is not emulated."""
    marks = [(item.iter_markers("cpu"), CPU), (item.iter_markers("machine"), EMULATED)]
    return all(name in mark.args for found, name in marks for mark in found)


def pytest_collection_modifyitems(config, items):
    others = {item for item in items if not is_for_this_machine(item)}
    config.hook.pytest_deselected(items=list(others))
    items[:] = [item for item in items if item not in others]
    for item in items:
        if item.path.stem in SCHEDULED and config.pluginmanager.hasplugin("rerunfailures"):
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def modes(in_empty_folder, tmp_path_factory, tmp_path, monkeypatch):
    """programs/record/modes.c. The test runs in an empty folder, with no ~/.valgrindrc."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return build(tmp_path_factory, TESTS / "programs/record/modes.c", "-O0")


@pytest.fixture(scope="session")
def line_use(tmp_path_factory):
    """programs/simulation/line_use.c. Lazy binding would add the loader's misses to its calls."""
    return build(tmp_path_factory, TESTS / "programs/simulation/line_use.c", "-O1", "-Wl,-z,now")
