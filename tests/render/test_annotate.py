"""arcprof annotate, on a profile made up for the tests."""

import json
import os
import shutil

import pytest
from commands import arcprof
from golden import assert_golden
from paths import TESTS

pytestmark = pytest.mark.sanitized

FIXTURES = TESTS / "fixtures" / "report"


@pytest.fixture
def annotate(tmp_path):
    (tmp_path / "src").mkdir()
    shutil.copy(FIXTURES / "shop.c", tmp_path / "src")
    shutil.copy(FIXTURES / "shop.out", tmp_path)

    def annotate(*options, status=0):
        done = arcprof("annotate", "shop.out", "--width=100", *options, cwd=tmp_path, status=status)
        return done.stderr if status else done.stdout

    return annotate


def test_layout(annotate):
    assert_golden("report/annotate.txt", annotate("--source-path=src", "--context=0"))


def test_the_costliest_region_comes_first(annotate):
    text = annotate("-I", "src", "--context=0")
    assert text.index("sum += i;") < text.index("total(3)") < text.index("depth ?")
    whole = annotate("-I", "src", "--whole-files")
    assert whole.index("The source of") < whole.index("depth ?") < whole.index("total(3)")


def test_one_function(annotate):
    text = annotate("--prefix-map=/opt/shop=src", "--function=main", "--context=0")
    assert "2 calls to puts" in text and "sum += i;" not in text


def test_lines_and_calls_as_json(annotate):
    report = json.loads(annotate("-I", "src", "--format=json"))
    lines = {line["line"]: line for line in report["lines"] if line["file"].endswith("shop.c")}
    assert (lines[13]["self"], lines[13]["inclusive"]) == ({"Ir": 40}, {"Ir": 7040})
    assert lines[8]["source"].strip() == "sum += i;"
    calls = {(call["line"], call["function"]): call["calls"] for call in report["calls"]}
    assert calls[13, "total"] == 3 and calls[19, "puts"] == 2


def test_a_missing_source_keeps_its_figures_and_names_the_remedy(annotate):
    text = annotate()
    assert "--source-path" in text and "5,550" in text


def test_a_prefix_map_matches_whole_folders(annotate):
    assert "not found" in annotate("--prefix-map=/opt/sho=src")


def test_a_source_that_changed_gets_a_warning(annotate, tmp_path):
    source = tmp_path / "src" / "shop.c"
    assert "Warning" not in annotate("-I", "src")
    source.write_text("int x;\n")
    os.utime(source, (0, 0))
    assert "past the end" in annotate("-I", "src")
    os.utime(source, (2**32, 2**32))
    assert "newer than the profile" in annotate("-I", "src")


def test_odd_sources_read_like_clean_ones(annotate, tmp_path):
    source = tmp_path / "src" / "shop.c"
    clean = annotate("-I", "src", "--whole-files")
    text = source.read_text().replace("    ", "\t").replace("\n", "\r\n")
    source.write_bytes(b"\xef\xbb\xbf" + text.encode())
    os.utime(source, (0, 0))
    assert annotate("-I", "src", "--whole-files") == clean


def test_a_pipe_is_no_source(annotate, tmp_path):
    os.mkfifo(tmp_path / "shop.c")
    assert "not found" in annotate("-I", ".")


def test_machine_code_needs_addresses(annotate):
    assert "--dump-instr=yes" in annotate("--asm", status=2)


def test_a_call_without_an_address_is_no_instruction(tmp_path):
    """As in a sampled profile, whose calls are known by their lines alone."""
    (tmp_path / "p.out").write_text(
        "positions: instr line\nevents: Ir\nfn=f\n0x1000 1 30\ncfn=g\ncalls=1 0x2000 5\n0 2 70\n"
        "fn=g\n0x2000 5 70\n"
    )
    listed = arcprof("annotate", "--asm", "-f", "f", "--format=json", tmp_path / "p.out").stdout
    assert [row["address"] for row in json.loads(listed)["instructions"]] == ["1000"]
