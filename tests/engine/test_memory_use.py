"""The memory of a run stays small with many threads, and does not grow with the run's length."""

from pathlib import Path

import pytest
from compiling import build
from needs import needs_engine
from paths import ARCPROF, TESTS
from readers.report import Report
from recording import recorder_of, session_file
from waiting import started

pytestmark = [needs_engine, pytest.mark.programs, pytest.mark.usefixtures("in_empty_folder")]

LONGEST_RUN = 3000  # seconds
MIB = 1 << 20


def memory_in_use(pid):
    """Of a profiled process and its recorder, with the whole of the file that they share."""
    texts = [Path(f"/proc/{each}/status").read_text() for each in (pid, recorder_of(pid))]
    private_kib = sum(int(text.split("RssAnon:")[1].split()[0]) for text in texts)
    return 1024 * private_kib + 512 * session_file(pid).stat().st_blocks


def run_crowd(factory, kind, count):
    program = build(factory, TESTS / "programs/engine/crowd.c", "-O1")
    with started(ARCPROF, "run", program, kind, count) as process:
        memory = memory_in_use(process.pid)
        process.communicate("\n", LONGEST_RUN)
    assert process.returncode == 0 and Report().calls("leaf") == 10 * count
    print(f"{count} {kind}: {memory / MIB:.1f} MiB")
    return memory


def test_a_thousand_live_threads(tmp_path_factory):
    assert run_crowd(tmp_path_factory, "live", 1000) < 200 * MIB


@pytest.mark.parametrize("kind, count", [("threads", 100000), ("processes", 2000)])
def test_memory_does_not_follow_the_length_of_the_run(tmp_path_factory, kind, count):
    short = run_crowd(tmp_path_factory, kind, count // 5)
    assert run_crowd(tmp_path_factory, kind, count) < short + 8 * MIB
