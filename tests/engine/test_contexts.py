"""Calling contexts, against those that a random program keeps count of by itself."""

import os
import random
from collections import Counter
from pathlib import Path

import pytest
from commands import arcprof, run
from compiling import compile_text
from engine_modes import CHECKED, EARLY_LAYOUT, RUN_MODES
from needs import needs_engine
from readers.report import Report
from readers.stacks import UNRECORDED, Stacks

pytestmark = [needs_engine, pytest.mark.usefixtures("in_empty_folder")]

FUNCTIONS, LEAVES, ROUNDS, DEPTH = 9, 4, 300, 7


def random_calls(seed):
    """By function: (callee, one time in how many, how it is called). A few make more calls than a
    context has cells for (docs/engine.md), so that the slower way to a callee's is taken too."""
    rng = random.Random(seed)
    names = [f"f{n}" for n in range(FUNCTIONS)] + [f"leaf{n}" for n in range(LEAVES)] * 2
    return {
        f"f{n}": [
            (
                rng.choice(names),
                rng.randrange(2, count + 3),
                rng.choice(["direct"] * 3 + ["indirect"]),
            )
            for _ in range(count)
        ]
        for n, count in enumerate(rng.choices([1, 2, 3, 14], k=FUNCTIONS))
    }


def write_program(calls):
    lines = ["volatile long sink;", *(f"void {name}(unsigned x, int depth);" for name in calls)]
    for n in range(LEAVES):  # the odd ones are folded only on their usual way
        body = "if (x % 16 == 0) while (x /= 2) sink++;" if n % 2 else "sink++;"
        lines.append(f"void leaf{n}(unsigned x, int depth) {{ {body} }}")
    for name, made in calls.items():
        lines.append(f"void {name}(unsigned x, int depth) {{ if (!depth) return;")
        for callee, modulus, how in made:
            pointer = f"void (*volatile p)(unsigned, int) = {callee}; p"
            lines.append(f"x = x * 1103515245 + 12345; if ((x >> 8) % {modulus} == 0)")
            lines.append(f"{{ {callee if how == 'direct' else pointer}(x, depth - 1); }}")
        lines.append("}")
    lines.append(f"int main(void) {{ for (int i = 0; i < {ROUNDS}; i++) {{")
    lines += [f"{name}(i, {DEPTH});" for name in calls] + ["} }"]
    unwanted = "inline", "ipa-cp", "ipa-sra", "ipa-icf", "optimize-sibling-calls"
    return compile_text("program", "\n".join(lines), "-O2", *(f"-fno-{it}" for it in unwanted))


def stack_after(stack, open_functions, callee):
    """Recursion that adds no function to the stack leads back to an earlier repeat."""
    for length in range(len(stack), 0, -1) if callee in open_functions else []:
        if stack[length - 1] not in stack[: length - 1]:
            break
        if stack[length - 1] == callee:
            return stack[:length]
    return (*stack, callee)


def expected_calls(calls):
    counts = Counter({("main",): 1})

    def call(stack, name, x, depth):
        stack = stack_after(stack, set(stack), name)
        counts[stack] += 1
        for callee, modulus, _ in calls.get(name, []) if depth else []:
            x = (x * 1103515245 + 12345) % 2**32
            if (x >> 8) % modulus == 0:
                call(stack, callee, x, depth - 1)

    for i in range(ROUNDS):
        for name in calls:
            call(("main",), name, i, DEPTH)
    return counts


def record(*arguments, variables=None):
    arcprof("run", "-q", *arguments, env={**os.environ, **CHECKED, **(variables or {})})
    return Stacks()


@pytest.mark.parametrize("seed", range(4))
def test_every_context_has_its_calls_and_the_same_cost_in_every_mode(seed):
    calls = random_calls(seed)
    program, expected, costs = write_program(calls), expected_calls(calls), []
    for options, variables in [*RUN_MODES, (["--stacks"], EARLY_LAYOUT)]:
        if "--max-contexts=0" not in options:
            stacks = record(*options, program, variables=variables)
            assert {stack: n for stack, (n, _) in stacks.below("main").items()} == expected
            assert stacks.disagreements() == {}
            costs.append(stacks.below("main"))
    assert all(each == costs[0] for each in costs)


def inclusive(stacks):
    sums = Counter()
    for stack, (_, cost) in stacks.below("main").items():
        sums.update({stack[:length]: cost for length in range(1, len(stack) + 1)})
    return sums


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_limit_keeps_the_costly_contexts_and_their_exact_figures(options):
    program = write_program(random_calls(0))
    whole, cut = record(*options, program), record(*options, "--max-contexts=400", program)
    assert len(cut.calls) <= 400 < len(whole.calls) * 0.8
    assert "passed 400 calling contexts" in Report().warnings
    assert all(
        cut.by_function[f"f{n}", 0] == whole.by_function[f"f{n}", 0] for n in range(FUNCTIONS)
    )
    exact, kept = inclusive(whole), inclusive(cut)
    closed = {stack[:-1] for stack in kept if stack[-1] == UNRECORDED}
    settled = [s for s in kept if not any(s[:length] in closed for length in range(len(s)))]
    assert len(settled) > 40
    for stack in settled:
        assert kept[stack] == exact[stack]
        assert cut.below("main")[stack][0] == whole.below("main")[stack][0]
    assert max(cost for stack, cost in exact.items() if stack not in kept) < exact["main",] / 50


def test_arcs_alone_are_the_same_arcs():
    program = write_program(random_calls(2))
    figures = []
    for options in [], ["--max-contexts=0"]:
        has_stacks = bool(record("--repeatable", *options, program).calls)
        arcprof("export", "--to", "callgrind", "-o", "out")
        assert has_stacks == (not options)
        lines = Path("out").read_text().splitlines()
        figures.append(sorted(line for line in lines if line.startswith("calls=")))
    assert figures[0] == figures[1] != []


def arcs_of(program, *options):
    """Callgrind's lines for the calls of a run, each with its inclusive costs."""
    record("--repeatable", *options, program)
    arcprof("export", "--to", "callgrind", "--instructions", "-o", "out")
    lines = Path("out").read_text().splitlines()
    return [(a.split()[0], b.split()[2:]) for a, b in zip(lines, lines[1:]) if a[:6] == "calls="]


@pytest.mark.parametrize("options", [[], ["--stacks"], ["--mix"], ["--cacheuse"]])
def test_calls_from_code_without_lines_keep_their_own_arcs(options):
    sites = 300  # more than the engine's quick ways to find a callee's context can hold
    lines = ["volatile double sink; void leaf(int n) { while (n--) sink += 2; }"]
    lines += ["void middle(int n) { leaf(n); sink = 0; }", "int main(void) {"]
    lines += ["for (int i = 0; i < 3; i++) {", *(f"middle({n});" for n in range(sites)), "} }"]
    program = compile_text("sites", "\n".join(lines), "-O0", "-g")
    run("strip", "--strip-debug", program, "-o", "plain")  # a name of the same length
    with_lines = arcs_of("./sites", *options)
    costs = Stacks().below("main")
    assert costs["main", "middle", "leaf"][0] == 3 * sites
    assert sorted(arcs_of("./plain", *options)) == sorted(with_lines)
    assert Stacks().below("main") == costs


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_many_contexts_of_one_large_function(options):
    depth, cases = 13, 3000
    lines = ["volatile long sink; volatile int which;", "void big(void) { switch (which) {"]
    lines += [f"case {n}: sink += {7 * n + 1}; break;" for n in range(cases)]
    lines += ["} }", "void f0(void) { big(); sink++; }"]
    lines += [f"void f{n + 1}(void) {{ f{n}(); sink++;\n f{n}(); sink++; }}" for n in range(depth)]
    lines += [f"int main(void) {{ for (which = 0; which < {cases}; which++) big();"]
    lines += [f"for (which = 0; which < {cases}; which += 999) f{depth}(); }}"]
    program = compile_text("big", "\n".join(lines), "-O1", "-fno-inline", "-g")
    stacks = record(*options, program)
    assert sum(n for stack, n in stacks.calls.items() if stack[-1] == "big") == cases + 4 * 2**depth
    assert stacks.disagreements() == {} and not Report().warnings


def test_fetched_bytes_of_a_call_inside_a_recursion_are_never_exactly_too_few():
    """Contexts fold the calls from b to b, which are open while 89 kilobytes are fetched."""
    source = """char bytes[104 << 10], *at = bytes; void a(int), b(int);
        void fetch(void) { for (int i = 0; i < 16; i++) *(volatile char *)at, at += 64; }
        void a(int n) { fetch(); if (n > 100) a(n - 1); else if (n) b(n - 1); }
        void b(int n) { fetch(); if (n > 90) a(n - 1); else if (n) b(n - 1); }
        int main(void) { a(103); }"""
    record("--cacheuse", compile_text("deep", source, "-O0", "-g"))
    arc = Report().arcs["b", "b"]
    assert arc["inclusive"]["fetched_bytes"] >= 89 << 10 and "fetched_bytes" in arc["estimated"]
