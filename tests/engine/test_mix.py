"""The events of `run --mix`, against arithmetic."""

import os
from pathlib import Path

import pytest
from commands import arcprof, run
from compiling import compile_program, compile_text
from engine_modes import CHECKED, RUN_MODES
from machine import CPU
from needs import cpu_has, needs_engine, require_cpu
from paths import TESTS
from readers.report import Report

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

EVENTS = ("flops", "vector_flops", "bytes_read", "bytes_written")
N, POINTS, STAGES = 64, 256, 8  # as in programs/mix/kernels.c
# By the bits in a vector: what the CPU needs, and the compiler's flags.
WIDTHS = {
    0: ([], ["-fno-tree-vectorize"]),
    128: ([], []),
    256: (["avx2", "fma"], ["-mavx2", "-mfma"]),
    512: (["avx512f"], ["-mavx512f", "-mprefer-vector-width=512"]),
}
if CPU == "aarch64":  # SVE's loops count their idle lanes too, so they are tested below
    WIDTHS = {width: WIDTHS[width] for width in (0, 128)}


def record(*arguments, variables=None):
    environment = os.environ | CHECKED | (variables or {})
    output = arcprof("run", "-q", "--mix", *arguments, env=environment)
    report = Report()
    assert all(each["accuracy"] != "estimated" for each in report.json["event_details"].values())
    return report, output.stdout


def build_kernels(suffix, size, width):
    needs, flags = WIDTHS[width]
    require_cpu(*needs)
    real = [f"-DREAL={'float' if size == 4 else 'double'}", f"-DBYTES={size}", "-cpp"]
    # A remainder in half of a register would count the idle lanes too.
    whole = ["-fno-inline", "-fno-ipa-cp", "--param=vect-epilogues-nomask=0"]
    source = TESTS / f"programs/mix/kernels.{suffix}"
    options = ["-O3", "-g", *real, *whole, *flags, "-lm"]
    return compile_program(source, Path.cwd() / "kernels", *options)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize("suffix", ["c", "f90"])
def test_operations_equal_arithmetic(suffix, size, width):
    report, output = record(build_kernels(suffix, size, width))
    assert output == "4 1 256\n"
    lanes = width // 8 // size
    in_vectors = sum(2**stage >= lanes for stage in range(STAGES)) if width else 0
    expected = {
        "product": (2 * N**3, 2 * N**3 if width else 0),
        "stencil": (4 * N**2, 4 * N**2 if width else 0),
        "fft": (5 * POINTS * STAGES, 5 * POINTS * in_vectors),
    }
    for name, counts in expected.items():
        function = report.functions[name]
        assert tuple(function["inclusive"][event] for event in EVENTS[:2]) == counts, name
        assert function["estimated"] == []


# What the processor needs, the code, and its operations, those in vectors, bytes read and written.
X86_INSTRUCTIONS = [
    ("sse2", "addsd (%rdi), %xmm0", 1, 0, 8, 0),
    ("sse2", "mulps %xmm1, %xmm0; sqrtpd %xmm1, %xmm0; maxss %xmm1, %xmm0", 7, 6, 0, 0),
    ("sse2", "xorps %xmm0, %xmm0; ucomisd %xmm0, %xmm0; cvtps2pd %xmm0, %xmm0", 0, 0, 0, 0),
    ("sse2", "paddd %xmm0, %xmm0; pmaxsw %xmm0, %xmm0; movups %xmm0, (%rdi)", 0, 0, 0, 16),
    ("sse4_1", "dpps $255, %xmm0, %xmm0; haddpd %xmm0, %xmm0", 9, 9, 0, 0),
    ("fpu", "fldl (%rdi); fld1; faddp; fimuls (%rdi); fstpt (%rdi)", 2, 0, 10, 10),
    ("fpu", "fld1; fsqrt; frndint; fabs; fchs; fsin; fincstp; fdecstp; fstp %st", 2, 0, 0, 0),
    ("fma", "vfmadd231sd %xmm0, %xmm1, %xmm2; vfnmsub132ps (%rdi), %ymm1, %ymm2", 18, 16, 32, 0),
    ("avx2", "vmaskmovpd %ymm0, %ymm1, (%rdi); vbroadcastss (%rdi), %ymm0", 0, 0, 4, 32),
    ("avx2", "vzeroall; vgatherdpd %ymm2, (%rdi,%xmm1), %ymm0", 0, 0, 32, 0),
    ("avx2", "vzeroall; vgatherqps %xmm2, (%rdi,%ymm1), %xmm0", 0, 0, 16, 0),
    ("avx512f", "vdivpd (%rdi){1to8}, %zmm1, %zmm2{%k1}", 8, 8, 8, 0),
    ("avx512f", "vaddps {rn-sae}, %zmm0, %zmm1, %zmm2; vaddsd {rz-sae}, %xmm0, %xmm1, %xmm2",
     17, 16, 0, 0),
    ("avx512f", "vzeroall; vscatterdps %zmm0, (%rdi,%zmm1){%k1}", 0, 0, 0, 64),
    ("avx512f", "vmovups %zmm0, (%rdi){%k1}; vcompresspd %zmm0, (%rdi){%k1}", 0, 0, 0, 128),
    ("fpu", "addl $1, (%rdi); lock xaddw %ax, (%rdi); xchg %al, (%rdi)", 0, 0, 7, 7),
    ("fpu", "push (%rdi); pop %rax; lea 8(%rdi), %rax", 0, 0, 16, 8),
    ("sse2", "prefetcht0 (%rdi); nopl (%rdi); clflush (%rdi)", 0, 0, 0, 0),
    ("fpu", "mov $100, %ecx; lea 2048(%rdi), %rsi; rep movsl; movsb", 0, 0, 401, 401),
    ("fpu", "xor %ecx, %ecx; rep stosq; mov $3, %ecx; rep stosq", 0, 0, 0, 24),
    ("fpu", "mov $9, %ecx; mov %rdi, %rsi; repe cmpsq", 0, 0, 144, 0),
    ("fpu", "mov $9, %ecx; mov %rdi, %rsi; repne cmpsw", 0, 0, 4, 0),
]
# `v` is the bytes in a vector of SVE, and `z` those that dc zva clears.
A64_INSTRUCTIONS = [
    ("fp", "ldr d1, [x0]; fadd d0, d0, d1; fmadd s0, s0, s1, s2; fsqrt d0, d0", 4, 0, 8, 0),
    ("fp", "fneg d0, d0; fcmp d0, d1; fcvt s0, d0; frintn d0, d0; mul x1, x1, x1", 0, 0, 0, 0),
    ("asimd", "fmla v0.4s, v1.4s, v2.s[1]; fdiv v0.2s, v0.2s, v1.2s; faddp d0, v0.2d",
     11, 10, 0, 0),
    ("asimd", "ld3 {v0.2d-v2.2d}, [x0]; ld1r {v0.4s}, [x0]; stp q0, q1, [x0]", 0, 0, 52, 32),
    ("fp", "stp x1, x2, [sp, -16]!; ldp x1, x2, [sp], 16; prfm pldl1keep, [x0]", 0, 0, 16, 16),
    ("fp", "ldr x1, .; ldrsh w1, [x0, xzr]; ldxr w1, [x0]; stxr w2, w1, [x0]", 0, 0, 14, 4),
    ("atomics", "ldaddh w1, w2, [x0]; casp x2, x3, x4, x5, [x0]", 0, 0, 18, 18),
    ("fp", "add x0, x0, 2048; dc zva, x0", 0, 0, 0, "z"),
    ("sve", "pfalse p0.b; fmla z0.d, p0/m, z1.d, z2.d; ld1b z0.s, p0/z, [x0]",
     "v/4", "v/4", "v/4", 0),
    ("sve", "pfalse p0.b; ld1d z0.d, p0/z, [x0, z1.d]; st2w {z0.s, z1.s}, p0, [x0]",
     0, 0, "v", "2*v"),
]
INSTRUCTIONS, RETURN_BYTES = (A64_INSTRUCTIONS, 0) if CPU == "aarch64" else (X86_INSTRUCTIONS, 8)
ROUNDS = 2000
MODES = [mode for mode in RUN_MODES if "--mix" in mode[0] or "--stacks" in mode[0]] + [([], {})]


def a64_sizes():
    source = """#include <stdio.h>
        #include <sys/prctl.h>
        int main(void) {
            long id;
            asm("mrs %0, dczid_el0" : "=r"(id));
            printf("%d %d", prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK, 4 << (id & 15));
        }"""
    output = run(compile_text("sizes", source)).stdout
    return dict(zip("vz", map(int, output.split())))


@pytest.mark.parametrize("options, variables", MODES)
def test_each_class_of_instruction_in_every_mode(options, variables):
    rows = {f"f{n}": row for n, row in enumerate(INSTRUCTIONS) if cpu_has(row[0])}
    lines = ["_Alignas(64) char data[4096];"]
    for name, (_, code, *_) in rows.items():
        body = f".type {name}, @function; {name}: {code}; ret; .size {name}, .-{name}"
        lines.append(f'asm("{body}"); void {name}(char *);')
    calls = "".join(f"{name}(data);" for name in rows)
    lines.append(f"int main(void) {{ for (int i = 0; i < {ROUNDS}; i++) {{ {calls} }} }}")
    source = "\n".join(lines)
    flags = ["-march=armv8.2-a+sve"] if CPU == "aarch64" else []
    program = compile_text("classes", source, "-O1", *flags)
    report, _ = record(*options, program, variables=variables)
    sizes = a64_sizes() if CPU == "aarch64" else {}
    for name, (_, code, *counts) in rows.items():
        flops, in_vectors, read, written = (eval(str(count), sizes) for count in counts)
        expected = [ROUNDS * count for count in (flops, in_vectors, read + RETURN_BYTES, written)]
        for costs in report.functions[name]["self"], report.functions[name]["inclusive"]:
            assert [costs[event] for event in EVENTS] == expected, code
    assert report.functions["main"]["inclusive"]["flops"] == report.totals["flops"]


def test_a_call_inside_a_recursion_is_never_exactly_too_cheap():
    """Contexts fold the calls from b to b, which are open for 89 of the operations."""
    source = """volatile double x; void a(int), b(int);
        void a(int n) { x += 1; if (n > 100) a(n - 1); else if (n) b(n - 1); }
        void b(int n) { x += 1; if (n > 90) a(n - 1); else if (n) b(n - 1); }
        int main(void) { a(103); }"""
    report, _ = record(compile_text("deep", source, "-O0", "-g"))
    assert [report.functions[name]["inclusive"]["flops"] for name in "ab"] == [104, 100]
    arc = report.arcs["b", "b"]
    assert arc["inclusive"]["flops"] >= 89 and "flops" in arc["estimated"]


@pytest.mark.cpu("x86_64")
def test_an_intrinsic_counts_at_the_line_that_uses_it():
    source = """#include <emmintrin.h>
        __m128d x;
        int main(void) {
            x = _mm_add_pd(x, x);
        }"""
    report, _ = record(compile_text("sum", source, "-O2", "-g"))
    assert report.functions["main"]["self"]["vector_flops"] == 2
    assert "_mm_add_pd" not in report.functions


def test_forks_threads_and_signals_lose_nothing():
    source = """#include <pthread.h>
        #include <signal.h>
        #include <sys/time.h>
        #include <sys/wait.h>
        #include <unistd.h>
        volatile double x; char big[1 << 24];
        void *work(void *unused) { for (int i = 0; i < 1000; i++) x = x * 3 + 1; return unused; }
        #ifdef __x86_64__
        void fill(char *at, long n) { asm volatile("rep stosb" : "+D"(at), "+c"(n) :: "memory"); }
        #else
        void fill(volatile void *at, long n) { for (n /= 8; n--;) ((volatile long *)at)[n] = 0; }
        #endif
        void tick(int number) {}
        int main(void) {
            pthread_t thread;
            if (!fork()) return work(0) != 0;
            wait(0);
            pthread_create(&thread, 0, work, 0);
            pthread_join(thread, 0);
            signal(SIGALRM, tick);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
            fill(big, sizeof big);
        }"""
    program = compile_text("busy", source, "-O1", "-fno-inline", "-pthread")
    functions = record(program)[0].functions
    assert functions["work"]["inclusive"]["flops"] == 4000
    assert functions["main"]["inclusive"]["flops"] == 2000
    assert functions["fill"]["inclusive"]["bytes_written"] == 1 << 24


@pytest.mark.cpu("aarch64")
def test_another_vector_length_is_told():
    source = "#include <sys/prctl.h>\nint main() { prctl(PR_SVE_SET_VL, 16); }"
    report, _ = record(compile_text("resize", source))
    assert "changed the length of its vectors" in report.warnings


def test_mix_needs_contexts():
    refusal = arcprof("run", "--mix", "--max-contexts=0", "true", status=125)
    assert "--mix needs calling contexts" in refusal.stderr
