#!/bin/bash
# Usage: test.sh BUILD [MACHINE...]   or   test.sh BUILD short
# Cross-builds beside BUILD, and runs tests on each emulated machine. BUILD is for this machine, and
# reads the profiles. T chooses tests by name.
set -euo pipefail
cd "$(dirname "$0")/../.."
export ARCPROF_READER_BUILD=$1 ARCPROF_BUILD=$1-arm
shift
hazards=tests/engine/test_hazards.py

# The other tests profile programs of the host, or count to billions.
tests_for() {
    case $1 in
    max)
        echo $hazards tests/{arm,sample} \
            tests/engine/test_{differential,mix,simulation,cache_models,data}.py \
            tests/engine/test_code_cache.py::test_unloading_libraries_keeps_the_translations \
            tests/views/test_mix_figures.py tests/compat/test_client_requests.py \
            tests/engine/test_timing.py::test_time_stays_with_its_phase_among_many_calls \
            tests/record/test_regions.py::test_{region_takes_in_worker_threads,header_marks_regions} \
            tests/record/test_control.py::test_zero_and_dump_cut_out_an_interval \
            tests/record/test_control.py::test_counting_is_switched_while_the_program_is_blocked \
            tests/record/test_heap.py::test_{new_counts_once_and_may_throw,signals_lose_no_block}
        ;;
    a64fx) echo $hazards tests/arm/test_long_lines.py ;;
    counting) echo tests/arm/test_other_cpu.py ;;
    strict) echo $hazards tests/arm/test_strict_machine.py ;;
    *) echo $hazards ;;
    esac
}

targets=(all unit-tests)
if [ "$*" = short ]; then # optimising takes longer than these tests do
    export ARCPROF_BUILD+=-short ARCPROF_HAZARD_MODES=2
    export CMAKE_FLAGS="${CMAKE_FLAGS:-} -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-Og"
    T='mistake or exclusive_pairs'
    targets=(arcprof arcprof-engine arcprof-engine-checked)
    set -- strict
fi
[ $# -gt 0 ] || set -- max neoverse-n1 a64fx 16k 64k user counting strict
scripts/arm/build.sh "$ARCPROF_BUILD" "${targets[@]}"

failed=()
for machine in "$@"; do
    echo "== $machine"
    # shellcheck disable=SC2046 # a list of words
    scripts/arm/machine.sh "$machine" "${PYTHON:-/usr/bin/python3}" -m pytest -q -m 'not programs' \
        -k "${T:-}" $(tests_for "$machine") || [ $? = 5 ] || failed+=("$machine") # 5: T chose none
done
if [ ${#failed[@]} -gt 0 ]; then
    echo "tests failed on: ${failed[*]}" >&2
    exit 1
fi
