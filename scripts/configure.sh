#!/bin/sh
# Usage: configure.sh BUILD [CMAKE_FLAG...]
# Runs CMake if BUILD is not configured yet, or if there are flags that it has not seen.
set -eu
build=$1
shift

# An empty page stands for a browser view that could not be built; it may be possible now.
if [ ! -s "$build/web/page.html" ] && command -v npm >/dev/null; then
    rm -f "$build/web/page.html"
fi

if [ -e "$build/flags" ]; then
    if [ $# -eq 0 ] || [ "$*" = "$(cat "$build/flags")" ]; then exit 0; fi
fi
generator=
if [ ! -e "$build/CMakeCache.txt" ] && command -v ninja >/dev/null; then
    generator=-GNinja
fi
if ! cmake -S . -B "$build" $generator "$@"; then
    scripts/install-packages.sh --check build
    exit 1
fi
echo "$*" >"$build/flags"
