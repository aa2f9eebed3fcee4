"""--cpu and --repeatable: one fixed processor, and the same counts in every run."""

import os

import pytest
from commands import arcprof, run
from compiling import build, compile_program
from golden import assert_golden
from machine import on_x86_64
from needs import cpu_has, needs_engine, require, require_cpu
from paths import TESTS
from readers.report import Report

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

PROGRAMS = TESTS / "programs/engine/repeatable"
PYTHON = "d = {str(n): n for n in range(500)}; s = set(d); print(next(iter(s)), len(sorted(s)))"
PERL = "my %h = map { $_ => rand } 1 .. 500; my @k = sort keys %h; print((keys %h)[0], \\%h)"


@on_x86_64
@pytest.mark.parametrize("level, flag", [("x86-64-v2", "sse4_2"), ("x86-64-v3", "avx2")])
def test_fixed_processor_has_no_trace_of_the_host(tmp_path_factory, level, flag):
    require_cpu(flag)
    program = build(tmp_path_factory, PROGRAMS / "processor.c", "-O1")
    assert_golden(f"cpu-{level}.txt", arcprof("run", "-q", f"--cpu={level}", program).stdout)
    dropped_in = arcprof("valgrind", "--tool=callgrind", f"--cpu={level}", program)
    assert_golden(f"cpu-{level}.txt", dropped_in.stdout)


@on_x86_64
def test_auxiliary_vector_describes_the_fixed_processor():
    variables = {"LD_SHOW_AUXV": "1"}
    shown = arcprof("run", "-q", "--cpu=x86-64-v2", "/bin/true", env=variables).stdout
    entries = dict(line.split(None, 1) for line in shown.splitlines())  # the program's come last
    assert (entries["AT_HWCAP:"], entries["AT_HWCAP2:"]) == ("78bfbff", "0x0")
    assert entries.get("AT_MINSIGSTKSZ:", "12288") == "12288"


@on_x86_64
def test_library_chooses_the_same_routines_on_an_older_machine(tmp_path):
    source = TESTS / "cases/cpu-dependent-counts/prog.c"
    program = compile_program(source, tmp_path / "prog", "-O2", "-g")
    older = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-AVX,-AVX_Fast_Unaligned_Load,-ERMS"}

    def cost_of_main(level, variables):
        arcprof("run", "-q", f"--cpu={level}", program, env={**os.environ, **variables})
        assert Report().calls("shuffle") == 20000
        return Report().functions["main"]["inclusive"]["Ir"]

    assert cost_of_main("x86-64-v2", {}) == cost_of_main("x86-64-v2", older)
    if cpu_has("avx2"):
        assert cost_of_main("native", {}) != cost_of_main("native", older)


def test_every_source_of_randomness_is_fixed(tmp_path_factory):
    command = [build(tmp_path_factory, PROGRAMS / "randomness.c", "-O1")]
    command += ["rdrand"] if cpu_has("rdrand") else []
    first, second = (arcprof("run", "-q", "--repeatable", *command).stdout for _ in range(2))
    assert first == second
    words = first.split()[1::2]
    assert len(set(words)) == len(words) == len(run(*command).stdout.splitlines())


@pytest.mark.parametrize("language", ["rust", "python", "perl"])
def test_ten_runs_agree_to_the_instruction(tmp_path, language):
    if language == "rust":
        command = [compile_program(PROGRAMS / "hash_map.rs", tmp_path / "hash_map")]
    else:
        command = {"perl": ["perl", "-e", PERL]}.get(language, ["/usr/bin/python3", "-Ic", PYTHON])
        require(command[0])

    def outcome(*options):
        printed = arcprof("run", "-q", *options, *command).stdout
        return printed, *Report().totals.values()

    assert len({outcome("--repeatable") for _ in range(10)}) == 1
    assert outcome() != outcome()


def test_simulated_events_repeat_too():
    require("perl")
    totals = []
    for _ in range(2):
        arcprof("run", "-q", "--repeatable", "--cache", "--branches", "perl", "-e", PERL)
        totals.append(Report().totals)
    assert totals[0] == totals[1] and totals[0]["D1mr"] > 0


def test_quiet_repeatable_run_says_nothing():
    assert "random numbers are not real" in arcprof("run", "--repeatable", "true").stderr
    assert arcprof("run", "-q", "--repeatable", "true").stderr == ""
