#!/bin/bash
# Usage: tarball.sh BUILD CPU
# Builds arcprof for x86_64 or aarch64 and glibc 2.28, in BUILD/tarball-CPU. Leaves a tarball in
# BUILD/package, and prints its path.
set -euo pipefail
# shellcheck source=scripts/arm/bed.sh
. "$(dirname "$0")/../scripts/arm/bed.sh"
# shellcheck source=packaging/common.sh
. "$PROJECT/packaging/common.sh"
cpu=$2
out=$(realpath -m "$1/package")
build=$(realpath -m "$1/tarball-$cpu")
cd "$PROJECT"
tools=$(packaging/toolchain.sh "$cpu")

compile() {
    local triple=$cpu-conda-linux-gnu
    local flags=(-DCMAKE_C_COMPILER="$tools/bin/$triple-gcc" -DCMAKE_SYSROOT="$tools/$triple/sysroot"
        -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE}"=ONLY")
    if [ "$cpu" != "$(uname -m)" ]; then
        need_tools
        flags+=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$cpu"
            -DCMAKE_CROSSCOMPILING_EMULATOR="$WRAPPERS/qemu-$cpu;-L;$tools/$triple/sysroot")
    fi
    # shellcheck disable=SC2086 # a list of words
    scripts/configure.sh "$build" "${flags[@]}" ${CMAKE_FLAGS:-}
    cmake --build "$build" -j "${JOBS:-$(nproc)}"
}

compile >&2
name=arcprof-$(version_of "$build")-linux-$cpu
root=$build/stage/$name
rm -rf "$build/stage"
stage "$build" "$root"
install -D -m 644 -t "$root/lib/arcprof" "$tools"/bundled/*
install -m 644 -t "$root/share/doc/arcprof/licenses" "$tools"/licenses/*
packaging/check-portable.sh "$root"

mkdir -p "$out"
tar -C "$build/stage" --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" -czf "$out/$name.tar.gz" "$name"
rm -r "$build/stage"
echo "$out/$name.tar.gz"
