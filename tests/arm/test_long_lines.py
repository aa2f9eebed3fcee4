"""The A64FX has cache lines of 256 bytes."""

import pytest
from commands import arcprof, unwrapped

pytestmark = pytest.mark.machine("a64fx")


def test_sharing_says_once_that_it_judges_shorter_lines(modes):
    said = unwrapped(arcprof("run", "--sharing", modes, "threads", 2).stderr)
    assert said.count("lines have 256 bytes") == 1
