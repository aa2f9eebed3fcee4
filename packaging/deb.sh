#!/bin/bash
# Usage: deb.sh BUILD
# Makes a Debian package of a finished build, in BUILD/package, and prints its path.
set -euo pipefail
# shellcheck source=packaging/common.sh
. "$(dirname "$0")/common.sh"
build=$(realpath "$1")

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "$0: packages are made on Debian; elsewhere, use 'make install PREFIX=DIR'" >&2
    exit 1
fi
version=$(version_of "$build")
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/arcprof

# libiberty is linked in, and the engine's decoding tables are made from Zydis.
add_static_licenses() {
    local package
    for package in libiberty-dev libzydis-dev; do
        add_license "$root/usr/share/doc/arcprof/licenses" /usr/share/doc/$package/copyright \
            "$(dpkg-query -W -f "$SOURCE_FIELDS" $package | sed -n 1p)"
    done
}

# The engine loads no library.
dependencies() (
    cd "$work"
    touch debian/control # it insists on one
    find debian/arcprof/usr/{bin,libexec} -type f ! -name arcprof-engine -print0 |
        xargs -0 dpkg-shlibdeps -O --warnings=0 | sed 's/^shlibs:Depends=//'
)

stage "$build" "$root/usr"
add_static_licenses
mv "$root/usr/share/doc/arcprof/"{LICENSE,copyright}
mv "$root/usr/share/zsh/"{site-functions,vendor-completions}
gzip -9n "$root"/usr/share/man/man1/*
mkdir "$root/DEBIAN"
depends=$(dependencies)
cat >"$root/DEBIAN/control" <<END
Package: arcprof
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The arcprof project}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: $depends, ncurses-base
Recommends: llvm-runtime
Suggests: libc6-dbg, libdebuginfod1, xdg-utils
Section: devel
Priority: optional
Description: call-graph profiler for unmodified programs
 arcprof counts what each function and line of a program costs, who calls whom
 and how often. It reads the profiles of gprof, Callgrind, Cachegrind and pprof,
 and has drop-in replacements for the commands of the first three.
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
mkdir -p "$build/package"
deb=$build/package/arcprof_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zxz --build "$root" "$deb" >/dev/null
echo "$deb"
