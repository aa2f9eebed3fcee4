#!/bin/sh
# Usage: build-zydis.sh [SOURCE]
# Builds Zydis 4 into build-tools/zydis, where CMake looks first, for a system that has no package
# of it. SOURCE is a folder with its source and that of its submodule; without one, git fetches it.
set -eu
repository=https://github.com/zyantific/zydis.git
commit=1ba75aeefae37094c7be8eba07ff81d4fe0f1f20 # v4.0.0
target=$(cd "$(dirname "$0")/.." && pwd)/build-tools/zydis
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fetch() {
    echo "Fetching Zydis 4 from $repository" >&2
    git init -q "$1" && git -C "$1" remote add origin $repository &&
        timeout 60 git -C "$1" fetch -q --depth 1 origin $commit &&
        git -C "$1" checkout -q $commit && timeout 60 git -C "$1" submodule -q update --init
}

source=$(realpath -m "${1:-$work/source}")
if [ $# -eq 0 ] && ! fetch "$source"; then
    cat >&2 <<END
Zydis could not be fetched. On a machine with git and a network, run
    git clone --recursive --branch v4.0.0 $repository
then bring that folder here, run 'scripts/build-zydis.sh FOLDER', and try again.
END
    exit 1
fi
for header in include/Zydis/Disassembler.h dependencies/zycore/include/Zycore/Types.h; do
    [ -e "$source/$header" ] || {
        echo "$source has no $header; it must be Zydis 4, cloned with --recursive" >&2
        exit 1
    }
done

# Its own build wants a C++ compiler too, and the library is just these files.
mkdir -p "$work/zydis/lib" "$work/zydis/include"
cd "$work"
cp -RL "$source/include/Zydis" "$source/dependencies/zycore/include/Zycore" zydis/include
"${CC:-cc}" -O2 -fPIC -DNDEBUG -Izydis/include -I"$source/src" -c "$source"/src/*.c
ar rcs zydis/lib/libZydis.a ./*.o
rm -rf "$target"
mkdir -p "${target%/*}"
mv zydis "$target"
