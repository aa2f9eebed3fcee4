#!/bin/sh
# Usage: demo.sh BUILD
# Profiles the bundled example, showing each command as a user would type it.
set -eu
build=$1

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show "${CC:-cc}" -O2 -g examples/wordcount.c -o "$build/wordcount"
show "$build/arcprof" run --quiet "$build/wordcount"
show "$build/arcprof" report --top 4
cat <<END

The profile is in profile.arc. Try next:
    $build/arcprof annotate    # the cost of each line
    $build/arcprof view        # all of it in a browser
END
