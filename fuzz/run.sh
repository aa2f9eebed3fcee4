#!/bin/sh
# Usage: fuzz/run.sh BUILD SECONDS [TARGET...]
# Builds the fuzz targets and runs each for SECONDS. What they learn stays in BUILD/fuzz/corpus, and
# an input that fails is left in BUILD/fuzz/found.
set -eu
arcprof=$1/arcprof work=$1/fuzz seconds=$2
shift 2
fixtures=tests/fixtures/formats

# Writes the inputs that target $1 starts from into the folder $2.
seed() {
    for file in "$fixtures"/*; do
        name=${file##*/}
        case $1:$name in
        callgrind:*.out | folded:*.folded | gperftools:*.prof) cp "$file" "$2" ;;
        arc:*) "$arcprof" export --to arc -o "$2/$name.arc" "$file" ;;
        pprof:*) "$arcprof" export --to pprof "$file" | gzip -d >"$2/$name.pb" ;;
        esac
    done
}

# shellcheck disable=SC2046 # the names have no blanks
[ $# -gt 0 ] || set -- $(printf '%s\n' fuzz/fuzz_*.c | sed 's|fuzz/fuzz_\(.*\)\.c|\1|')
[ -f "$work/CMakeCache.txt" ] || cmake -S fuzz -B "$work" -DCMAKE_C_COMPILER=clang
for target in "$@"; do
    cmake --build "$work" -j "${JOBS:-2}" --target "fuzz_$target"
    mkdir -p "$work/corpus/$target" "$work/found"
    seed "$target" "$work/corpus/$target" 2>"$work/seed.log"
    "$work/fuzz_$target" -max_total_time="$seconds" -max_len=4096 -timeout=25 -rss_limit_mb=2048 \
        -print_final_stats=1 -artifact_prefix="$work/found/$target-" "$work/corpus/$target"
done
