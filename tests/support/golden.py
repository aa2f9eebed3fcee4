"""Compares output with the copy that is kept in tests/golden."""

import os

from paths import TESTS


def assert_golden(name, text):
    """Compare with tests/golden/NAME, which `make golden` rewrites."""
    path = TESTS / "golden" / name
    if os.environ.get("ARCPROF_UPDATE_GOLDEN"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
