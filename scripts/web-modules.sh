#!/bin/sh
# Usage: web-modules.sh build|all
# Brings web/node_modules up to the lock file: what the page is built from, or with `all` the
# linter, the type checker and the browser's driver too.
set -eu
cd "$(dirname "$0")/../web"

for kind in all "$1"; do
    if cmp -s package-lock.json "node_modules/.$kind.lock"; then exit 0; fi
done
if [ "$1" = all ]; then which=--include=dev; else which=--omit=dev; fi
# With no network this must fail soon, since a plain `make` goes on without the page.
npm ci --silent --ignore-scripts --no-audit --no-fund --fetch-retries=0 --fetch-timeout=20000 "$which"
cp package-lock.json "node_modules/.$1.lock"
