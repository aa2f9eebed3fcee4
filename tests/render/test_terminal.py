"""What a terminal user meets: narrow pages, colour, the pager, namesakes and large files."""

import fcntl
import os
import pty
import re
import resource
import struct
import subprocess
import termios

import pytest
from commands import arcprof
from paths import ARCPROF, TESTS
from profile_files import write
from writers.callgrind import write_profile

SHOP = TESTS / "fixtures/report/shop.out"


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "PAGER", "ARCPROF_PAGER"):
        monkeypatch.delenv(name, raising=False)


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


LONG_NAME = (
    "void app::Index<std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >, "
    "std::less<int> >::rebuild<char const*>(char const*, char const*, unsigned long) const"
)


@pytest.mark.parametrize("width", [60, 80, 120])
@pytest.mark.sanitized
def test_text_fits_the_width(width, tmp_path):
    path = write(tmp_path, SHOP.read_text().replace("fn=total", f"fn={LONG_NAME}"), "profile.out")
    text = arcprof("report", path.name, f"--width={width}", cwd=tmp_path).stdout
    assert max(map(len, text.splitlines())) <= width and "rebuild" in text
    assert LONG_NAME in arcprof("report", path, f"--width={width}", "--full-names").stdout
    assert "rebuild" in arcprof("report", path, "--function=Index::rebuild").stdout


def on_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", **environment}
    with subprocess.Popen([ARCPROF, "report", *arguments], stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # a terminal whose other end is closed
            pass
    os.close(ours)
    return output.decode()


@pytest.mark.sanitized
def test_colour_bars_and_pager_on_a_terminal_only():
    shown = on_terminal(SHOP, PAGER="sed s/^/paged:/")
    assert shown.startswith("paged:\x1b[1m") and "█" in shown
    plain = on_terminal(SHOP, "--no-pager", PAGER="sed s/^/paged:/", NO_COLOR="1")
    assert plain.startswith("Profile of") and "\x1b" not in plain
    assert "price" in on_terminal(SHOP, PAGER="a-pager-that-is-not-installed")
    piped = arcprof("report", SHOP, env={**os.environ, "PAGER": "false"}).stdout
    assert "price" in piped and piped.isascii() and "\x1b" not in piped
