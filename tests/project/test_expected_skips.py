"""CI must not pass by leaving tests out."""

import os
import sys

import pytest
from commands import run
from paths import TESTS


@pytest.mark.parametrize("module, status", [
    ("def test(): pytest.skip('needs a CPU with avx512f')", 0),
    ("def test(): pytest.skip('needs gcc')", 1),
    ("@pytest.mark.skipif(True, reason='needs gcc')\ndef test(): pass", 1),
    ("@pytest.mark.xfail\ndef test(): assert False", 1),
    ("pytest.importorskip('no_such_module')", 2),
], ids=["listed", "unlisted", "marked", "xfail", "whole module"])
def test_only_a_listed_skip_passes(module, status, tmp_path):
    (tmp_path / "test_it.py").write_text(f"import pytest\n{module}\n")
    environment = os.environ | {"ARCPROF_STRICT_SKIPS": "1", "PYTHONPATH": str(TESTS / "support")}
    environment |= {"PYTEST_ADDOPTS": "-p expected_skips", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = run(sys.executable, "-m", "pytest", cwd=tmp_path, env=environment, status=status)
    assert ("not for a reason in expected_skips.py" in done.stdout) == (status != 0)
