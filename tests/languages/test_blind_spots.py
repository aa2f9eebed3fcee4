"""What counting cannot see is said, and sampling names it."""

import os
import re
from pathlib import Path

import pytest
from commands import arcprof, unwrapped
from compiling import build
from languages import PROGRAMS
from machine import on_x86_64
from needs import needs_engine
from permissions import allowed_method
from readers.page_data import view
from readers.report import Report
from terminal import printed_screens

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]


@pytest.fixture
def unseen(tmp_path_factory):
    return build(tmp_path_factory, PROGRAMS / "unseen.c", "-O1")


def told(*arguments):
    done = arcprof(*arguments)
    return unwrapped(done.stdout + done.stderr)


@on_x86_64
def test_turns_of_rep(unseen):
    summary = told("run", unseen, "rep")
    report = Report()
    turns = int(report.json["facts"]["rep_turns"])
    assert 100 * 65537 <= turns < 100 * 65537 + 10_000  # the loader has a few
    share = f"{100 * turns / report.totals['Ir']:.0f}%"
    sentence = f"{share} of the instructions are turns of rep instructions, above all in clear."
    assert sentence in summary and sentence in told("report", "profile.arc", "profile.arc")
    assert "turns of rep" not in told("report", "--focus", "compute")
    assert "kernel" not in summary
    assert view("profile.arc")["head"]["warnings"][0].startswith(sentence)
    assert sentence in printed_screens(Path.cwd(), "P", "profile.arc")[0]


def test_time_in_the_kernel(unseen):
    summary = told("run", unseen, "kernel")
    assert re.search(r"\d+% of the CPU time was in the kernel, whose instructions are not", summary)
    assert "turns of rep" not in summary


@pytest.mark.parametrize("method", ["perf", "ptrace"])
def test_samples_name_the_system_call(unseen, method, tmp_path, monkeypatch):
    if method == "perf" and (os.geteuid() or not int(Path("/proc/kallsyms").open().read(16), 16)):
        pytest.skip("needs root, to see the kernel's functions")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for _ in range(2 if method == "perf" else 1):  # the second has the names from the cache
        arcprof("sample", "-q", "--method", allowed_method(method), unseen, "kernel")
        report = Report()
        in_call = report.arcs["[kernel]", "sys_getrandom"]["inclusive"]["cpu_ns"]
        assert in_call > report.totals["cpu_ns"] / 2
        own = report.functions["sys_getrandom"]["self"]["cpu_ns"]
        assert own < in_call / 2 if method == "perf" else own == in_call
    assert len(list(tmp_path.glob("arcprof/symbols/kernel-*"))) == (method == "perf")


@pytest.mark.parametrize("options", [(), ("--max-contexts", "0")])
def test_cost_outside_your_code_is_named(unseen, options):
    summary = told("run", *options, unseen)
    found = re.search(r"none of your code on the stack: ~?([\d.]+)% is the dynamic loader", summary)
    assert float(found[1]) > 80


def test_a_cut_stack_is_not_your_code():
    Path("a.folded").write_text("main;work 5\n[cut stack];_start 5\n")
    assert "50.00% is in stacks that were cut" in told("report", "--my-code", "a.folded")


def test_a_librarys_constructor_is_not_the_loader():
    Path("a.out").write_text(
        "events: Ir\nob=/p\nfl=p.c\nfn=main\n1 5\nob=/lib/ld-linux.so.2\nfl=???\nfn=_dl_init\n"
        "cob=/usr/lib/libz.so\ncfn=set_up\ncalls=1 0\n0 5\nob=/usr/lib/libz.so\nfn=set_up\n0 5\n"
    )
    assert "50.00% is the libraries' constructors" in told("report", "--my-code", "a.out")
