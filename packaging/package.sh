#!/bin/bash
# Usage: package.sh BUILD
# Makes a Debian package and a relocatable tarball of a finished build, in BUILD/package.
set -euo pipefail
umask 022
build=$(realpath "$1")
out=$build/package

fail() {
    echo "package.sh: $1" >&2
    exit 1
}

command -v dpkg-shlibdeps >/dev/null ||
    fail "packages are made on Debian or Ubuntu; elsewhere, use 'make install PREFIX=DIR'"
[ -s "$build/web/page.html" ] ||
    fail "this build lacks the browser view; install nodejs and npm, then run it again"

version=$("$build/arcprof" --version | cut -d ' ' -f 2)
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

stage() {
    cmake --install "$build" --strip --prefix "$1" >/dev/null
}

# The programs under a prefix that load libraries, one a line. The engine loads none.
programs() {
    find "$1/bin" "$1/libexec" -type f ! -name arcprof-engine
}

# The libraries that they load, but for the C library's own, which every system has.
shared_libraries() {
    programs "$1" | xargs -d '\n' ldd | sed -n 's/^\t[^ ]* => \(.*\) (0x.*/\1/p' |
        grep -Ev '/(libc|libm|libdl|libpthread|librt|ld-linux[^/]*)\.so' | sort -u
}

# Usage: add_license PREFIX FILE   for a file of an installed package
add_license() {
    local folder=$1/share/doc/arcprof/licenses package
    package=$(dpkg-query -S "*/$(basename "$(realpath "$2")")" | sed -n '1s/[:,].*//p') ||
        fail "no Debian package owns $2, so its licence cannot be found"
    {
        # shellcheck disable=SC2016 # these are dpkg-query's fields
        dpkg-query -W -f 'Its source: apt-get source ${source:Package}=${source:Version}\n' \
            "$package" | sed -n 1p
        echo
        cat "/usr/share/doc/$package/copyright"
    } >"$folder/$package.txt"
    for common in /usr/share/common-licenses/*; do
        if grep -qF "$common" "$folder/$package.txt"; then cp -L "$common" "$folder"; fi
    done
}

# libiberty is linked in, and the engine's decoding tables are made from Zydis.
add_static_licenses() {
    local library
    for library in iberty Zydis; do
        add_license "$1" "$(sed -n "s/^LIB_$library:FILEPATH=//p" "$build/CMakeCache.txt")"
    done
}

make_tarball() {
    local name root library
    name=arcprof-$version-linux-$(uname -m)
    root=$out/stage/$name
    stage "$root"
    add_static_licenses "$root"
    mkdir -p "$root/lib/arcprof"
    shared_libraries "$root" >"$out/stage/libraries"
    while read -r library; do
        install -m 644 "$library" "$root/lib/arcprof"
        add_license "$root" "$library"
    done <"$out/stage/libraries"
    tar -C "$out/stage" --sort=name --owner=0 --group=0 --numeric-owner \
        --mtime="@$SOURCE_DATE_EPOCH" -czf "$out/$name.tar.gz" "$name"
    echo "$out/$name.tar.gz"
}

dependencies() (
    cd "$out/stage"
    touch debian/control # it insists on one
    programs debian/arcprof/usr | xargs -d '\n' dpkg-shlibdeps -O --warnings=0 |
        sed 's/^shlibs:Depends=//'
)

make_deb() {
    local root=$out/stage/debian/arcprof architecture depends
    architecture=$(dpkg --print-architecture)
    stage "$root/usr"
    add_static_licenses "$root/usr"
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
Suggests: libc6-dbg, libdebuginfod1, xdg-utils
Section: devel
Priority: optional
Description: call-graph profiler for unmodified programs
 arcprof counts what each function and line of a program costs, who calls whom
 and how often. It reads the profiles of gprof, Callgrind, Cachegrind and pprof,
 and has drop-in replacements for the commands of the first three.
END
    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --root-owner-group -Zxz --build "$root" "$out/arcprof_${version}_$architecture.deb" \
        >/dev/null
    echo "$out/arcprof_${version}_$architecture.deb"
}

rm -rf "$out"
make_tarball
make_deb
rm -rf "$out/stage"
