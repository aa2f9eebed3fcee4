#!/bin/bash
# Usage: check-portable.sh PREFIX
# Fails, and says why, if a program or library there needs more of a system than glibc 2.28.
set -euo pipefail
export LC_ALL=C
prefix=$1

is_available() {
    case $1 in
    libc.so.6 | libm.so.6 | libdl.so.2 | libpthread.so.0 | librt.so.1 | ld-linux*) ;;
    GLIBC_2.*) [ "$(echo "$1" | cut -d . -f 2)" -le 28 ] ;;
    \$ORIGIN/../lib/arcprof) ;;
    *) [ -e "$prefix/lib/arcprof/$1" ] ;;
    esac
}

# Prints the libraries, library folders and symbol versions that an ELF file names.
needs() {
    readelf --wide --dynamic --version-info "$1" |
        sed -nE 's/.*\((NEEDED|RPATH|RUNPATH)\).*\[(.*)\]$/\2/p; s/.*  Name: ([^ ]+)  Flags.*/\1/p'
}

status=0
while IFS= read -r -d '' file; do
    cmp -s -n 4 "$file" <(printf '\177ELF') || continue
    needed=$(needs "$file")
    for need in $needed; do
        if ! is_available "$need"; then
            echo "$0: $file needs $need, which a system with glibc 2.28 may lack" >&2
            status=1
        fi
    done
done < <(find "$prefix" -type f -print0)
exit $status
