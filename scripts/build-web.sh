#!/bin/sh
# Usage: build-web.sh FOLDER
# Builds web/ into FOLDER/page.html. Without Node.js or its libraries it leaves an empty page, which
# `arcprof view` recognises. A fault in web/ itself fails the build.
set -eu
root=$(dirname "$0")/..
mkdir -p "$1"

give_up() {
    echo "note: building without 'arcprof view', since $2" >&2
    : >"$1/page.html"
    : >"$1/licenses.txt"
    exit 0
}

command -v npm >/dev/null || give_up "$1" "npm is not installed"
node -e 'process.exit(+(parseInt(process.versions.node) < 18))' ||
    give_up "$1" "it needs Node.js 18 or later"
"$root/scripts/web-modules.sh" build || give_up "$1" "npm could not fetch its libraries"
node "$root/web/build.js" "$1"
