"""The instructions of random_code.py's programs on x86-64."""

from writers import random_code
from writers.random_code import FUNCTIONS

LEGACY = {"rax": "al", "rbx": "bl", "rcx": "cl", "rdx": "dl", "rsi": "sil", "rdi": "dil"}
REGISTERS = [*LEGACY, "rbp", *(f"r{number}" for number in range(8, 16))]
OFTEN = ["r10", "r11", "rcx", "rax"] * 3  # the engine has uses of its own for these
CALLEE_SAVED = ["rbx", "rbp", "r12", "r13", "r14", "r15"]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
FIRST_SHORT = 10  # the functions from here on make small trees of calls, which the engine folds

# a, b and c are different registers; a32, a16 and a8 are parts of a; x, y and z are vector
# registers; m is memory, and v is aligned memory.
PLAIN = """
add {a}, {b}|adc {a}, {b}|sbb {a32}, {b32}|xor {a}, {b}|sub {a16}, {b16}|add {a8}, {b8}
add ${i}, {a}|adc ${small}, {a}|cmp {a}, {b}|test {a8}, {b8}|inc {a}|dec {a32}|neg {a}|not {a}
rol ${small}, {a}|rcr $1, {a}|shl %cl, {a}; add {b}, {a}|shld ${small}, {a}, {b}|bswap {a}
imul ${odd}, {a}, {a}|mul {a}; adc {b}, %rax|xchg {a}, {b}|xadd {a}, {b}|cmpxchg {a}, {b}
lea {i}({a},{b},4), {b}|lea ({a},{b}), {b32}|movabs ${wide}, {a}|cmov{cc} {a}, {b}|set{cc} {a8}
bt {a}, {b}|btc ${small}, {a}|popcnt {a}, {b}|crc32 {a}, {b}|cmc|stc|lahf|sahf|cqo|nop
add {m}, {a}|adc {a}, {m}|xor {a32}, {m}|xchg {a}, {m}|mov {m}, {a}|lea {m}, {a}|lea {m}, {a32}
addq ${i}, {m}|subw ${small}, {m}|cmpb ${small}, {m}|incl {m}|set{cc} {m}|add {m}, %ah
lock xadd {a}, {m}|imul ${odd}, {m}, {a}|pushq {m}; pop {a}|push {a}; popq {m}|movzbl {m}, {a32}
movzbl {a8}, {a32}; lea data(%rip), {b}; add {c}, ({b},{a},8)
mov {a}, -120(%rsp); add {b}, {a}; xor -120(%rsp), {c}
pushf; andq $0x8d5, (%rsp); pop {a}; add {a}, {m}
movq {a}, %xmm{x}; paddq %xmm{x}, %xmm{y}|pextrq $1, %xmm{x}, {a}|paddq {v}, %xmm{x}
pxor {v}, %xmm{x}|psubd {v}, %xmm{x}|movups %xmm{x}, {m}|palignr $3, {v}, %xmm{x}|ptest {v}, %xmm{x}
vpaddq {m}, %ymm{x}, %ymm{y}|vpxor {m}, %ymm{x}, %ymm{x}|vpermq $0x1b, %ymm{x}, %ymm{x}
vpblendvb %ymm{z}, {m}, %ymm{x}, %ymm{y}|vpinsrq $1, {a}, %xmm{x}, %xmm{y}
andn {m}, {a}, {b}|shlx {a}, {m}, {b}|mulx {m}, {a}, {b}|rorx ${small}, {m}, {a}
fildl {m}; fiaddl {v}; fistpll {m}
""".strip().replace("\n", "|").split("|")

HELPERS = {
    "random_leaf": "adc {a}, {b}; ret",
    "random_pops": "add 8(%rsp), {a}; ret $8",
    "random_skips": "addq $2, (%rsp); ret",
    "random_recurs": "jrcxz 1f; lea -1(%rcx), %rcx; call random_recurs; adc %r10, %r11; 1: ret",
    "random_unwinds": "call random_jumps; ud2",
    "random_jumps": "mov (%rsi), %rsp; jmp *%rdi",
}


def parts(register):
    if register[1].isdigit():
        return register + "d", register + "w", register + "b"
    return "e" + register[1:], register[1:], LEGACY.get(register, "bpl")


class Writer(random_code.Writer):
    PLAIN, HELPERS, RESERVED = PLAIN, HELPERS, []
    JUMP, CALL, JUMP_IF = "jmp", "call", "j{cc}"

    def cell(self):
        """A word of its own, which is not compared."""
        self.cells.append(self.label())
        return f"{self.cells[-1]}(%rip)"

    def emit(self, template, avoid=(), **more):
        pick = self.random
        fields = {name: pick.randrange(16) for name in "xyz"}
        taken = set(avoid)
        for name in "abc":
            register = pick.choice([r for r in REGISTERS + OFTEN if r not in taken])
            taken.add(register)
            for suffix, part in zip(("", "32", "16", "8"), (register, *parts(register))):
                fields[name + suffix] = "%" + part
        fields.update(
            i=pick.randrange(-(2**31), 2**31),
            small=pick.randrange(64),
            odd=pick.randrange(2**30) | 1,
            wide=pick.getrandbits(64),
            cc=pick.choice(CONDITIONS),
            m=f"data+{pick.randrange(2048)}(%rip)",
            v=f"data+{32 * pick.randrange(64)}(%rip)",
        )
        self.lines.append(template.format(**fields, **more))

    def use_flags(self):
        self.emit("set{cc} {a8}; adc {a}, {m}")

    def jump_maybe(self, target):
        self.emit("j{cc} " + target)

    def loop(self, depth):
        names = {"top": self.label(), "left": self.cell()}
        self.emit("movq ${n}, {left}; {top}:", n=self.random.randrange(1, 5), **names)
        self.block(depth)
        keeping_flags = (
            "xchg %rcx, {left}; lea -1(%rcx), %rcx; jrcxz 1f; xchg %rcx, {left}; jmp {top};"
            "1: xchg %rcx, {left}"
        )
        self.emit(self.random.choice([keeping_flags, "decq {left}; jnz {top}"]), **names)

    def tight_loop(self, _):
        top = self.label()
        self.emit("mov ${n}, %ecx; {top}:", n=self.random.randrange(1, 40), top=top)
        self.plain(2, avoid=["rcx"])
        endings = ["dec %ecx; jnz", "sub $1, %rcx; ja", "loop", "loope", "loopne", "addr32 loop"]
        self.emit(f"{self.random.choice(endings)} {top}")

    def indirect(self, verb, targets):
        table = self.label()
        entries = ", ".join(f"{self.random.choice(targets)} - {table}" for _ in range(256))
        self.cold_lines.append(f"{table}: .long {entries}")
        ways = ["{verb} *{b}", "notrack {verb} *{b}", "mov {b}, {cell}; {verb} *{cell}"]
        ways += ["mov {b}, {cell}; lea {cell}, {c}; {verb} *({c})"]
        self.emit(
            "movzbl {a8}, {a32}; lea {table}(%rip), {b}; movslq ({b},{a},4), {a};"
            "lea ({b},{a}), {b};" + self.random.choice(ways),
            verb=verb,
            table=table,
            cell=self.cell(),
        )

    def string(self, _):
        operations = ["rep movsb", "rep movsq", "rep stosl", "rep lodsb", "movsw", "repe cmpsb"]
        self.emit(
            "lea data+{source}(%rip), %rsi; lea data+{to}(%rip), %rdi; mov ${n}, %ecx;"
            "{direction}; {operation}; cld",
            source=self.random.randrange(512, 1536),
            to=self.random.randrange(512, 1536),
            n=self.random.choice([0, 1, 2, 7, 30]),
            direction=self.random.choice(["cld", "cld", "std"]),
            operation=self.random.choice(operations + ["repne cmpsb", "repne scasb"]),
        )

    def oddity(self, _):
        oddities = [
            "call 1f; 1: pop {a}",
            "lea 1f(%rip), {a}; push {a}; ret; 1:",
            "push {a}; call random_pops",
            "call random_skips; ud2",
            "mov $3, %ecx; call random_recurs",
            "mov %rsp, {cell}; lea {cell}, %rsi; lea 1f(%rip), %rdi; call random_unwinds; ud2; 1:",
            "mov $1000, %eax; syscall; nop; pext flag_bits(%rip), %r11, %r11",
        ]
        self.emit(self.random.choice(oddities), cell=self.cell())

    def body(self):
        if self.function < FIRST_SHORT:
            self.block(3 if self.function < 4 else 2)
        else:
            self.plain(2)
            kinds = [self.call] * 3 + [self.branch, self.switch, self.oddity, self.cold_part]
            self.random.choice(kinds)(0)
        ending = self.random.choice(["ret", "ret", "jmp {to}", "j{cc} {to}; ret", None])
        if ending:
            self.emit(ending, to=self.random.choice(self.callees()))
        else:
            self.indirect("jmp", self.callees())

    def entry(self):
        self.lines += [f"push %{register}" for register in CALLEE_SAVED]
        self.lines += [f"vmovdqu data+{32 * n}(%rip), %ymm{n}" for n in range(16)]
        self.lines += [f"mov data+{600 + 8 * n}(%rip), %{r}" for n, r in enumerate(REGISTERS)]
        self.lines += ["cmp %rax, %rbx"] + [f"call random_{n}" for n in range(FUNCTIONS)]
        self.lines += [f"mov %{r}, data+{3072 + 8 * n}(%rip)" for n, r in enumerate(REGISTERS)]
        self.lines += ["pushf; andq $0x8d5, (%rsp); popq data+3200(%rip)"]
        self.lines += [f"vmovdqu %ymm{n}, data+{3584 + 32 * n}(%rip)" for n in range(16)]
        self.lines += [f"pop %{register}" for register in reversed(CALLEE_SAVED)]
        self.lines += ["vzeroupper; ret"]
