#!/bin/bash
# Usage: lint.sh [CHECK...]   where CHECK is layout, c, guests, python, shell or web; all by default
#        lint.sh rewrite      lays the code out instead of checking it
set -euo pipefail
cd "$(dirname "$0")/.."
BUILD=${BUILD:-build} JOBS=${JOBS:-$(nproc)} PYTHON=${PYTHON:-/usr/bin/python3}

# The project's files that match these patterns, each ended by a NUL.
files() {
    git ls-files -z -co --exclude-standard -- "$@" | grep -zvxFf <(git ls-files -d; echo) || true
}

c_files() {
    files '*.c' '*.h' '*.cc' '*.cpp'
}

tidy() {
    xargs -0 -r -P "$JOBS" -I FILE clang-tidy --quiet FILE "$@" 2>&1 |
        { grep -v '^[0-9]* warnings\? generated\.$' || true; }
}

check_rewrite() {
    c_files | xargs -0 -r clang-format -i
    if [ -x web/node_modules/.bin/biome ]; then
        npm --prefix web run --silent format
    fi
}

check_layout() {
    c_files | xargs -0 -r -P "$JOBS" -n 40 clang-format --dry-run --Werror
}

own_code=('src/*.c' 'tests/unit/*.c' 'tests/tools/*.c' 'packaging/*.c' 'fuzz/*.c')

# What only AArch64 compiles is not in the compile database of another CPU.
arm_code=('src/engine/arch/arm64/*.c' src/cpu/aarch64.c 'tests/programs/arm64/*.c')
arm_flags=(--target=aarch64-linux-gnu -isystem /usr/aarch64-linux-gnu/include)

check_c() {
    local status=0
    files "${own_code[@]}" "${arm_code[@]/#/:!}" | tidy -p "$BUILD" --extra-arg=-Wno-error || status=1
    files "${arm_code[@]}" | tidy -- "${arm_flags[@]}" -D_GNU_SOURCE -Isrc -Isrc/engine/arch/arm64 || status=1
    return $status
}

# Clang lacks GCC's raw strings in C, so it gets copies in which they are empty.
copy_guests() {
    local copies=$BUILD/guests
    rm -rf "$copies" && mkdir -p "$copies"
    files .clang-tidy '*.[ch]' ':!src' "${own_code[@]/#/:!}" "${arm_code[@]/#/:!}" |
        xargs -0 cp --parents -t "$copies"
    find "$copies" -name '*.[ch]' -exec \
        perl -0pi -e 's/\bR"\((.*?)\)"/q("") . "\n" x ($1 =~ tr#\n##)/gse' {} +
    find "$copies" -name '*.c' -print0
}

# Programs that are there to be profiled are not in the compile database. They may well be slow,
# and do odd things in signal handlers, whose parameters they seldom need.
check_guests() {
    local checks='-performance-*,-bugprone-signal-handler,-misc-unused-parameters' status=0
    local flags=("--checks=$checks" -- -w -Iinclude -Isrc -D_GNU_SOURCE -fopenmp-simd)
    flags+=(-isystem "$(mpicc.openmpi --showme:incdirs | cut -d ' ' -f 1)")
    copy_guests | grep -zv /aarch64/ | tidy "${flags[@]}" || status=1
    find "$BUILD/guests" -path '*/aarch64/*.c' -print0 | tidy "${flags[@]}" "${arm_flags[@]}" || status=1
    # Boost is installed only for `make test-programs`.
    files '*.cc' '*.cpp' ':!tests/programs/engine/fibers.cc' | tidy "${flags[@]}" -std=c++20 || status=1
    return $status
}

check_python() {
    files '*.py' | xargs -0 -r "$PYTHON" -m flake8 &&
        files '*.py' ':!tests/' | xargs -0 -r "$PYTHON" -m mypy --strict
}

check_shell() {
    files '*.sh' .ci/run | xargs -0 -r shellcheck
}

check_web() {
    scripts/web-modules.sh all && npm --prefix web run --silent lint
}

[ $# -gt 0 ] || set -- layout python shell web c guests
failed=()
for check in "$@"; do
    [ "$check" = rewrite ] || echo "lint: $check"
    "check_$check" || failed+=("$check")
done
if [ ${#failed[@]} -gt 0 ]; then
    echo "lint failed: ${failed[*]}" >&2
    exit 1
fi
