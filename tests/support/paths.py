"""Where the project and the build under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("ARCPROF_BUILD", ROOT / "build")).resolve()
ARCPROF = BUILD / "arcprof"
# Under emulation, the build for this machine reads the profiles, and does so much faster.
READER_BUILD = Path(os.environ.get("ARCPROF_READER_BUILD", BUILD)).resolve()
LINKS = BUILD / "libexec/arcprof/bin"  # the drop-ins, under the names of the tools they replace
