"""Writes a random assembly program from a seed. programs/engine/differential.c runs it.

It always ends, and what it computes depends on nothing but its own address. Most results feed
later ones, so that one wrong bit shows in the final state."""

import itertools
import random

FUNCTIONS = 18


class Writer:
    """Chooses the control flow. A subclass for each CPU supplies the instructions:

    PLAIN                     templates that do not branch
    HELPERS, RESERVED         functions by name, and the registers that they must leave alone
    JUMP, CALL, JUMP_IF       mnemonics
    emit(template)            fills a template with random operands
    use_flags, jump_maybe, loop, tight_loop, indirect, string, oddity
                              one piece of code each
    body, entry               a whole function, and the one that calls them all
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.lines, self.cold_lines, self.cells = [], [], []
        self.function = 0

    def label(self):
        return f".L{next(self.numbers)}"

    def plain(self, most=6, avoid=()):
        for _ in range(self.random.randrange(most + 1)):
            self.emit(self.random.choice(self.PLAIN), avoid)

    def block(self, depth):
        kinds = [self.branch] * 3 + [self.loop, self.tight_loop, self.switch, self.call, self.call]
        kinds += [self.string, self.oddity, self.cold_part]
        self.plain()
        for _ in range(self.random.randrange(1, 3) if depth else 0):
            self.random.choice(kinds)(depth - 1)
            if self.random.random() < 0.5:
                self.use_flags()  # whatever came before kept them
            self.plain()

    def branch(self, depth):
        other, end = self.label(), self.label()
        self.jump_maybe(other)
        self.block(depth)
        self.emit(f"{self.JUMP} {end}; {other}:" if self.random.random() < 0.5 else f"{other}:")
        self.plain()
        self.emit(end + ":")

    def switch(self, depth):
        cases, end = [self.label() for _ in range(self.random.randrange(1, 6))], self.label()
        self.indirect("jmp", cases)
        for case in cases:
            self.emit(case + ":")
            self.block(depth // 2)
            self.emit(f"{self.JUMP} {end}" if self.random.random() < 0.7 else "")
        self.emit(end + ":")

    def callees(self):
        """Only later functions, so that the program ends."""
        return [f"random_{n}" for n in range(self.function + 1, FUNCTIONS)] + ["random_leaf"]

    def call(self, _):
        if self.random.random() < 0.4:
            self.indirect("call", self.callees())
        else:
            self.emit(f"{self.CALL} {self.random.choice(self.callees())}")

    def cold_part(self, _):
        """A branch to a function named *.cold, which jumps back, as a compiler's does."""
        name, back = f"random_{next(self.numbers)}.cold", self.label()
        self.emit(f"{self.JUMP_IF} {name}; {back}:")
        hot, self.lines = self.lines, []
        self.define(name, lambda: (self.plain(), self.emit(f"{self.JUMP} {back}")))
        self.cold_lines += self.lines
        self.lines = hot

    def define(self, name, write):
        self.lines.append(f".type {name}, @function; {name}:")
        write()
        self.lines.append(f".size {name}, . - {name}")


def program(writer):
    writer.lines.append(".text; .balign 4096; .Lcode:")
    writer.define("random_entry", writer.entry)
    for writer.function in range(FUNCTIONS):
        writer.define(f"random_{writer.function}", writer.body)
    for name, template in writer.HELPERS.items():
        writer.define(name, lambda: writer.emit(template, writer.RESERVED))
    return "\n".join(
        [*writer.lines, *writer.cold_lines, "flag_bits: .quad 0x8d5; .Lcode_end:"]
        + [".data; .balign 4096; data: .skip 4096"]
        + [f"{cell}: .quad 0" for cell in writer.cells]
        + [".Lend: .globl layout; .type layout, @object; .size layout, 32"]
        + ["layout: .quad .Lcode, .Lcode_end, data, .Lend"]
        + ['.section .note.GNU-stack, "", @progbits', ""]
    )
