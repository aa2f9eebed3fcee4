"""Shares, intensities and speeds, from the events of `run --mix`."""

from pathlib import Path

import pytest
from commands import arcprof, report_json
from compiling import compile_program
from machine import on_x86_64
from needs import needs_engine, require_cpu

pytestmark = pytest.mark.usefixtures("in_empty_folder")

X86_LOOPS = """#include <immintrin.h>
double x[1024]; float y[1024];
int main(void) {
    __m128i where = _mm_set_epi32(3, 2, 1, 0);
    for (double *at = x; at < x + 1024; at += 4)
        _mm256_storeu_pd(at, _mm256_sqrt_pd(_mm256_i32gather_pd(at, where, 8)));
    for (float *at = y; at < y + 1024; at++)
        *at = *at / 3 + 1;
}"""


@needs_engine
@on_x86_64
def test_a_loop_has_its_width_precision_and_slow_operations():
    require_cpu("avx2")
    Path("loops.c").write_text(X86_LOOPS)
    program = compile_program("loops.c", Path.cwd() / "loops", "-O1", "-g", "-mavx2")
    arcprof("run", "-q", "--mix", program)
    loops = report_json("--by=loop", "--all")["loops"]
    by_line = {loop["line"]: loop for loop in loops if loop["function"] == "main"}
    wide, plain = by_line[5], by_line[7]
    keys = "flops", "vector_percent", "flops_per_byte", "divisions", "square_roots", "gathers"
    assert [wide[key] for key in keys] == [1024, 100, 1 / 16, 0, 1024, 256]
    assert [plain[key] for key in keys] == [2048, 0, 1 / 4, 1024, 0, 0]
    assert wide["flops_by_width"] == {"scalar": 0, "128": 0, "256": 1024, "512": 0}
    assert plain["flops_by_precision"] == {"half": 0, "single": 2048, "double": 0, "extended": 0}
    text = arcprof("report", "--by=loop", "--width=150").stdout
    assert "256 double" in text and "scalar single" in text

    program.unlink()
    gone = next(x for x in report_json("--by=loop", "--all")["loops"] if x["flops"] == 2048)
    assert gone["divisions"] is None


A64_LOOPS = """#include <arm_neon.h>
#include <arm_sve.h>
double x[1024]; float y[1024];
int main(void) {
    for (double *at = x; at < x + 1024; at += svcntd())
        svst1(svptrue_b64(), at, svsqrt_x(svptrue_b64(),
              svld1_gather_index(svptrue_b64(), at, svindex_s64(0, 1))));
    for (float *at = y; at < y + 1024; at += 2)
        vst1_f32(at, vadd_f32(vld1_f32(at), vdup_n_f32(1)));
}"""


@needs_engine
@pytest.mark.cpu("aarch64")
def test_a_loop_has_the_width_of_the_vectors_that_it_ran_with():
    require_cpu("sve")
    Path("loops.c").write_text(A64_LOOPS)
    program = compile_program("loops.c", Path.cwd() / "loops", "-O1", "-g", "-march=armv8-a+sve")
    arcprof("run", "-q", "--mix", program)
    report = report_json("--by=loop", "--all")
    bits = report["facts"]["scalable_vector_bits"]
    by_line = {loop["line"]: loop for loop in report["loops"] if loop["function"] == "main"}
    wide, narrow = by_line[5], by_line[8]
    keys = "flops", "flops_per_byte", "square_roots", "masked_flops", "gathers"
    assert [wide[key] for key in keys] == [1024, 1 / 16, 1024, 1024, 1024 * 64 // int(bits)]
    assert wide["flops_by_width"][bits] == narrow["flops_by_width"]["64"] == 1024
    text = arcprof("report", "--by=loop", "--all", "--width=150").stdout
    assert f"{bits} double" in text and "64 single" in text


def test_speeds_are_per_nanosecond_and_need_time():
    events = "events: flops vector_flops bytes_read bytes_written"
    Path("timed.out").write_text(f"{events} cpu_ns\nfn=kernel\n1 8000 2000 3000 1000 2000\n")
    Path("counts.out").write_text(f"{events}\nfn=kernel\n1 8000 2000 3000 1000\n")
    Path("plain.out").write_text("events: Ir\nfn=kernel\n1 8000\n")
    (row,) = report_json("--mix", "timed.out")["mix"]
    keys = "vector_percent", "flops_per_byte", "gflops_per_s", "gb_per_s"
    assert [row[key] for key in keys] == [25, 2, 4, 2]
    assert "4.00 GFLOP/s and 2.00 GB/s" in arcprof("report", "timed.out").stdout
    assert "gflops_per_s" not in report_json("--mix", "counts.out")["mix"][0]
    assert "arcprof run --mix" in arcprof("report", "--mix", "plain.out", status=2).stderr
