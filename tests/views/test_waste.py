"""The share of each fetched cache line that a source line wastes, wherever it is shown."""

import re

import pytest
from commands import arcprof, report_json
from needs import needs_engine
from readers.page_data import needs_viewer, view

pytestmark = needs_engine

ONE_WORD = "wastes 88% of each cache line that it fetches: 1.75 MiB of 2.00 MiB"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, line_use):
    folder = tmp_path_factory.mktemp("waste")
    arcprof("run", "-q", "--cacheuse", "--D1=1024,2,64", line_use, cwd=folder)
    return folder


def remark_after(text, comment):
    lines = text.splitlines()
    return next(after for line, after in zip(lines, lines[1:]) if f"/* {comment} */" in line)


def test_annotate_marks_the_lines(folder):
    text = arcprof("annotate", cwd=folder, env={"COLUMNS": "200"}).stdout
    assert ONE_WORD in remark_after(text, "one word")
    assert "wastes 0% of" in remark_after(text, "every word")
    assert "of each fetched cache line is wasted" in text


def test_functions_have_a_rate(folder):
    rates = {f["name"]: f["miss_percent"]["wasted"] for f in report_json(cwd=folder)["functions"]}
    assert rates["one_word"] == pytest.approx(87.5, abs=0.1)
    assert rates["strings"] == pytest.approx(25, abs=0.1)


@needs_viewer
def test_the_page_marks_the_lines(folder):
    page = view(cwd=folder)
    assert any(ONE_WORD in page[chunk]["wasteTexts"] for chunk in page if "slice" in chunk)


def test_a_callgrind_file_gives_an_estimate(line_use, tmp_path):
    options = "--tool=callgrind", "--cacheuse=yes", "--D1=1024,2,64"
    arcprof("valgrind", *options, f"--callgrind-out-file={tmp_path}/out.%n", line_use)
    text = arcprof("annotate", tmp_path / "out.1", env={"COLUMNS": "200"}).stdout
    assert re.search("wastes ~8[78]% of", remark_after(text, "one word"))
