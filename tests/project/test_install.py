"""What `make install` and `make package` deliver, tried where they land."""

import os
import re
import shlex

import pytest
from commands import arcprof, run
from needs import HAS_ENGINE, require
from paths import BUILD, ROOT
from readers.page_data import needs_viewer

PROFILE = "events: Ir\nfn=main\n1 7\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one folder and then moved to another, which has spaces in its name."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved to here")


def command_names():
    return re.findall(r"^  (\S+)", arcprof("--help").stdout, re.MULTILINE)


def long_options(command):
    return re.findall(r"^ {2,6}(?:-., )?(--[\w-]+)", arcprof("help", command).stdout, re.MULTILINE)


def check_main_job(prefix, folder):
    """Profile a program if this build can, and read the profile through a drop-in's link."""
    if HAS_ENGINE:
        run(prefix / "bin/arcprof", "run", "-o", "p", "true", cwd=folder)
    else:
        (folder / "p").write_text(PROFILE)
    printed = run(prefix / "libexec/arcprof/bin/callgrind_annotate", "p", cwd=folder).stdout
    assert "PROGRAM TOTALS" in printed


def test_install_can_be_moved(prefix, tmp_path):
    check_main_job(prefix, tmp_path)


def test_links_lead_to_the_program_beside_them(prefix):
    for root, program in (prefix, prefix / "bin/arcprof"), (BUILD, BUILD / "arcprof"):
        links = list((root / "libexec/arcprof/bin").iterdir())
        assert "cg_annotate" in [link.name for link in links]
        for link in links:
            assert not os.readlink(link).startswith("/")
            assert link.resolve() == program.resolve()


def test_libraries_are_not_loaded_from_the_current_folder(tmp_path):
    (tmp_path / "libz.so.1").write_text("not a library")
    assert arcprof("--version", cwd=tmp_path).stdout.startswith("arcprof ")


def test_man_pages_are_well_formed_and_have_every_option(prefix):
    require("mandoc")
    for command in command_names():
        page = prefix / f"share/man/man1/arcprof-{command}.1"
        run("mandoc", "-T", "lint", "-W", "error", page)
        text = re.sub(".\b", "", run("mandoc", "-T", "ascii", page).stdout)
        assert [option for option in long_options(command) if option not in text] == []


def complete_in_bash(prefix, *words):
    script = f"""source "$1"; COMP_WORDS=(arcprof {shlex.join(words)}); COMP_CWORD={len(words)}
        _arcprof; echo "${{COMPREPLY[*]}}" """
    path = prefix / "share/bash-completion/completions/arcprof"
    return run("bash", "-u", "-c", script, "bash", path).stdout.split()


@pytest.mark.parametrize(
    "words, expected",
    [
        (["vie"], ["view"]),
        (["view", "--no-s"], ["--no-source"]),
        (["export", "--to", "p"], ["pprof"]),
        (["export", "--to", "=", "fo"], ["folded"]),
        (["view", "-o", ""], []),  # bash then offers files
        (["sample", "--rate", "99", "--qu"], ["--quiet"]),
        (["sample", "./program", "--qu"], []),  # the program's option, not ours
    ],
)
def test_bash_completion(prefix, words, expected):
    assert complete_in_bash(prefix, *words) == expected


def test_fish_completion(prefix):
    require("fish")
    script = "source $argv[1]; complete -C 'arcprof vie'; complete -C 'arcprof export --to p'"
    path = prefix / "share/fish/vendor_completions.d/arcprof.fish"
    done = run("fish", "--no-config", "-c", script, path)
    assert re.findall(r"^\w+", done.stdout, re.MULTILINE) == ["view", "pprof"]
    assert done.stderr == ""


def test_zsh_completion(prefix, tmp_path):
    """zsh completes only at a terminal, so one zsh types at another."""
    require("zsh")
    (tmp_path / ".zshrc").write_text(
        'fpath=("$FUNCTIONS" $fpath); autoload compinit; compinit -u -D\n'
        'arcprof() { print -r -- "$@" >>typed }\n'
    )
    lines = ["vie\t--no-s\t", "export --to pp\t", *(f"{name} --\t\t" for name in command_names())]
    script = """zmodload zsh/zpty; zpty shell zsh -d -i
        for line; do zpty -w shell "arcprof $line"; done
        zpty -w shell exit; zpty -r shell; true"""
    environment = os.environ | {
        "ZDOTDIR": str(tmp_path),
        "FUNCTIONS": str(prefix / "share/zsh/site-functions"),
        "TERM": "xterm",
    }
    done = run("zsh", "-f", "-c", script, "zsh", *lines, cwd=tmp_path, env=environment)
    typed = (tmp_path / "typed").read_text().splitlines()
    assert typed[:2] == ["view --no-source", "export --to pprof"]
    assert "_arguments:" not in done.stdout


@needs_viewer
def test_debian_package(tmp_path):
    require("dpkg-shlibdeps")
    deb = run(ROOT / "packaging/deb.sh", BUILD, cwd=ROOT).stdout.strip()
    run("dpkg-deb", "--extract", deb, tmp_path / "deb")
    assert "libdw1" in run("dpkg-deb", "--field", deb, "Depends").stdout
    root = tmp_path / "deb/usr"
    check_main_job(root, tmp_path)
    assert (root / "include/arcprof.h").exists()
    assert "dagre" in (root / "share/doc/arcprof/licenses/browser-view.txt").read_text()
    assert "apt-get source zydis=" in (root / "share/doc/arcprof/licenses/zydis.txt").read_text()
