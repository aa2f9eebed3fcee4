#!/bin/bash
# Usage: build.sh BUILD [TARGET...]
# Cross-builds arcprof for AArch64 into the folder BUILD. CMAKE_FLAGS reaches CMake.
set -euo pipefail
# shellcheck source=scripts/arm/bed.sh
. "$(dirname "$0")/bed.sh"
need_tools

flags=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$SYSROOT"
    -DCMAKE_C_COMPILER="$WRAPPERS/gcc" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE}"=ONLY"
    -DCMAKE_C_COMPILER_AR="$WRAPPERS/gcc-ar" -DCMAKE_C_COMPILER_RANLIB="$WRAPPERS/gcc-ranlib"
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_CROSSCOMPILING_EMULATOR="$WRAPPERS/qemu-aarch64")
! command -v ccache >/dev/null || flags+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache)
build=$(realpath -m "$1")
cd "$PROJECT"
# shellcheck disable=SC2086 # a list of words
scripts/configure.sh "$build" "${flags[@]}" ${CMAKE_FLAGS:-}
[ $# -gt 1 ] || set -- "$1" all
cmake --build "$build" -j "${JOBS:-$(nproc)}" --target "${@:2}"
