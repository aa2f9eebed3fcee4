"""The gprof drop-ins on made-up programs and gmon.out files, of every layout and machine."""

import gzip
import random
import re
from dataclasses import replace

import pytest
from commands import arcprof, report_json
from golden import assert_golden
from readers.gprof import flat_rows, gprof
from writers.elf import (
    EM_386,
    EM_AARCH64,
    EM_ARM,
    EM_PPC,
    EM_PPC64,
    EM_X86_64,
    GLOBAL_FUNCTION,
    LOCAL_FUNCTION,
    LOCAL_LABEL,
    elf,
)
from writers.gmon import Gmon

pytestmark = pytest.mark.sanitized

NAMES = ["main", "even", "odd", "leaf"]
SYMBOLS = [(name, 0x1000 + 0x100 * i, GLOBAL_FUNCTION) for i, name in enumerate(NAMES)]
ROWS = {"leaf": (4.0, 30), "odd": (3.0, 9), "even": (2.0, 10), "main": (1.0, None)}
MACHINES = {"x86-64": (8, "<", EM_X86_64), "x86": (4, "<", EM_386),
            "ppc": (4, ">", EM_PPC), "ppc64": (8, ">", EM_PPC64)}
LAYOUTS = {
    "gnu": Gmon.gnu,
    "bsd44": Gmon.bsd44,
    "bsd44-wide": lambda g: g.bsd44(-32),
    "bsd44-widest": lambda g: g.bsd44(64),
    "old-bsd": Gmon.old_bsd,
    "old-bsd-unpadded": lambda g: g.old_bsd(padded=False),
}


def sample(width=8, order="<"):
    """The profile behind ROWS: main calls even; even and odd call each other, and leaf."""
    bins = [0] * 256
    for i in range(4):
        bins[64 * i + 5] = 100 * (i + 1)
    arcs = [(0x1010, 0x1108, 2), (0x1110, 0x1208, 9), (0x1210, 0x1108, 8), (0x1120, 0x1308, 10),
            (0x1220, 0x1308, 20)]
    return Gmon([(0x1000, 0x1400, bins)], arcs, width=width, order=order)


def prepare(folder, *profiles, program=None):
    """Writes a program and these profiles. Returns their names, as gprof's operands."""
    (folder / "a.out").write_bytes(program or elf(SYMBOLS))
    names = [f"gmon.{i}" for i in range(len(profiles))]
    for name, data in zip(names, profiles):
        (folder / name).write_bytes(data)
    return ["a.out", *names]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("machine", MACHINES)
def test_gmon_reads_alike_in_every_form(tmp_path, machine, layout):
    width, order, number = MACHINES[machine]
    data = LAYOUTS[layout](sample(width, order))
    operands = prepare(tmp_path, data, program=elf(SYMBOLS, width, order, number))
    done = gprof(tmp_path, *operands)
    assert flat_rows(done.stdout) == ROWS
    assert_golden("gprof/brief.txt", done.stdout)
    assert ("no clock rate" in done.stderr) if "old" in layout else done.stderr == ""

    (tmp_path / "symbols").write_text("".join(f"{at:x} T {name}\r\n" for name, at, _ in SYMBOLS))
    assert gprof(tmp_path, "-S", "symbols", "gmon.0").stdout == done.stdout
    report = report_json("--exe", "a.out", "gmon.0", cwd=tmp_path)
    assert report["totals"] == {"cpu_ns": 10 * 10**9}


@pytest.mark.parametrize("command", ["gprof", "bsd-gprof"])
def test_gprof_explains_its_columns(tmp_path, command):
    operands = prepare(tmp_path, sample().gnu())
    assert_golden(f"gprof/{command}.txt", arcprof(command, *operands, cwd=tmp_path).stdout)


def test_gmon_thumb_bit_and_mapping_symbols(tmp_path):
    thumb = [(name, address | 1, info) for name, address, info in SYMBOLS]
    marks = [("$t", 0x1100, LOCAL_LABEL), ("$d", 0x1110, LOCAL_LABEL), (".L1", 0x1204, LOCAL_LABEL)]
    profile = sample(4)
    profile.arcs = [(caller, callee & ~0xFF, calls) for caller, callee, calls in profile.arcs]
    operands = prepare(tmp_path, profile.gnu(), program=elf(thumb + marks, 4, "<", EM_ARM))
    assert flat_rows(gprof(tmp_path, *operands).stdout) == ROWS
    assert "x86-64" in gprof(tmp_path, "-c", *operands, status=2).stderr


def test_gmon_function_descriptors(tmp_path):
    symbols = [(name, 0x800 + 24 * i, LOCAL_FUNCTION if i == 3 else GLOBAL_FUNCTION)
               for i, name in enumerate(NAMES)]
    program = elf(symbols, 8, ">", EM_PPC64, descriptors=[at for _, at, _ in SYMBOLS])
    operands = prepare(tmp_path, sample(8, ">").gnu(), program=program)
    assert flat_rows(gprof(tmp_path, *operands).stdout) == {f".{n}": ROWS[n] for n in ROWS}
    functions = report_json("--exe", *operands, cwd=tmp_path)["functions"]
    assert {function["name"] for function in functions} == set(NAMES)


def test_gprof_static_calls_on_aarch64(tmp_path):
    code = bytearray(0x400)
    code[0x320:0x324] = (0x94000000 | -0x320 // 4 & 0x3FFFFFF).to_bytes(4, "little")  # bl main
    program = elf(SYMBOLS, machine=EM_AARCH64, code=bytes(code))
    operands = prepare(tmp_path, sample().gnu(), program=program)
    assert "leaf <cycle" not in gprof(tmp_path, *operands).stdout
    assert re.search(r" 0 +main <cycle 1>", gprof(tmp_path, "-c", *operands).stdout)


def test_gmon_mingw_counts_are_32_bits(tmp_path):
    profile = sample()
    profile.arcs = [(caller, callee, calls | 0xBAD << 32) for caller, callee, calls in profile.arcs]
    operands = prepare(tmp_path, profile.bsd44(), program=b"MZ\x90\0")
    (tmp_path / "symbols").write_text("".join(f"{at:x} T {name}\n" for name, at, _ in SYMBOLS))
    assert flat_rows(gprof(tmp_path, "-S", "symbols", *operands).stdout) == ROWS

    (tmp_path / "gmon.0").write_bytes(replace(profile, arcs=[(0x1010, 0x1308, 2**31)] * 3).bsd44())
    gprof(tmp_path, "-s", "-O4.4bsd", "-S", "symbols", *operands)
    rows = flat_rows(gprof(tmp_path, "-S", "symbols", "a.out", "gmon.sum").stdout)
    assert rows["leaf"][1] == 3 * 2**31


def test_gmon_histograms_coexist_and_add_up(tmp_path):
    profile = sample()
    [(low, high, bins)] = profile.histograms
    halves = [count // 2 for count in bins[128:]]
    profile.histograms = [(0x1200, high, halves), (low, 0x1200, bins[:128]), (0x1200, high, halves)]
    assert flat_rows(gprof(tmp_path, *prepare(tmp_path, profile.gnu())).stdout) == ROWS


@pytest.mark.parametrize("change, fault", [
    ({"histograms": [(0x1200, 0x1600, [0] * 256)]}, "overlaps"),
    ({"histograms": [(0x2000, 0x2400, [0] * 128)]}, "bin width"),
    ({"unit": b"misses"}, "unit"),
])
def test_gmon_histograms_that_cannot_be_summed(tmp_path, change, fault):
    operands = prepare(tmp_path, sample().gnu(), replace(sample(), **change).gnu())
    assert re.search(f"gmon.1: offset 20: .*{fault}", gprof(tmp_path, *operands, status=2).stderr)


def test_gmon_rates_that_differ_are_told(tmp_path):
    operands = prepare(tmp_path, sample().gnu(), replace(sample(), rate=1000).bsd44())
    assert "different rates (100 and 1000)" in gprof(tmp_path, *operands).stderr


@pytest.mark.parametrize("order", "<>")
def test_gmon_basic_blocks_in_both_byte_orders(tmp_path, order):
    profile = Gmon(blocks=[(0x1104 + i, i + 1) for i in range(12)], width=4, order=order)
    operands = prepare(tmp_path, profile.gnu(), program=elf(SYMBOLS, 4, order, EM_PPC))
    lines = gprof(tmp_path, "-l", *operands).stdout.splitlines()
    assert lines == [f"<unknown>:0: (even:{0x1104 + i:#x}) {i + 1} executions" for i in range(12)]
    assert "-l" in gprof(tmp_path, *operands).stderr


@pytest.mark.parametrize("command", [["gprof"], ["gprof", "-Obsd"], ["bsd-gprof"]])
@pytest.mark.parametrize("width", [4, 8])
def test_gmon_sums_never_wrap(tmp_path, command, width):
    bins = [0] * 256
    bins[200] = 40000
    data = Gmon([(0x1000, 0x1400, bins)], [(0x1010, 0x1308, 4 * 10**9)], width=width).bsd44()
    operands = prepare(tmp_path, data, data, data, program=elf(SYMBOLS, width))
    arcprof(*command, "-s", *operands, cwd=tmp_path)
    for inputs in [operands, ["a.out", "gmon.sum"]]:
        assert flat_rows(gprof(tmp_path, *inputs).stdout) == {"leaf": (1200.0, 12 * 10**9)}


def test_gmon_counts_past_64_bits_are_refused(tmp_path):
    profile = replace(sample(), arcs=[(0x1010, 0x1308, 2**62)] * 4)
    assert "63 bits" in gprof(tmp_path, *prepare(tmp_path, profile.bsd44()), status=2).stderr


def test_gmon_compressed(tmp_path):
    packed = gzip.compress(sample().gnu())
    assert flat_rows(gprof(tmp_path, *prepare(tmp_path, packed)).stdout) == ROWS
    assert "truncated" in gprof(tmp_path, *prepare(tmp_path, packed[:-9]), status=2).stderr


@pytest.mark.parametrize("layout", ["gnu", "bsd44", "old-bsd"])
def test_gmon_truncated_anywhere(tmp_path, layout):
    data = LAYOUTS[layout](sample())
    for size in [0, 1, 3, 4, 7, 19, 21, 30, 45, 300, len(data) - 10, len(data) - 1]:
        done = gprof(tmp_path, *prepare(tmp_path, data[:size]), status=2)
        assert done.stdout == "" and re.search(f"gmon.0 .* offset {size}\\b", done.stderr)


@pytest.mark.parametrize("data, message", [
    (sample().gnu() + b"\x07", "offset 678: the record's tag"),
    (b"gmon\x02" + bytes(15), "offset 4: the version"),
    (b"gmon\xff\xff\x01" + bytes(40), "sprof"),
    (b"Dear reader, this is no profile at all.\n" * 3, "offset 0"),
    (elf(SYMBOLS), "offset 0"),
    (Gmon().gnu() + Gmon().pack("BPPII16x", 0, 0, 2**40, 2**32 - 1, 100), "histogram at offset 20"),
    (Gmon().gnu() + Gmon().pack("BI", 2, 2**32 - 1), "basic-block record at offset 20"),
    (Gmon([(0x1400, 0x1000, [1])]).gnu(), "offset 20"),
    (sample(4, ">").gnu(), "32-bit big-endian"),
], ids=["tag", "version", "sprof", "text", "program", "bins", "blocks", "range", "byte order"])
def test_gmon_foreign_or_damaged(tmp_path, data, message):
    done = gprof(tmp_path, *prepare(tmp_path, data), status=2)
    assert done.stdout == "" and message in done.stderr and "to fix" in done.stderr


def test_gprof_names_stay_text(tmp_path):
    symbols = SYMBOLS[:3] + [("\x1b[2Jleaf", 0x1300, GLOBAL_FUNCTION)]
    operands = prepare(tmp_path, sample().gnu(), program=elf(symbols))
    for options in [[], ["-T"], ["-C"], ["-r"]]:
        report = gprof(tmp_path, *options, *operands).stdout
        assert "\\x1b[2Jleaf" in report and "\x1b" not in report


def test_gprof_drops_every_named_arc(tmp_path):
    """gprof heeds only the first -k of a caller."""
    operands = prepare(tmp_path, sample().gnu())
    rows = flat_rows(gprof(tmp_path, "-k", "odd/leaf", "-k", "odd/even", *operands).stdout)
    assert (rows["leaf"][1], rows["even"][1]) == (10, 2)


def prepare_graph(folder, count, pairs, seed=0):
    """`count` functions with one sample each. `pairs` has the numbers of callers and callees."""
    rng = random.Random(seed)
    symbols = [(f"f{i}", 0x1000 + 16 * i, GLOBAL_FUNCTION) for i in range(count)]
    arcs = [(0x1008 + 16 * a, 0x1004 + 16 * b, rng.randint(1, 50)) for a, b in pairs]
    profile = Gmon([(0x1000, 0x1000 + 16 * count, [0, 1, 0, 0] * count)], arcs)
    return prepare(folder, profile.bsd44(), program=elf(symbols, code=bytes(16 * count)))


def test_gprof_takes_a_very_deep_chain(tmp_path):
    count = 100_001
    operands = prepare_graph(tmp_path, count, [(i, i + 1) for i in range(count - 1)])
    for command in "gprof", "bsd-gprof":
        report = arcprof(command, "-b", *operands, cwd=tmp_path).stdout
        assert re.search(r"^\[1\] +100\.0 +0\.01 +1000\.00 +f0 \[1\]$", report, re.M)
        assert f"\n[{count}] " in report


@pytest.mark.parametrize("count, most", [(8, 1), (12, 3), (30, 2), (30, 10), (600, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_bsd_gprof_cuts_cycles_and_loses_no_time(tmp_path, count, most, seed):
    rng = random.Random(seed)
    pairs = [(rng.randrange(i), i) for i in range(1, count)]
    pairs += [(rng.randrange(1, count), rng.randrange(1, count)) for _ in range(3 * count)]
    operands = prepare_graph(tmp_path, count, pairs, seed)
    report = arcprof("bsd-gprof", "-b", "-C", most, *operands, cwd=tmp_path).stdout
    assert re.search(r"^\tf\d+ to f\d+ with \d+ calls$", report, re.M)
    for entry in report.split("-" * 47):
        assert "as a whole" not in entry or len(re.findall(r" f\d+ <cycle", entry)) <= most
    assert re.search(rf"^\[1\] +100\.0 +0\.01 +{(count - 1) / 100:.2f} +f0 ", report, re.M)


def test_bsd_gprof_command_line(tmp_path):
    symbols = SYMBOLS[:3] + [("odd.part.0", 0x1300, LOCAL_FUNCTION)]
    prepare(tmp_path, program=elf(symbols))
    (tmp_path / "a.out.gmon").write_bytes(sample().bsd44())

    def bsd(*words, **options):
        return arcprof("bsd-gprof", "-b", *words, cwd=tmp_path, **options)

    plain = bsd().stdout
    assert "odd.part.0" in plain and "None" not in plain
    assert "odd.part.0" not in bsd("-u").stdout
    ignored = bsd("-Y", "-d", "3", "-bl")
    assert ignored.stdout == plain and ignored.stderr.count("ignored") == 2
    assert "BSD kernel" in bsd("-K", status=2).stderr
    assert "FROM TO" in bsd("-k", "main", status=2).stderr
    assert "1 or more" in bsd("-C", "0", status=2).stderr
    (tmp_path / "a.out.gmon").write_bytes(replace(sample(), rate=10000).bsd44())
    assert " 40.0      0.040    0.040       30     1333     1333  odd.part.0" in bsd().stdout


@pytest.mark.parametrize("words, message", [
    (["-O", "prof"], "not supported"),
    (["-O", "magic"], "magic number"),
    (["--demangle=latin"], "unknown"),
    (["-r", "-R", "map"], "exclude each other"),
    (["--no"], "unknown option"),
    (["-S", "a.out"], "no code symbols"),
    (["-R", "a.out"], "line 1"),
    (["--event", "Ir"], "no events"),
])
def test_gprof_refuses_bad_options(tmp_path, words, message):
    operands = prepare(tmp_path, sample().bsd44())
    assert message in gprof(tmp_path, *words, *operands, status=2).stderr


def test_gprof_version_is_what_scripts_look_for():
    assert arcprof("gprof", "-v").stdout.startswith("GNU gprof ")


def test_report_of_a_gmon_without_samples_shows_its_calls(tmp_path):
    idle = replace(sample(), histograms=[(0x1000, 0x1400, [0] * 256)])
    text = arcprof("report", "--exe", *prepare(tmp_path, idle.gnu()), cwd=tmp_path).stdout
    assert "Functions by calls" in text and " 30 " in text and "Hottest path" not in text
    assert "+/-" not in text


def listing(folder, symbols):
    """Writes the symbols as nm would. Returns the options for a flat profile by them."""
    (folder / "symbols").write_text("".join(f"{at:016x} T {name}\n" for name, at, *_ in symbols))
    return "-p", "-S", "symbols"


@pytest.mark.parametrize("bin_count, is_guess", [(256, False), (4, False), (2, True)])
def test_bins_that_span_functions_make_guesses(bin_count, is_guess, tmp_path):
    profile = replace(sample(), histograms=[(0x1000, 0x1400, [500] + [0] * (bin_count - 1))])
    files = prepare(tmp_path, profile.gnu())
    for words in files, [*listing(tmp_path, SYMBOLS), files[1]]:
        assert ("bins are 512 bytes wide" in gprof(tmp_path, *words).stderr) == is_guess
    report = report_json("--exe", *files, cwd=tmp_path)
    assert any("self times are guesses" in warning for warning in report["warnings"]) == is_guess
    assert ("~2.50 s" in arcprof("report", "--exe", *files, cwd=tmp_path).stdout) == is_guess


def moved(profile, by):
    [(low, high, bins)] = profile.histograms
    arcs = [(caller + by, callee + by, calls) for caller, callee, calls in profile.arcs]
    return replace(profile, histograms=[(low + by, high + by, bins)], arcs=arcs)


@pytest.mark.parametrize("end", [[], [("etext", 0x1400)], [("__etext", 0x13FD)]])
def test_listing_with_run_time_addresses(end, tmp_path):
    words = listing(tmp_path, SYMBOLS + end)
    prepare(tmp_path, moved(sample(), 0x7FF6A2B50000).bsd44(), moved(sample(), 0x7FF600123).bsd44())
    done = gprof(tmp_path, *words, "gmon.0")
    assert flat_rows(done.stdout) == ROWS and "0x7ff6a2b50000" in done.stderr
    done = gprof(tmp_path, *words, "gmon.1")
    assert not flat_rows(done.stdout) and "another range of addresses" in done.stderr


def test_listing_does_not_give_a_librarys_calls_to_its_last_symbol(tmp_path):
    prepare(tmp_path, replace(sample(), arcs=[*sample().arcs, (0x1010, 0x7F0000001108, 5)]).gnu())
    done = gprof(tmp_path, *listing(tmp_path, SYMBOLS), "gmon.0")
    assert flat_rows(done.stdout) == ROWS
    assert "shared libraries are missing" in done.stderr and "different" not in done.stderr
