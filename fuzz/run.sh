#!/bin/sh
# Usage: fuzz/run.sh BUILD SECONDS [TARGET...]
# Builds the fuzz targets and runs each for SECONDS. What they learn stays in BUILD/fuzz/corpus, and
# an input that fails is left in BUILD/fuzz/found.
set -eu
arcprof=$1/arcprof work=$1/fuzz seconds=$2
shift 2

# Without padding to pages, so that the file is within the fuzzer's longest input.
small_elf() {
    cc -O2 -nostdlib -Wl,-z,noseparate-code,-z,norelro "$@"
}

# Writes the inputs that target $1 starts from into the folder $2.
seed() {
    for file in tests/fixtures/formats/* fuzz/seeds/*; do
        name=${file##*/}
        case $1:$name in
        callgrind:*.out | folded:*.folded | gperftools:*.prof | gmon:*.gmon) cp "$file" "$2" ;;
        perf_script:*.perf | pprof_text:*.heap | pprof_text:*.txt | jit:*.dump) cp "$file" "$2" ;;
        *:*.gmon | *:*.c | *:*.dump | *:*.py) ;; # no profile by itself
        arc:*) "$arcprof" export --to arc -o "$2/$name.arc" "$file" ;;
        pprof:*) "$arcprof" export --to pprof "$file" | gzip -d >"$2/$name.pb" ;;
        esac
    done
    if [ -f "fuzz/seeds/$1.py" ]; then
        python3 "fuzz/seeds/$1.py" "$2"
    fi
    if [ "$1" = elf ]; then
        for version in 4 5; do
            small_elf -shared -gdwarf-$version -o "$2/$version.so" fuzz/seeds/library.c
        done
        small_elf -static -s -o "$2/go" fuzz/seeds/go_table.c
        objcopy --only-keep-debug "$2/4.so" "$work/mini" && xz -f "$work/mini"
        objcopy -S --add-section .gnu_debugdata="$work/mini.xz" "$2/4.so" "$2/mini.so"
    elif [ "$1" = gprof_symbols ]; then
        small_elf -shared -g -o "$2/library.so" fuzz/seeds/library.c
        (cd "$2" && nm library.so && printf '\f' && nm -g --defined-only -v -A library.so) >"$2/nm"
    elif [ "$1" = unwind ]; then
        small_elf -shared -s -o "$2/eh_frame.so" fuzz/seeds/frames.c
        small_elf -shared -g1 -fno-asynchronous-unwind-tables -o "$2/debug_frame.so" fuzz/seeds/frames.c
    elif [ "$1" = dwp ]; then
        clang -O2 -gdwarf-5 -gsplit-dwarf -fPIC -c -o "$work/library.o" fuzz/seeds/library.c
        clang -shared -nostdlib -o "$work/fuzz_dwp.so" "$work/library.o"
        llvm-dwp -o "$2/library.dwp" "$work/library.dwo"
        rm "$work/library.dwo"
    fi
}

# shellcheck disable=SC2046 # the names have no blanks
[ $# -gt 0 ] || set -- $(printf '%s\n' fuzz/fuzz_*.c | sed 's|fuzz/fuzz_\(.*\)\.c|\1|')
[ -f "$work/CMakeCache.txt" ] || cmake -S fuzz -B "$work" -DCMAKE_C_COMPILER=clang
for target in "$@"; do
    cmake --build "$work" -j "${JOBS:-2}" --target "fuzz_$target"
    mkdir -p "$work/corpus/$target" "$work/found"
    seed "$target" "$work/corpus/$target" 2>"$work/seed.log"
    "$work/fuzz_$target" -max_total_time="$seconds" -max_len=8192 -timeout=25 -rss_limit_mb=2048 \
        -print_final_stats=1 -artifact_prefix="$work/found/$target-" "$work/corpus/$target"
done
