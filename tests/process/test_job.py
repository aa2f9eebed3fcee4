"""Which file a recording goes to, under launchers and beside other runs."""

import os
import subprocess
from pathlib import Path

import pytest
from commands import arcprof, report_json, run
from needs import PROFILING_COMMANDS
from paths import ARCPROF

pytestmark = pytest.mark.usefixtures("in_empty_folder")

STEP = "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS"  # and then =N: a step of srun with N tasks


def files():
    return sorted(os.listdir())


@pytest.mark.parametrize("launchers, file", [
    (["PMIX_RANK=2"], "profile.2.arc"),
    (["PMI_ID=2 PMI_PORT=host:1"], "profile.2.arc"),
    (["PMI_ID=2"], "profile.arc"),
    (["FLUX_TASK_RANK=2"], "profile.2.arc"),
    (["OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1"], "profile.0.arc"),
    (["PMI_RANK=two"], "profile.arc"),
    (["SLURM_PROCID=0"], "profile.arc"),
    ([f"SLURM_PROCID=0 {STEP}=4"], "profile.0.arc"),
    ([f"SLURM_PROCID=0 {STEP}=1"], "profile.arc"),
    ([f"SLURM_PROCID=0 {STEP}=1 PMIX_RANK=0"], "profile.arc"),
    ([f"SLURM_PROCID=0 {STEP}=4 SLURM_PTY_PORT=1"], "profile.arc"),
    (["SLURM_PROCID=0 SLURM_STEP_ID=4294967290"], "profile.arc"),
    ([f"SLURM_PROCID=0 {STEP}=1", "PMI_RANK=0 PMI_SIZE=3"], "profile.0.arc"),
    (["PMIX_RANK=0", "PMI_RANK=2"], "profile.2.arc"),
    (["PMI_RANK=0", "PMIX_RANK=2"], "profile.2.arc"),
    (["OMPI_COMM_WORLD_RANK=1", f"SLURM_PROCID=2 {STEP}=4"], "profile.2.arc"),
])
def test_rank_is_the_innermost_launchers(launchers, file):
    command = [ARCPROF, "sample", "-q", "true"]
    for variables in reversed(launchers):
        command = ["sh", "-c", f'{variables} "$@"; exit', "sh", *command]
    run(*command)
    assert files() == [file]


@pytest.mark.parametrize("command", PROFILING_COMMANDS)
@pytest.mark.parametrize("output", [[], ["-o", "profile.arc"]])
def test_runs_that_overlap_lose_no_profile(command, output):
    arcprof(command, "echo", "before")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = [ARCPROF, command, "-q", *output, "sh", "-c", "echo; read line"]
    runs = [subprocess.Popen([*words, str(number)], text=True, **pipes) for number in range(4)]
    for each in runs:
        each.stdout.readline()
    for each in runs:
        each.stdin.close()
    said = "".join(each.stderr.read() for each in runs)
    for each in runs:
        each.wait()
    endings = sorted(report_json(file)["facts"]["command"].split()[-1] for file in files())
    assert endings == ["0", "1", "2", "3"] + ["before"] * (not output)
    assert [file for file in files() if f"now {file};" in said] == [
        file for file in files() if ".other-" in file
    ]


@pytest.mark.parametrize("command", PROFILING_COMMANDS)
def test_runs_in_turn_replace_the_file_in_silence(command):
    script = "chmod -f 600 out.arc; true"
    for _ in range(2):
        assert arcprof(command, "-q", "-o", "out.arc", "sh", "-c", script).stderr == ""
    assert files() == ["out.arc"]


def test_sampled_profile_is_rescued_when_its_folder_goes(tmp_path):
    Path("out").mkdir()
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    done = arcprof("sample", "-o", "out/a.arc", "rmdir", "out", env=env, status=125)
    (rescued,) = tmp_path.glob("arcprof-*.arc")
    assert str(rescued) in done.stderr and report_json(rescued)["facts"]["exit"] == "0"
