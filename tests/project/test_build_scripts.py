"""The scripts that prepare a build name what is missing, and the way to get it."""

import shutil

import pytest
from commands import run
from paths import ROOT


def test_missing_packages_are_named(tmp_path):
    script = shutil.copy(ROOT / "scripts/install-packages.sh", tmp_path)
    (tmp_path / "packages.txt").write_text(
        "build no-such-library <no/such.h>\nbuild known-by-its-sign sh\ntest no-such-tool no-such\n"
    )
    said = run(script, "--check", "build", status=1).stderr
    assert "no-such-library <no/such.h>" in said
    assert "known-by-its-sign" not in said and "no-such-tool" not in said
    assert "no-such-tool" in run(script, "--check", "test").stderr


def test_build_goes_on_without_node(tmp_path):
    for program in "dirname", "mkdir":
        (tmp_path / program).symlink_to(shutil.which(program))
    done = run(ROOT / "scripts/build-web.sh", tmp_path / "web", env={"PATH": str(tmp_path)})
    assert "npm is not installed" in done.stderr
    assert (tmp_path / "web/page.html").read_text() == ""


@pytest.fixture
def rhel(tmp_path):
    """Runs install-packages.sh where there is dnf, no apt, no Zydis and no network."""
    (tmp_path / "scripts").mkdir()
    for name in "install-packages.sh", "build-zydis.sh":
        shutil.copy(ROOT / "scripts" / name, tmp_path / "scripts")
    (tmp_path / "scripts/packages.txt").write_text(
        "build libtool-dev tool tool-devel\nbuild libzydis-dev <Zydis/Absent.h>\n"
    )
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in "ar as cat cc cp cut dirname ln mkdir mktemp mv realpath rm sed sort xargs".split():
        (tools / name).symlink_to(shutil.which(name))
    for name, script in {
        "echo": 'echo "$@"',
        "id": "echo 0",
        "git": "exit 1",
        "dnf": f'case "$*" in install*" tool-devel") ln -s id {tools}/tool ;; esac',
    }.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    return lambda script, *words, status: run(
        tmp_path / "scripts" / script, *words, env={"PATH": str(tools)}, status=status
    ).stderr


def test_dnf_and_apt_packages_are_named(rhel):
    said = rhel("install-packages.sh", "--check", "build", status=1)
    assert "dnf install tool-devel\n" in said and "apt-get install libtool-dev" in said
    assert "tarball" in said and "Fetching" not in said


def test_without_zydis_and_a_network_the_way_out_works(rhel, tmp_path):
    said = rhel("install-packages.sh", "build", status=1)
    assert "scripts/build-zydis.sh FOLDER" in said and "libtool-dev" not in said
    assert "--recursive" in rhel("build-zydis.sh", tmp_path, status=1)

    zycore = "dependencies/zycore/include/Zycore/Types.h"
    for name in "include/Zydis/Disassembler.h", "include/Zydis/Absent.h", zycore, "src/a.c":
        (tmp_path / "zydis" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "zydis" / name).touch()
    rhel("build-zydis.sh", tmp_path / "zydis", status=0)
    assert (tmp_path / "build-tools/zydis/lib/libZydis.a").exists()
    assert rhel("install-packages.sh", "build", status=0) == ""
