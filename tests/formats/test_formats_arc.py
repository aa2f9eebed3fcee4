"""The .arc file: what it keeps, and what is said of one that is damaged or too new."""

import struct
import zlib

import pytest
from commands import report_json
from profile_files import FIXTURES, export, read, refusal, write
from readers.report import costs, figures
from writers.pprof import inlined_pprof

pytestmark = pytest.mark.sanitized

VERSION_1 = (FIXTURES / "version-1.arc").read_bytes()


def sections(data):
    """Each with its tag and its two sizes, but without the checksum that follows it."""
    at = 12
    while at < len(data):
        end = at + 12 + struct.unpack_from("<I", data, at + 4)[0]
        yield data[at:end]
        at = end + 4


def assemble(parts):
    """A file of these sections. Each checksum covers the header and all sections so far."""
    data = VERSION_1[:12]
    checksum = zlib.crc32(data)
    for part in parts:
        checksum = zlib.crc32(part, checksum)
        data += part + struct.pack("<I", checksum)
    return data


def with_section(tag, payload):
    """VERSION_1 with one more section. A reader may pass over a tag in lower case."""
    *parts, done = sections(VERSION_1)
    return assemble([*parts, tag + struct.pack("<II", len(payload), len(payload)) + payload, done])


def test_version_1_is_still_read():
    report = report_json(FIXTURES / "version-1.arc")
    assert report["totals"] == {"Ir": 140, "Miss": 7, "Cost": 210}
    assert costs(report, "inclusive") == {"main": 131, "walk": 109, "(below main)": 10}
    assert report["facts"]["format"] == "arc" and report["facts"]["command"] == "./demo --fast"
    assert export("callgrind", "--instructions", FIXTURES / "version-1.arc") == export(
        "callgrind", "--instructions", FIXTURES / "features.out"
    )


def large_profile():
    lines = (f"fn=f{n // 50}\n{n * 7919 << 20} {n % 500} {n * n - 9000}\n" for n in range(60000))
    return ("positions: instr line\nevents: A\n" + "".join(lines)).encode()


def xdebug_profile():
    return (FIXTURES / "xdebug.out").read_bytes()


@pytest.mark.parametrize("make", [inlined_pprof, large_profile, xdebug_profile])
def test_nothing_is_lost(make, tmp_path):
    source = write(tmp_path, make(), "source")
    before, after = report_json(source), read(tmp_path, export("arc", source, text=False))
    del before["facts"]["format"], after["facts"]["format"]
    assert before == after


def test_damage_anywhere_is_noticed(tmp_path):
    for at in range(4, len(VERSION_1), 13):
        changed = VERSION_1[:at] + bytes([VERSION_1[at] ^ 4]) + VERSION_1[at + 1:]
        assert "damaged" in refusal(write(tmp_path, changed))
        assert "cut short" in refusal(write(tmp_path, VERSION_1[:at]))


def test_a_missing_section_is_noticed(tmp_path):
    lost = next(part for part in sections(VERSION_1) if part.startswith(b"ARCS"))
    at = VERSION_1.index(lost)
    assert "checksum" in refusal(write(tmp_path, VERSION_1[:at] + VERSION_1[at + len(lost) + 4:]))


def test_newer_files(tmp_path):
    assert "version 2" in refusal(write(tmp_path, VERSION_1[:8] + b"\2" + VERSION_1[9:]))
    assert "newer arcprof" in refusal(write(tmp_path, with_section(b"NEWS", b"x")))
    known = figures(report_json(FIXTURES / "version-1.arc"))
    assert figures(read(tmp_path, with_section(b"news", b"x"))) == known


def test_a_row_of_a_later_release(tmp_path):
    """It has nine fields, of which the third is function 1 and the ninth is new."""
    row = bytes([9, 3, 0b100, 2, 0b1, 2, 20, 0, 20])
    assert costs(read(tmp_path, with_section(b"SELF", row)))["main"] == 41


def test_an_id_that_is_not_there(tmp_path):
    row = bytes([8, 3, 0b100, 120, 2, 0, 0])
    assert "not there" in refusal(write(tmp_path, with_section(b"SELF", row)))
