"""Runs each test in tests/unit in a process of its own."""

import pytest
from commands import run
from paths import BUILD

pytestmark = pytest.mark.sanitized


@pytest.mark.parametrize("name", sorted(run(BUILD / "unit-tests").stdout.split()))
def test_unit(name, tmp_path):
    run(BUILD / "unit-tests", name, cwd=tmp_path)
