"""A program that writes over the memory that it shares with the recorder still gets its profile,
and no wrong figure in it is called exact."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from commands import arcprof, report_json, run
from compiling import build
from needs import needs_engine
from paths import ARCPROF, LINKS, ROOT, TESTS
from waiting import wait_until

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder"), pytest.mark.sanitized]

VALUES = ["0", "0xff", "0x41"]


@pytest.fixture
def scribble(tmp_path_factory):
    return build(tmp_path_factory, TESTS / "programs/record/scribble.c", "-O1", f"-I{ROOT}/src")


class ScribbledRun:
    """A run of scribble.c, whose first comment explains its arguments."""

    def __init__(self, *words):
        Path("profile.arc").unlink(missing_ok=True)
        self.status = arcprof("run", *words, status=None, is_damaged=True, timeout=30).returncode
        wait_until(Path("profile.arc").exists)
        self.json = report_json(is_damaged=True)
        self.facts, self.warnings = self.json["facts"], " ".join(self.json["warnings"])
        self.leaves = sum(f["calls"] for f in self.json["functions"] if f["name"] == "leaf")

    def has_estimates(self):
        return any(f["estimated"] for f in self.json["functions"] if f["name"] == "work")

    def is_right(self):
        """It has the figures of a run in which nothing was written over."""
        family = self.facts["threads"], self.facts["processes"]
        return (self.status, self.leaves, family) == (0, 4000, ("3", "2"))

    def is_marked(self):
        """The profile says that it cannot be trusted."""
        accuracy = self.json["event_details"]["Ir"]["accuracy"]
        return accuracy == "estimated" and "all figures are only estimates" in self.warnings


def test_sound_program_is_exact_and_cannot_write_to_the_rest(scribble):
    outcome = ScribbledRun(scribble, "nothing", "0")
    assert outcome.is_right() and not outcome.has_estimates() and not outcome.warnings


@pytest.mark.parametrize("part", ["desk", "instrument"])
@pytest.mark.parametrize("value", VALUES)
def test_words_that_hold_no_count_give_only_a_warning(scribble, part, value):
    outcome = ScribbledRun(scribble, part, value, "pause")
    assert outcome.is_right() and not outcome.has_estimates()
    assert "no count was there" in outcome.warnings


@pytest.mark.parametrize("part", [
    "head", "attention", "state", "tid", "seal", "lifetimes", "entries_start", "entry_words",
    "epoch", "slow_calls", "is_collecting", "profiler_ns", "clock_offset", "thread",
    "process", "gap_start", "gap_end",
])
def test_each_field_is_harmless_or_noticed(scribble, part):
    for value in VALUES[:2]:
        outcome = ScribbledRun(scribble, part, value)
        assert outcome.is_marked() or outcome.is_right(), value
        assert outcome.status == 0 and outcome.facts["exit"] == "0"


@pytest.mark.parametrize("part", ["counters", "entries", "frames"])
@pytest.mark.parametrize("value", [*VALUES, "+1"])
def test_counts_that_are_written_over_are_estimates(scribble, part, value):
    outcome = ScribbledRun(scribble, part, value)
    assert outcome.is_marked() and "stray pointer" in outcome.warnings
    status = outcome.status
    assert outcome.facts["exit"] == (f"signal {-status}" if status < 0 else str(status))


@pytest.mark.parametrize("options", [["--max-contexts", "0"], ["--max-contexts", "0", "--cache"]])
def test_one_more_in_any_counter_is_noticed(scribble, options):
    for number in range(0, 1500, 149):
        outcome = ScribbledRun(*options, scribble, f"counters:{number}", "+1", "alone")
        assert outcome.status == 0 and "fail their checks" in outcome.warnings, number
        assert outcome.has_estimates() or "(in Ir" not in outcome.warnings


@pytest.mark.parametrize("value", ["0", "0x41"])
def test_counters_of_a_killed_process_are_checked_too(scribble, value):
    outcome = ScribbledRun(scribble, "counters", value, "kill")
    assert outcome.status == -signal.SIGKILL and outcome.is_marked()
    assert outcome.facts.get("exit", "signal 9") == "signal 9"


@pytest.mark.parametrize("value", [*VALUES, "+1"])
def test_lost_records_leave_no_child_waiting(scribble, value):
    """The recorder is held up, so that the records of a fork are still unread."""
    outcome = ScribbledRun(scribble, "ring", value, "fork_first")
    assert outcome.status == 0 and outcome.facts["exit"] == "0" and outcome.is_marked()
    assert "description of its code" in outcome.warnings


@pytest.mark.parametrize("part", ["desk", "head", "ring", "process"])
def test_thread_that_never_stops_writing_hangs_nobody(scribble, part):
    outcome = ScribbledRun(scribble, part, "0x41", "keep_on")
    assert outcome.is_marked() or outcome.leaves == 4000
    assert outcome.status == 0 and outcome.facts.get("exit", "0") == "0"


def test_death_without_a_word_is_not_taken_for_sigkill(scribble):
    with subprocess.Popen([ARCPROF, "run", "-q", scribble, "nothing", "0", "filter"]) as process:
        wait_until(Path("profile.arc").exists)  # its status stays in sight until we take it
        assert process.wait() == -signal.SIGSYS
    facts = report_json()["facts"]
    assert facts["exit"] == f"signal {signal.SIGSYS.value}"


def test_drop_in_says_so_too(scribble):
    words = LINKS / "valgrind", "--tool=callgrind", "--callgrind-out-file=out", scribble
    done = run(*words, "counters", "0x41", "alone", is_damaged=True)
    assert "only estimates" in done.stderr
    assert re.search(r"(?m)^totals: \d+", Path("out").read_text())
