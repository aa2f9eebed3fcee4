#!/bin/sh
# Usage: install-packages.sh [--check] GROUP...
# Installs what packages.txt lists for these groups and this machine lacks, with apt-get as root or
# through sudo. With --check, with ARCPROF_NO_INSTALL=1 or on other systems it only names them.
# Fails if something that the build needs is still missing.
set -eu
list=$(dirname "$0")/packages.txt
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
    '<'*) echo "#include $1" | "${CC:-cc}" -E - >/dev/null 2>&1 ;;
    python:*) "${PYTHON:-/usr/bin/python3}" -c "import ${1#python:}" 2>/dev/null ;;
    *) has "$1" ;;
    esac
}

# Prints "PACKAGE SIGN" for each missing package of the groups given.
missing() {
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}:\n' 2>/dev/null || true)
    while read -r group package sign; do
        case " $* " in *" $group "*) ;; *) continue ;; esac
        case $installed in *"installed $package:"*) continue ;; esac
        shows_sign "$sign" || echo "$package $sign"
    done <"$list" | sort -u
}

missing_names() {
    missing "$@" | cut -d ' ' -f 1 | xargs
}

apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# One package that this release lacks must not keep out the others.
install_available() {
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

wanted=$(missing_names "$@")
[ -n "$wanted" ] || exit 0
if $may_install && has apt-get && { [ "$(id -u)" -eq 0 ] || has sudo; }; then
    echo "Installing $wanted" >&2
    # shellcheck disable=SC2086 # a list of words
    install_available $wanted
    wanted=$(missing_names "$@")
    [ -n "$wanted" ] || exit 0
fi

{
    echo "These are missing (Debian's name for the package, then what was looked for):"
    missing "$@" | sed 's/^/    /'
    if has apt-get; then
        echo "To install them, as root: apt-get install $wanted"
    fi
} >&2
case " $* " in *" build "*) [ -z "$(missing build)" ] || exit 1 ;; esac
echo "Going on without them." >&2
