"""Reads the data in a page of arcprof view, as web/src/data does."""

import base64
import gzip
import json
import re

import pytest
from commands import arcprof
from paths import BUILD

needs_viewer = pytest.mark.skipif(
    not (BUILD / "web/page.html").stat().st_size, reason="needs Node.js when arcprof is built"
)

SMALLER = 2
SELF_IS_ESTIMATE, TOTAL_IS_ESTIMATE = 1, 2


def chunks(page):
    found = re.findall(r'id="chunk-([\w-]+)">([^<]*)<', page)
    return {name: json.loads(gzip.decompress(base64.b64decode(text))) for name, text in found}


def view(*arguments, **options):
    return chunks(arcprof("view", "-o", "-", *arguments, **options).stdout)


def rows(table):
    columns = (cells + [0] * (table["count"] - len(cells)) for cells in table["columns"].values())
    return [dict(zip(table["columns"], row)) for row in zip(*columns)]


def frames(table):
    """The rows of a tree, each with the list of its `children`."""
    found, first = rows(table), 1
    for frame in found:
        count = frame["children"]
        frame["children"] = found[first:first + count]
        first += count
    return found


def listings(view_rows):
    """The listings, each with its `lines`, and each line with its `calls`."""
    found, lines, calls = (rows(view_rows[name]) for name in ("listings", "lines", "calls"))
    for line in lines:
        line["calls"] = calls[line["firstCall"]:line["firstCall"] + line["callCount"]]
    first = 0
    for listing in found:
        listing["lines"] = lines[first:first + listing["lineCount"]]
        first += listing["lineCount"]
    return found
