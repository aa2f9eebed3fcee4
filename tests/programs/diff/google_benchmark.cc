// Two benchmarks for the guide's recipe. ROUNDS makes one of them dearer.
#include <benchmark/benchmark.h>

#ifndef ROUNDS
#define ROUNDS 100
#endif

__attribute__((noinline)) unsigned mix(unsigned value) {
    benchmark::DoNotOptimize(value);
    return value * 31 + 7;
}

static inline unsigned digest(unsigned value, long rounds) {
    for (long i = 0; i < rounds; i++)
        value = mix(value);
    return value;
}

static void BM_digest(benchmark::State &state) {
    for ([[maybe_unused]] auto turn : state)
        benchmark::DoNotOptimize(digest(1, ROUNDS));
}
BENCHMARK(BM_digest);

template <typename T> static void BM_steady(benchmark::State &state) {
    for ([[maybe_unused]] auto turn : state)
        benchmark::DoNotOptimize(digest(sizeof(T), state.range(0)));
}
BENCHMARK_TEMPLATE(BM_steady, char *)->Arg(64);

BENCHMARK_MAIN();
