"""The `strict` machine notices what it is there for, so its silence about the hazards counts."""

import pytest
from commands import run
from compiling import build
from machine import take_hardware_faults
from paths import TESTS

pytestmark = pytest.mark.machine("strict")


@pytest.mark.parametrize("mistake, words", [
    ("none", []), ("no-dc", ["stale"]), ("no-ic", ["stale"]), ("access-in-pair", ["exclusive"]),
])
def test_mistake_is_noticed(mistake, words, tmp_path_factory):
    run(build(tmp_path_factory, TESTS / "programs/arm64/careless.c", "-O1"), mistake)
    noticed = take_hardware_faults().split()
    assert [word for word in ("stale", "exclusive") if word in noticed] == words
