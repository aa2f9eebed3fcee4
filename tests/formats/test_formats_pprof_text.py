"""The text profiles of gperftools, jemalloc and Go."""

import math
import struct

import pytest
from commands import arcprof, report_json, run
from needs import require
from profile_files import FIXTURES, export, parse_folded, read, refusal, write
from readers.report import costs

pytestmark = pytest.mark.sanitized


def test_gperftools_heap():
    report = report_json(FIXTURES / "shop.heap")
    assert list(report["totals"].items()) == [
        ("inuse_space", 5242880),
        ("inuse_objects", 5),
        ("alloc_space", 5243180),
        ("alloc_objects", 8),
    ]
    assert costs(report) == {"shop+0x1146": 4194304, "shop+0x1186": 1048576}


def test_jemalloc_is_scaled_up_and_charged_to_the_caller():
    expected = round(524288 / (1 - math.exp(-1)))
    assert costs(report_json(FIXTURES / "jemalloc.heap")) == {"shop+0x1146": expected}


def test_contention_is_time_and_go_names_its_frames():
    path = FIXTURES / "go-mutex.txt"
    assert report_json(path)["totals"] == {"delay": 5000, "contentions": 8}
    assert parse_folded(export("folded", path)) == {"main.work;sync.(*Mutex).Unlock": 5000}


def test_damage_is_told(tmp_path):
    text = (FIXTURES / "shop.heap").read_text()
    report = read(tmp_path, text[: text.index("1187")])
    assert report["totals"]["inuse_space"] == 4194304 and "cut short" in report["warnings"][0]
    assert "Line 3 of" in read(tmp_path, text.replace("1048576", "?"))["warnings"][0]


@pytest.mark.parametrize(
    "content",
    [struct.pack("<5Q", 0, 3, 1, 10000, 0), b"--- heapz 1 ---\n", b"--- threadz 1 ---\n"],
)
def test_forms_that_only_pprof_reads_are_named(content, tmp_path):
    assert "pprof -proto" in refusal(write(tmp_path, content))


def test_go_text_agrees_with_its_protobuf(tmp_path):
    require("go")
    write(tmp_path, GO_PROGRAM, "m.go")
    run("go", "run", "m.go", cwd=tmp_path)
    for name, function in ("heap", "main.retain"), ("goroutine", "main.main"):
        text, binary = (report_json(tmp_path / f"{name}.{debug}") for debug in "10")
        assert text["events"][0] == binary["events"][0]
        expected = costs(binary, "inclusive")[function]
        assert costs(text, "inclusive")[function] == pytest.approx(expected, rel=1e-6)


GO_PROGRAM = """package main
import ("fmt"; "os"; "runtime"; "runtime/pprof")
var kept [][]byte
//go:noinline
func retain() { for i := 0; i < 200; i++ { kept = append(kept, make([]byte, 100000)) } }
func main() {
    retain(); runtime.GC(); runtime.GC()
    for _, name := range []string{"heap", "goroutine"} {
        for debug := 0; debug < 2; debug++ {
            file, _ := os.Create(fmt.Sprint(name, ".", debug))
            pprof.Lookup(name).WriteTo(file, debug)
        }
    }
}
"""


def test_the_first_total_is_also_given_to_the_byte(tmp_path):
    (tmp_path / "a.heap").write_text(
        "heap profile: 1: 5242881 [1: 5242881] @ heapprofile\n1: 5242881 [1: 5242881] @ 0x401147\n"
    )
    report = arcprof("report", tmp_path / "a.heap").stdout
    assert "5.00 MiB inuse_space (5,242,881 bytes)," in report
