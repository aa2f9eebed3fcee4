"""What a terminal user meets: narrow pages, deep trees, namesakes and large files."""

import os
import pty
import re
import resource
import subprocess

import pytest
from commands import arcprof
from paths import ARCPROF
from writers.callgrind import write_profile


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.out"
    lines = "".join(f"{line} 1\n" for line in range(1, 1001))
    path.write_text("events: Ir\n" + "".join(f"fn=f{number}\n{lines}" for number in range(1500)))
    return path


def test_depth_cuts_the_tree(tmp_path):
    chain = {"main": (10, {"upper": 1}), "upper": (10, {"lower": 1}), "lower": (10, {})}
    path = write_profile(tmp_path / "p", chain)
    text = arcprof("report", "--tree", "--depth=2", path).stdout
    assert "upper" in text and "lower" not in text
    assert "add --tree" in arcprof("report", "--depth=2", path, status=2).stderr


def test_a_namesake_that_costs_nothing_is_left_out(tmp_path):
    real, idle = "/usr/lib/libc.so.6|malloc.c|malloc", "/usr/lib/ld.so|rtld.c|malloc"
    path = write_profile(
        tmp_path / "p", {"main": (1, {real: 1, idle: 1}), real: (10**6, {}), idle: (5, {})}
    )
    assert "rtld.c" not in arcprof("report", "-f", "malloc", path).stdout
    assert "rtld.c" in arcprof("report", "-f", "malloc", "--all", path).stdout


def test_further_events_go_before_the_source_is_cut(tmp_path):
    code = "total += weights[row * columns + column] * values[column];"
    (tmp_path / "p.c").write_text(code + "\n")
    (tmp_path / "p").write_text("events: Ir Dr Dw Bc Bi\nfl=p.c\nfn=f\n1" + " 1000000" * 5 + "\n")
    text = arcprof("annotate", "--width=90", "--events=Ir,Dr,Dw,Bc,Bi", "p", cwd=tmp_path).stdout
    assert code in text and re.search(r"Dr +line +source", text)


def test_run_points_to_sample_for_a_running_process():
    assert "arcprof sample --pid 1" in arcprof("run", "--pid", "1", status=125).stderr


def test_reading_a_large_file_shows_progress_on_a_terminal_only(large):
    master, slave = pty.openpty()
    command = ARCPROF, "report", "--flat", large
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=slave, check=True, timeout=180)
    os.close(slave)
    shown = os.read(master, 4096).decode()
    os.close(master)
    assert re.search(r"Reading large.out: \d+ MB \(\d+%\)", shown)
    assert arcprof(*command[1:]).stderr == ""


def test_running_out_of_memory_names_the_file_and_a_remedy(large):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    told = arcprof("diff", large, large, preexec_fn=limit, status=2).stderr
    assert re.search(r"out of memory while working on .*large.out.*\n  to fix: ", told)
