"""The input under the text readers: line ends, compression, pipes and the limit on a line."""

import gzip
import random

import pytest
from commands import arcprof, report_json, run
from needs import require
from profile_files import FIXTURES, read, refusal, write
from readers.report import figures

pytestmark = pytest.mark.sanitized

FEATURES = (FIXTURES / "features.out").read_bytes()


def zstd(data):
    require("zstd")
    return run("zstd", "-q", input=data, text=False).stdout


FORMS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "trailing blanks": lambda data: data.replace(b"\n", b" \n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": lambda data: data.rstrip(),
    "gzip": gzip.compress,
    "gzip members": lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:]) + bytes(9),
    "zstd": zstd,
    "zstd frames": lambda data: zstd(data[:99]) + zstd(data[99:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_file(form, tmp_path):
    report = read(tmp_path, FORMS[form](FEATURES))
    assert figures(report) == figures(report_json(FIXTURES / "features.out"))
    assert report["warnings"] == []


def test_standard_input():
    done = arcprof("export", "--to", "callgrind", "-", input=gzip.compress(FEATURES), text=False)
    assert b"totals: 140 7 210\n" in done.stdout


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_compressed_file_cut_short(pack, tmp_path):
    lines = (b"%d 1000\n" % line for line in random.Random(1).choices(range(999), k=99999))
    packed = pack(b"events: T\nfn=f\n" + b"".join(lines))
    report = read(tmp_path, packed[: len(packed) * 9 // 10])
    assert 0 < report["totals"]["T"] < 99999000 and report["totals"]["T"] % 1000 == 0
    assert "cut short" in report["warnings"][0]


def test_line_limit(tmp_path):
    def with_line(length):
        return b"events: A\n#" + b"x" * (length - 1) + b"\nfn=f\n1 2\n"

    assert read(tmp_path, with_line(16 << 20))["totals"] == {"A": 2}
    assert "line 2: the line is longer than the limit of 16 MiB" in refusal(
        write(tmp_path, with_line((16 << 20) + 1))
    )
