"""With -b, `arcprof gprof` prints what GNU gprof prints."""

import os
import random
import re
import shlex
import shutil

import pytest
from commands import arcprof, run
from needs import corpus, require
from paths import TESTS
from readers.gprof import symbols_of
from writers.elf import GLOBAL_FUNCTION, LOCAL_FUNCTION, elf
from writers.gmon import Gmon, read_gmon, sprinkle

pytestmark = pytest.mark.sanitized

SOURCES = TESTS / "programs" / "gprof"
BUILDS = {
    "c": "gcc -g parser.c driver.c",
    "c-optimized": "gcc -g -O1 -fno-inline -no-pie ./parser.c driver.c",
    "c-without-dwarf": "gcc parser.c driver.c",
    # gprof 2.40 mistakes some files in DWARF 5.
    "c++": "g++ -gdwarf-4 shapes.cpp",
    "fortran": "gfortran -g collatz.f90",
}
COMMON = ["", "-p", "-q", "-z", "-T", "-T -z", "-a", "-D", "-l", "-l -z -L", "-C",
          "-C -z -l", "-A", "-A -l -x", "-r", "-i", "--inline-file-names", "--no-demangle",
          "-w 132", "-F main"]
FOR_C = [
    "-P", "-Q", "-P -Q", "-p -P -q", "-B", "-J", "-Z", "-L", "-w 1", "-T -p", "-T -l", "-a -l",
    "-psum", "-psum -ptick -q", "-Ptick", "-pdriver.c", "-Pparser.c -q", "-pparser.c:number",
    "-p:number", "-pdriver.c:", "-pmissing", "-pparser.c:13", "-l -pparser.c:15", "-l -psum",
    "-l -ppeek", "-l -Pfactor", "-l -qevaluate", "-qevaluate", "-qis_odd", "-Qsum",
    "-Qtick -qmain", "-qmain/evaluate", "-Qsum/is_even", "-qparser.c/driver.c", "-e evaluate",
    "-E evaluate", "-E product", "-E tick", "-f _report", "-F _report", "-F factor", "-F nothing",
    "-f evaluate -e sum", "-F evaluate -E is_even", "-n evaluate", "-N is_odd", "-n sum -N tick",
    "-k factor/sum", "-k evaluate/sum", "-k parser.c/tick", "-k /tick", "-k main/",
    "-k factor/sum -k is_odd/is_even", "-Csum", "-Zsum", "-Cdriver.c -z",
    "-Asum", "-Jtick", "-A -t 2", "-A -t 0", "-A -m 30", "-A -z", "-A -x", "-A -l", "-A -C -p -q",
    "-i -p", "-r -p", "-O magic", "-Oauto", "--flat --no-gr --display", "-pq",
    "--graph=evaluate --no-time=tick --width=60", "--demangle=gnu-v3", "-bzp",
]


def record(folder, command):
    """Builds and runs a program. Its gmon.out and second.out get seeded samples."""
    require("gprof", "nm", command.split()[0])
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    run(*command.split(), "-pg", cwd=folder, timeout=180)
    run(folder / "a.out", cwd=folder)
    gmon = read_gmon(folder / "gmon.out")
    for name, seed in [("gmon.out", 1), ("second.out", 2)]:
        sprinkle(gmon, sorted(symbols_of(folder / "a.out").values()), seed)
        (folder / name).write_bytes(gmon.gnu())
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folders = {}

    def build(name):
        if name not in folders:
            folders[name] = record(tmp_path_factory.mktemp("gprof"), BUILDS[name])
        return folders[name]

    return build


def assert_same(folder, options, **keywords):
    words = ["-b", *shlex.split(options)]
    expected = run("gprof", *words, cwd=folder, **keywords).stdout
    assert arcprof("gprof", *words, cwd=folder, **keywords).stdout == expected
    return expected


@pytest.mark.parametrize("options", COMMON)
@pytest.mark.parametrize("build", BUILDS)
def test_gprof_matches_in_every_language(built, build, options):
    assert_same(built(build), options)


@pytest.mark.parametrize("build", BUILDS)
def test_gprof_reference_programs_have_cycles_and_time(built, build):
    report = assert_same(built(build), "a.out gmon.out second.out")
    assert "as a whole>" in report and "no time" not in report


@pytest.mark.parametrize("options", FOR_C)
def test_gprof_matches_with_options(built, options):
    assert_same(built("c"), options)


@pytest.mark.parametrize("options", ["", "-O bsd", "-k main/_report"])
def test_gprof_writes_the_same_sum(built, options):
    folder = built("c")
    gmon = read_gmon(folder / "gmon.out")
    (folder / "summand").write_bytes(gmon.old_bsd() if "bsd" in options else gmon.gnu())
    words = ["-s", *options.split(), "a.out", "summand", "summand"]
    run("gprof", *words, cwd=folder)
    expected = bytearray((folder / "gmon.sum").read_bytes())
    if expected.startswith(b"gmon"):
        expected[8:20] = bytes(12)  # gprof leaves the spare bytes uninitialized
    (folder / "gmon.sum").unlink()
    assert arcprof("gprof", *words, cwd=folder).stdout == ""
    assert (folder / "gmon.sum").read_bytes() == expected


@pytest.mark.parametrize("layout", [Gmon.gnu, Gmon.bsd44, lambda g: g.old_bsd(padded=False)])
def test_gprof_matches_without_arcs(built, layout):
    folder = built("c")
    histograms = read_gmon(folder / "gmon.out").histograms
    (folder / "samples.out").write_bytes(layout(Gmon(histograms)))
    assert_same(folder, "a.out samples.out")


@pytest.mark.parametrize("padded", [False, True])
def test_gprof_tells_whether_an_old_header_is_padded(built, padded):
    folder = built("c")
    (folder / "old.out").write_bytes(read_gmon(folder / "gmon.out").old_bsd(padded))
    assert arcprof("gprof", "-b", "a.out", "old.out", cwd=folder).stdout == assert_same(folder, "")


def test_gprof_reads_options_from_a_file_and_a_profile_from_stdin(built):
    folder = built("c")
    (folder / "options").write_text("-q\n'-eproduct' -z\n")
    assert "Flat" not in assert_same(folder, "@options")
    assert_same(folder, "a.out -", input=(folder / "second.out").read_bytes(), text=False)


@pytest.mark.parametrize("options", ["", "-z", "-C"])
def test_gprof_takes_a_symbol_listing(built, options):
    folder = built("c")
    listing = run("nm", "--defined-only", folder / "a.out").stdout
    (folder / "symbols").write_text(listing)
    assert_same(folder, f"-S symbols {options}")


@pytest.mark.parametrize("build", ["c", "c++"])
def test_gprof_static_calls_include_the_references(built, build):
    """On x86-64, gprof finds only the calls that lead to a higher address."""
    def unmade_calls(report):
        entries = [re.sub(r" (<cycle \d+> )?\[\d+\]\n", "\n", e) for e in report.split("-" * 47)]
        pairs = [re.search(r"^\[.{44}(.*)\n((?s:.*))", entry, re.M) for entry in entries]
        return {(pair[1], callee) for pair in pairs if pair
                for callee in re.findall(r" 0(?:/\d+)? +(.*)", pair[2])}

    words = ["-b", "-q", "-c", "-z", "--no-demangle"]
    expected = unmade_calls(run("gprof", *words, cwd=built(build)).stdout)
    found = unmade_calls(arcprof("gprof", *words, cwd=built(build)).stdout)
    assert expected and expected <= found
    assert ("__do_global_dtors_aux", "deregister_tm_clones") in found


def test_gprof_numbers_entries_alike_among_idle_clones(tmp_path):
    """The static C library has hundreds of them, of which gprof lists a few."""
    require("gprof")
    run("gcc", "-static", "-pg", SOURCES / "parser.c", SOURCES / "driver.c", cwd=tmp_path)
    run(tmp_path / "a.out", cwd=tmp_path)
    gmon = read_gmon(tmp_path / "gmon.out")
    sprinkle(gmon, [], 0)
    (tmp_path / "gmon.out").write_bytes(gmon.gnu())
    assert ".constprop." in assert_same(tmp_path, "-z")


def test_gprof_orders_files(built):
    folder = built("c")
    run("gcc", "-c", "-pg", "parser.c", "driver.c", cwd=folder)
    listing = run("nm", "-g", "--defined-only", "-v", "-A", "parser.o", "driver.o", cwd=folder)
    (folder / "map").write_text(listing.stdout + "data.o:0000000000000000 D table\n")
    # gprof reads uninitialized memory here, which this makes zero.
    order = assert_same(folder, "-R map", env={**os.environ, "MALLOC_PERTURB_": "255"})
    assert sorted(order.split()) == ["data.o", "driver.o", "parser.o"]


def test_gprof_finds_moved_sources_and_writes_separate_files(tmp_path):
    folder = record(tmp_path, BUILDS["c"])
    (folder / "moved").mkdir()
    (folder / "parser.c").rename(folder / "moved" / "parser.c")
    assert "long factor" not in assert_same(folder, "-A")
    assert "long factor" in assert_same(folder, "-A -I nowhere:moved")
    environment = {"GPROF_PATH": "moved", "PATH": os.environ["PATH"]}
    assert "long factor" in assert_same(folder, "-A", env=environment)
    run("gprof", "-A", "-y", cwd=folder)
    expected = (folder / "driver.c-ann").read_text()
    (folder / "driver.c-ann").unlink()
    assert arcprof("gprof", "-A", "-y", cwd=folder).stdout == ""
    assert (folder / "driver.c-ann").read_text() == expected


@pytest.mark.parametrize("options", ["-l -C", "-l -C -z", "-l -A", "-l -A -x", "-l -A -m 3", "-C"])
def test_gprof_shows_basic_blocks(built, options):
    folder, rng = built("c"), random.Random(3)
    gmon = read_gmon(folder / "gmon.out")
    gmon.blocks = [(address + offset, rng.choice([0, 1, 5, 5]))
                   for address, size in sorted(symbols_of(folder / "a.out").values())
                   for offset in range(0, size, 13) if rng.random() < 0.5]
    (folder / "blocks.out").write_bytes(gmon.gnu())
    assert_same(folder, f"{options} a.out blocks.out")


@pytest.mark.cpu("x86_64")  # on AArch64, gprof's fused arithmetic breaks some ties another way
@pytest.mark.parametrize("seed", range(12))
def test_gprof_matches_on_random_graphs(tmp_path, seed):
    """Few distinct counts and times, so that every tie-break matters."""
    require("gprof")
    rng = random.Random(seed)
    count = rng.choice([12, 60, 400])
    names = [rng.choice(["f", "g", "_h"]) + str(i) for i in range(count)]
    kinds = [GLOBAL_FUNCTION, GLOBAL_FUNCTION, LOCAL_FUNCTION]
    symbols = [(name, 0x1000 + 32 * i, rng.choice(kinds)) for i, name in enumerate(names)]
    end = 0x1000 + 32 * count
    program = elf(symbols + [("etext", end, GLOBAL_FUNCTION)], code=bytes(32 * count + 8))
    (tmp_path / "a.out").write_bytes(program)
    bins = [rng.choice([0] * 12 + [1, 2]) for _ in range(8 * count + seed % 3)]
    gmon = Gmon([(0x1000, end, bins)], rate=rng.choice([60, 100, 10000]))
    for _ in range(count * rng.choice([1, 2, 4])):
        caller = rng.randrange(count)
        callee = min(max(caller + rng.randrange(-2, 9), 0), count - 1)
        gmon.arcs.append((0x1010 + 32 * caller, 0x1008 + 32 * callee, rng.choice([1, 1, 2, 90])))
    (tmp_path / "gmon.out").write_bytes(gmon.gnu())
    a, b, c = rng.sample(names, 3)
    choices = [f"-E {a} -e {b}", f"-F {a} -F {b} -N {c}", f"-P{a} -q"]
    for options in ["", "-T -z", "-r", "-a", *choices]:
        assert_same(tmp_path, options)


@pytest.mark.parametrize("machine", ["aarch64", "powerpc", "x86-64-pie"])
def test_gprof_matches_the_corpus(machine):
    folder = corpus() / "gmon" / machine
    done = arcprof("gprof", "-b", "ring", "gmon.out", cwd=folder)
    assert (done.stdout, done.stderr) == ((folder / "gprof-b.txt").read_text(), "")


def test_bsd_gprof_matches_the_corpus(tmp_path):
    shutil.copytree(corpus() / "bsd-gprof", tmp_path, dirs_exist_ok=True)
    tmp_path.chmod(0o700)
    rows = [line.split("\t") for line in (tmp_path / "COMMANDS.tsv").read_text().splitlines()[1:]]
    assert rows
    for name, command, _ in rows:
        expected = (tmp_path / name).read_text().removeprefix("\tNone\n")
        report = arcprof("bsd-gprof", *command.split()[1:], cwd=tmp_path).stdout
        if " with " in expected:  # arcs were cut (-C), and arcprof may choose other ones
            assert report.splitlines()[:4] == expected.splitlines()[:4], command
            assert "[1]    100.0" in report, command
        else:
            assert report == expected, command
