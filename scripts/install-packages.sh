#!/bin/sh
# Usage: install-packages.sh [--check] GROUP...
# Installs what packages.txt lists for these groups and this machine lacks, with apt-get or dnf, as
# root or through sudo. With --check, with ARCPROF_NO_INSTALL=1 or on other systems it only names
# them. Fails if something that the build needs is still missing.
set -eu
here=$(dirname "$0")
may_install=true
[ -z "${ARCPROF_NO_INSTALL:-}" ] || may_install=false
if [ "${1:-}" = --check ]; then
    may_install=false
    shift
fi

has() {
    command -v "$1" >/dev/null
}

shows_sign() {
    case $1 in
    '') ! has dpkg-query ;; # there is no way to tell
    *,*) shows_sign "${1%%,*}" || shows_sign "${1#*,}" ;;
    '<'*) echo "#include $1" | "${CC:-cc}" -I"$here/../build-tools/zydis/include" -E - >/dev/null 2>&1 ;;
    library:*) /sbin/ldconfig -p 2>/dev/null | grep -q "${1#library:}" ;;
    python:*) "${PYTHON:-/usr/bin/python3}" -c "import ${1#python:}" 2>/dev/null ;;
    *) has "$1" ;;
    esac
}

# Prints "PACKAGE SIGN DNF-PACKAGE" for each missing package of the groups given.
missing() {
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}:\n' 2>/dev/null || true)
    while read -r group package sign dnf_package; do
        case " $* " in *" $group "*) ;; *) continue ;; esac
        # For the build, an installed package may still be too old to show its sign.
        case $group:$installed in build:*) ;; *"installed $package:"*) continue ;; esac
        shows_sign "$sign" || echo "$package $sign $dnf_package"
    done <"$here/packages.txt" | sort -u
}

apt_names() {
    missing "$@" | cut -d ' ' -f 1 | xargs
}

dnf_names() {
    missing "$@" | cut -d ' ' -f 3 | xargs
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
}

# One package that this release lacks must not keep out the others.
install_with_apt() {
    apt_get update || return 0
    available=
    for package in "$@"; do
        if apt-cache show "$package" 2>/dev/null | grep -q '^Package:'; then
            available="$available $package"
        fi
    done
    # shellcheck disable=SC2086 # a list of words
    [ -z "$available" ] || apt_get install -y --no-install-recommends $available || true
}

install_with_dnf() {
    as_root dnf install -y --setopt=strict=0 --setopt=install_weak_deps=0 "$@" || true
}

[ -n "$(missing "$@")" ] || exit 0
if has apt-get; then manager=apt; elif has dnf; then manager=dnf; else manager=; fi
if $may_install && [ -n "$manager" ] && { [ "$(id -u)" -eq 0 ] || has sudo; }; then
    wanted=$("${manager}_names" "$@")
    if [ -n "$wanted" ]; then
        echo "Installing $wanted" >&2
        # shellcheck disable=SC2086 # a list of words
        "install_with_$manager" $wanted
    fi
fi

lacking=
case " $* " in *" build "*) lacking=$(apt_names build) ;; esac
if $may_install && [ "$lacking" = libzydis-dev ] && "$here/build-zydis.sh"; then
    lacking=
fi
[ -n "$(missing "$@")" ] || exit 0

{
    echo "These are missing (Debian's name for the package, then what was looked for):"
    missing "$@" | cut -d ' ' -f 1,2 | sed 's/^/    /'
    echo "On Debian or Ubuntu, as root: apt-get install $(apt_names "$@")"
    [ -z "$(dnf_names "$@")" ] || echo "On RHEL or Fedora, as root: dnf install $(dnf_names "$@")"
    case $lacking in *libzydis-dev*)
        echo "Ubuntu 22.04 and RHEL have no Zydis 4; there, scripts/build-zydis.sh builds it."
        ;;
    esac
    [ -z "$lacking" ] || echo "The tarball needs none of these, and no root: see docs/install.md."
} >&2
[ -z "$lacking" ] || exit 1
echo "Going on without them." >&2
