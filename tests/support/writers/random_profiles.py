"""Seeded random profiles, with recursion, inlining, libraries that call back, threads and two
events, as each way of recording would have made them."""

import random
import zlib
from collections import Counter

from readers.stacks import UNRECORDED
from writers.arc import arc_file

# By line, as `run --stacks`; by function, as `run`; the same past its limit of contexts; arcs with
# recursion levels, as Callgrind; arcs alone.
KINDS = "lines", "functions", "unrecorded", "levels", "arcs"
EVENTS = "Ir", "Misses"
REAL = "main parse eval emit lookup sort_range allocate copy_bytes".split()
INLINED = "peek is_less swap_items".split()
LIBRARY = {"sort_range", "allocate", "copy_bytes", "swap_items"}
LINES = 4


def random_stacks(seed, change=0):
    """A list of (thread, frames, costs). A frame is a tuple of (name, line): a real function, and
    then the calls inlined in it. Each `change` drops a stack and makes another costlier."""
    rng = random.Random(seed)
    stacks = []
    for _ in range(30):
        names = ["main", *(rng.choice(REAL[1:]) for _ in range(rng.randrange(6)))]
        if seed % 2 == 0:
            names = sorted(set(names), key=REAL.index)
        frames = [
            tuple(
                (name, 10 * (REAL + INLINED).index(name) + rng.randint(1, LINES))
                for name in [real, *rng.sample(INLINED, rng.choice([0, 0, 1, 2]))]
            )
            for real in names
        ]
        stacks.append((rng.randint(1, 2), frames, (rng.randint(1, 5000), rng.randrange(40))))
    for _ in range(change):
        stacks.pop(rng.randrange(len(stacks)))
        stacks.append(rng.choice(stacks))
    return stacks


class Numbers(dict):
    """Numbers its keys from 1, in the order that they are first asked for."""

    def __missing__(self, key):
        return self.setdefault(key, len(self) + 1)


class Recording:
    """The tables of an .arc file, as they fill up. docs/arc-format.md lists their columns."""

    def __init__(self, kind, folder):
        self.kind, self.folder = kind, folder
        self.strings, self.funcs, self.inlines, self.contexts = (Numbers() for _ in range(4))
        self.tables = {tag: {} for tag in (b"SELF", b"ARCS", b"STSF", b"STCL")}

    def file(self, name):
        return self.strings["/usr/include/lib.h" if name in LIBRARY else f"{self.folder}/prog.c"]

    def func(self, name, depth=0):
        if name == UNRECORDED:
            return self.funcs[0, 0, self.strings[name], 0, 0, 0, 0, 0, 0, 4]
        line, flags = 10 * (REAL + INLINED).index(name) + 1, 2 * (name in INLINED)
        return self.funcs[0, 0, self.strings[name], 0, 0, 1, self.file(name), line, depth, flags]

    def place(self, frame, depth=0):
        inline = 0
        for (outer, line), (inner, _) in zip(frame, frame[1:]):
            inline = self.inlines[inline, self.func(inner), self.file(outer), line]
        return 0, 0, self.func(frame[0][0], depth), inline, self.file(frame[-1][0]), frame[-1][1]

    def add(self, tag, key, *values):
        known = self.tables[tag].get(key, [0] * len(values))
        self.tables[tag][key] = [a + b for a, b in zip(known, values)]

    def add_arcs(self, unit, frames, costs):
        seen, site = Counter(), None
        for frame in frames:
            depth = min(seen[frame[0][0]], self.kind != "arcs")
            seen[frame[0][0]] += 1
            if site:
                self.add(b"ARCS", (*site, unit, self.func(frame[0][0], depth)), 1, *costs)
            site = self.place(frame, depth)
        self.add(b"SELF", (*site, unit, 0), *costs)

    def add_stack(self, unit, frames, costs):
        context, site, name = 0, (0,) * 6, None
        for frame in frames:
            if self.kind == "lines" or frame[0][0] != name:
                name = frame[0][0]
                key = (*site, context, self.func(name))
                is_chosen = zlib.crc32(repr(key).encode()) % 6 == 0
                if self.kind == "unrecorded" and context and is_chosen:
                    name = UNRECORDED
                    key = 0, 0, site[2], 0, 0, 0, context, self.func(name)
                context = self.contexts[key]
            if frame is not frames[0]:
                self.add(b"STCL", (unit, context), 1)
            if name == UNRECORDED:
                break
            site = self.place(frame)
        place = site if self.kind == "lines" else (0, 0, self.func(name), 0, 0, 0)
        self.add(b"STSF", (*place, unit, context), *costs)


def write_random_profile(path, seed, kind, change=0):
    """Writes an .arc file of one of KINDS, and its source, prog.c, beside it. Profiles of one seed
    are of one run; with a `change` above 0, of a run that differs a little. Odd seeds recurse."""
    source = path.with_name("prog.c")
    if not source.exists():
        source.write_text("".join(f"line_{n}();\n" for n in range(1, 10 * len(REAL + INLINED))))
    r = Recording(kind, path.parent)
    has_stacks = kind in KINDS[:3]
    for unit, frames, costs in random_stacks(seed, change):
        r.add_arcs(unit, frames, costs)
        if has_stacks:
            r.add_stack(unit, frames, costs)
    # It has calls; recursion depths; stacks; and those by function, not by line.
    flags = 1 | 2 * (kind != "arcs") | 4 * has_stacks | 32 * (kind in KINDS[1:3])
    events = [number for name in EVENTS for number in (r.strings[name], 0, 0, 0, 0, 0)]
    head = [flags, len(EVENTS), *events, 1, r.strings["command"], r.strings["./prog"], 0]
    things = {
        b"OBJS": [(r.strings[f"{path.parent}/prog"], 0)],
        b"FUNC": r.funcs,
        b"INLN": r.inlines,
        b"UNIT": [(1, 100, 0, thread, 0, 0, r.strings["./prog"], 0, 0) for thread in (1, 2)],
        b"CTXT": r.contexts,
    }
    tables = {tag: dict.fromkeys(keys, []) for tag, keys in things.items()} | r.tables
    path.write_bytes(arc_file(r.strings, head, tables))
    return path
