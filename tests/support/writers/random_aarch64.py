"""The instructions of random_code.py's programs on AArch64. Each function saves x30, and may then
use all 31 registers."""

from writers import random_code
from writers.random_code import FUNCTIONS

REGISTERS = list(range(31))
OFTEN = [13, 14, 15, 16, 17, 18, 30] * 4  # the engine has uses of its own for these
CONDITIONS = "eq ne cs cc mi pl vs vc hi ls ge lt gt le".split()

# a to f are the numbers of different registers, and x, y and z of vector registers. `point` makes
# xf point into the data; m is an aligned place there.
PLAIN = """
add x{a}, x{a}, x{b}|adcs x{a}, x{b}, x{c}|sbc w{a}, w{b}, w{c}|eor x{a}, x{b}, x{c}, ror {small}
subs x{a}, x{b}, w{c}, sxtw 2|add x{a}, x{b}, {twelve}|cmp x{a}, x{b}|tst w{a}, w{b}|neg x{a}, x{b}
ccmp x{a}, x{b}, 5, {cc}|csinc x{a}, x{b}, x{c}, {cc}|cinv w{a}, w{b}, {cc}|movk x{a}, {twelve}
madd x{a}, x{b}, x{c}, x{d}|umulh x{a}, x{b}, x{c}|extr x{a}, x{b}, x{c}, {small}|rbit x{a}, x{b}
bfi x{a}, x{b}, 7, 20|ror x{a}, x{b}, x{c}|crc32x w{a}, w{b}, x{c}|nop|yield|dmb ish
mrs x{a}, nzcv; add x{b}, x{b}, x{a}|msr nzcv, x{a}|adr x{a}, .+{twelve}; eor x{b}, x{b}, x{a}
ldr x{a}, {m}|ldr w{a}, {m}|ldrsw x{a}, {m}|ldr q{x}, {m}|ldr d{x}, {m}|prfm pldl1keep, {m}
{point}; str x{a}, [x{f}]; ldr x{f}, [x{f}, 16]|{point}; stp x{a}, x{b}, [x{f}, 16]!
{point}; ldp x{a}, x{b}, [x{f}], -16|{point}; and x{a}, x{a}, 63; ldr x{b}, [x{f}, x{a}, lsl 3]
{point}; ldadd x{a}, x{b}, [x{f}]|{point}; swpal w{a}, w{b}, [x{f}]|{point}; cas x{a}, x{b}, [x{f}]
{point}; stlr x{a}, [x{f}]|{point}; str q{x}, [x{f}]|{point}; ld1 {{v{x}.2d}}, [x{f}], x{a}
{point}; ldxr x{a}, [x{f}]; tbz x{a}, {small}, 1f; add x{b}, x{b}, x{a}; 1: clrex
{point}; ldaxp x{a}, x{b}, [x{f}]; eor x{c}, x{d}, x{e}; clrex; stxp w{d}, x{a}, x{c}, [x{f}]
stp x{a}, x{b}, [sp, -16]!; add x{a}, x{c}, x{d}; ldp x{c}, x{b}, [sp], 16
mrs x{a}, tpidr_el0; msr tpidr_el0, x{b}; mrs x{c}, tpidr_el0; msr tpidr_el0, x{a}; mov x{a}, x{d}
ins v{x}.d[1], x{a}|umov x{a}, v{x}.d[0]|fmov d{x}, x{a}|add v{x}.2d, v{y}.2d, v{z}.2d
dup v{x}.4s, w{a}; eor v{y}.16b, v{y}.16b, v{x}.16b|scvtf d{x}, x{a}; fcvtzs x{b}, d{x}
""".strip().replace("\n", "|").split("|")
TESTS = ["b.{cc}"] * 3 + ["tbz x{a}, {small},", "tbnz w{a}, 2,", "cbz x{a},", "cbnz w{a},"]
TESTS += ["and x{a}, x{b}, 1; cbz x{a},"]


def pairs(operation, kind, numbers, base, start, size):
    return [
        f"{operation} {kind}{n}, {kind}{n + 1}, [{base}, {start + size * (n - numbers[0])}]"
        for n in numbers[::2]
    ]


class Writer(random_code.Writer):
    PLAIN, RESERVED = PLAIN, [30]
    JUMP, CALL, JUMP_IF = "b", "bl", "b.{cc}"
    HELPERS = {
        "random_leaf": "adc x{a}, x{a}, x{b}; ret",
        "random_skips": "add x30, x30, 4; ret",
        "random_recurs": "cbz x13, 1f; sub x13, x13, 1; str x30, [sp, -16]!; bl random_recurs;"
        "ldr x30, [sp], 16; adc x14, x14, x15; 1: ret",
        "random_unwinds": "str x30, [sp, -16]!; bl random_jumps; udf 0",
        "random_jumps": "add sp, sp, 16; br x16",
    }

    def emit(self, template, avoid=(), **more):
        pick = self.random
        fields = {name: pick.randrange(32) for name in "xyz"}
        taken = set(avoid)
        for name in "abcdef":
            fields[name] = pick.choice([r for r in REGISTERS + OFTEN if r not in taken])
            taken.add(fields[name])
        m, f = f"data + {16 * pick.randrange(1, 128)}", fields["f"]
        points = [f"adr x{f}, {m}", f"adrp x{f}, {m}; add x{f}, x{f}, :lo12:{m}"]
        fields.update(m=m, point=pick.choice(points), cc=pick.choice(CONDITIONS))
        fields.update(small=pick.randrange(64), twelve=pick.randrange(4096))
        self.lines.append(template.format(**fields, **more))

    def use_flags(self):
        self.emit("adc x{a}, x{a}, x{b}; csinv x{c}, x{c}, x{a}, {cc}")

    def jump_maybe(self, target):
        self.emit(f"{self.random.choice(TESTS)} {target}")

    def loop(self, depth):
        top = self.label()
        self.emit("mov x{a}, {n}; str x{a}, [sp, -16]!", n=self.random.randrange(1, 5))
        self.emit(top + ":")
        self.block(depth)
        self.emit("ldr x{a}, [sp]; sub x{a}, x{a}, 1; str x{a}, [sp]; cbnz x{a}, {top}", top=top)
        self.emit("add sp, sp, 16")

    def tight_loop(self, _):
        top, n = self.label(), self.random.choice(REGISTERS + OFTEN)
        self.emit(f"mov x{n}, {self.random.randrange(1, 20)}; {top}:")
        self.plain(2, avoid=[n])
        endings = [f"subs x{n}, x{n}, 1; b.ne", f"sub w{n}, w{n}, 1; cbnz w{n},"]
        endings += [f"sub x{n}, x{n}, 1; tbz x{n}, 63,"]
        self.emit(f"{self.random.choice(endings)} {top}")

    def indirect(self, verb, targets, avoid=()):
        table = self.label()
        entries = ", ".join(f"{self.random.choice(targets)} - {table}" for _ in range(16))
        self.cold_lines.append(f"{table}: .long {entries}")
        self.emit(
            "and x{a}, x{c}, 15; adr x{b}, {table}; ldrsw x{a}, [x{b}, x{a}, lsl 2];"
            "add x{b}, x{b}, x{a}; {verb} x{b}",
            avoid,
            verb={"jmp": "br", "call": "blr"}[verb],
            table=table,
        )

    def string(self, _):
        self.emit(
            "{point}; mov x{a}, 5; add x{b}, x{f}, 40; 1: ldr x{c}, [x{f}], 8; str x{c}, [x{b}], 8;"
            "subs x{a}, x{a}, 1; b.ne 1b"
        )

    def oddity(self, _):
        oddities = [
            "bl 1f; 1: add x{a}, x{a}, x30",
            "adr x{a}, 1f; ret x{a}; 1:",
            "bl random_skips; udf 0",
            "mov x13, 3; bl random_recurs",
            "adr x16, 1f; bl random_unwinds; udf 0; 1:",
            "mov x8, 1000; svc 0",
        ]
        self.emit(self.random.choice(oddities))

    def body(self):
        """A signed return address differs from run to run, so it stays in no register."""
        sign, check = self.random.choice([("", ""), ("paciasp", "autiasp")])
        self.emit(f"{sign}; str x30, [sp, -16]!; mov x30, x{{a}}", avoid=[30])
        self.block(3 if self.function < 2 else 2)
        self.emit(f"ldr x30, [sp], 16; {check}")
        endings = ["ret", "mov x{a}, x30; ret x{a}", "b {to}", "b.{cc} {to}; ret", None]
        if ending := self.random.choice(endings):
            self.emit(ending, avoid=[30], to=self.random.choice(self.callees()))
        else:
            self.indirect("jmp", self.callees(), avoid=[30])

    def entry(self):
        def callee_saved(operation):
            general = pairs(operation, "x", range(19, 31), "sp", 0, 8)
            return general + pairs(operation, "d", range(8, 16), "sp", 96, 8)

        def state(operation):
            vectors = pairs(operation, "q", range(32), "x30", 256, 16)
            return vectors + pairs(operation, "x", range(30), "x30", 0, 8)

        self.lines += [".arch armv8.1-a", "sub sp, sp, 160", *callee_saved("stp")]
        self.lines += ["adr x30, data", *state("ldp"), "cmp x0, x1"]
        self.lines += [f"bl random_{n}" for n in range(FUNCTIONS)]
        self.lines += ["adr x30, data + 3072", *state("stp"), "mrs x0, nzcv; str x0, [x30, 240]"]
        self.lines += [*callee_saved("ldp"), "add sp, sp, 160; ret"]
