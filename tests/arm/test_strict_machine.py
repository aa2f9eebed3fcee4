"""The `strict` machine notices what it is there for, so its silence about the hazards counts."""

import pytest
from machine import take_hardware_faults
from record_support import build
from support import TESTS, run

pytestmark = pytest.mark.machine("strict")


@pytest.mark.parametrize("mistake, words", [
    ("none", []), ("no-dc", ["stale"]), ("no-ic", ["stale"]), ("access-in-pair", ["exclusive"]),
])
def test_mistake_is_noticed(mistake, words, tmp_path_factory):
    run(build(tmp_path_factory, TESTS / "programs/arm64/careless.c", "-O1"), mistake)
    noticed = take_hardware_faults().split()
    assert [word for word in ("stale", "exclusive") if word in noticed] == words
