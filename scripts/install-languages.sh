#!/bin/sh
# Usage: install-languages.sh FOLDER
# The tests also profile a Python that writes perf maps and a recent Go, which Debian may lack. This
# installs conda-forge's in FOLDER, with whichever of its clients is here. Without one, the tests
# take the system's Python if it is recent enough, and otherwise say that they are skipped.
set -eu
folder=$1
[ ! -x "$folder/bin/python3.12" ] || [ ! -x "$folder/bin/go" ] || exit 0
for client in micromamba mamba conda; do
    if [ -z "${ARCPROF_NO_INSTALL:-}" ] && command -v $client >/dev/null; then
        echo "Installing Python 3.12 and Go in $folder" >&2
        $client create -q -y -p "$folder" --override-channels -c conda-forge python=3.12 go-nocgo >&2 &&
            exit 0
    fi
done
echo "Going on without Python 3.12 and a recent Go, which micromamba would install." >&2
