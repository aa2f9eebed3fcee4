"""arcprof built for AArch64 and for this machine give the same results."""

import pytest
from support import BUILD, READER_BUILD, TESTS, run

pytestmark = pytest.mark.cpu("aarch64")


@pytest.mark.parametrize("name", ["version-1.arc", "features.out", "shop.perf"])
def test_report_is_the_same(name):
    command = ["report", "--format", "json", TESTS / "fixtures/formats" / name]
    there, here = (run(build / "arcprof", *command).stdout for build in (BUILD, READER_BUILD))
    assert there == here and '"functions"' in here
