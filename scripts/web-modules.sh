#!/bin/sh
# Usage: web-modules.sh build|all
# Brings web/node_modules up to the lock file: what the page is built from, or with `all` the
# linter, the type checker and the browser's driver too.
set -eu
cd "$(dirname "$0")/../web"

for kind in all "$1"; do
    if cmp -s package-lock.json "node_modules/.$kind.lock"; then exit 0; fi
done
install() {
    npm ci --ignore-scripts --no-audit --no-fund "$@"
}
if [ "$1" = all ]; then
    install --include=dev --loglevel=error >&2
else
    # With no network this must fail soon, since a plain `make` goes on without the page.
    install --omit=dev --silent --fetch-retries=0 --fetch-timeout=20000
fi
cp package-lock.json "node_modules/.$1.lock"
