#!/bin/bash
# Usage: test.sh BUILD [MACHINE...]
# Cross-builds into BUILD-arm, and runs tests on each emulated machine. BUILD is for this machine,
# and reads the profiles. T chooses tests by name.
set -euo pipefail
cd "$(dirname "$0")/../.."
export ARCPROF_READER_BUILD=$1 ARCPROF_BUILD=$1-arm
shift
scripts/arm/build.sh "$ARCPROF_BUILD"

[ $# -gt 0 ] || set -- max
for machine in "$@"; do
    scripts/arm/machine.sh "$machine" "${PYTHON:-/usr/bin/python3}" -m pytest -q -k "${T:-}" tests/arm
done
