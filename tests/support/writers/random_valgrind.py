"""Seeded random Cachegrind and Callgrind files, and source files to go with them."""

import os
import random

EVENTS = ["Ir", "Dr", "AVeryLongEventName", "Bc"]
FILES = ["a.c", "sub/b.c", "c.h", "missing.c", "???"]


def write_sources(folder, length=60):
    (folder / "sub").mkdir(exist_ok=True)
    for name in FILES[:3]:
        (folder / name).write_text("".join(f"\t{name} line {n + 1}\n" for n in range(length)))
        os.utime(folder / name, (1e9, 1e9))


def random_costs(rng, count, signed=False):
    def one():
        size = rng.randrange(10 ** rng.randint(3, 8))
        return -size if signed and rng.random() < 0.3 else size

    return [one() if n == 0 or rng.random() < 0.6 else 0 for n in range(count)]


def random_cachegrind(seed, events, last_line=60, signed=False):
    rng = random.Random(seed)
    lines, totals = [], [0] * events
    for _ in range(rng.randint(1, 12)):
        lines += [f"fl={rng.choice(FILES)}", f"fn={rng.choice('fghij')}{rng.randint(1, 2)}"]
        for _ in range(rng.randint(1, 4)):
            costs = random_costs(rng, events, signed)
            totals = [a + b for a, b in zip(totals, costs)]
            lines.append(" ".join(map(str, [rng.randint(0, last_line), *costs])))
    header = [f"desc: I1 cache: {rng.randint(1, 2)}", f"cmd: ./p {rng.randint(1, 2)}"]
    header.append("events: " + " ".join(EVENTS[:events]))
    return "\n".join([*header, *lines, "summary: " + " ".join(map(str, totals))]) + "\n"


def random_callgrind(seed, events):
    """Calls go to later functions only, so there is no recursion."""
    rng = random.Random(seed)
    functions = [(f"f{n}", rng.choice(FILES), rng.choice(["/p", "/lib.so"])) for n in range(8)]
    lines, totals = [], [0] * events

    def cost_line(costs):
        while len(costs) > 1 and not costs[-1]:
            costs = costs[:-1]
        return " ".join(map(str, [rng.randint(0, 60), *costs]))

    for index, (name, file, binary) in enumerate(functions):
        lines += [f"ob={binary}", f"fl={file}", f"fn={name}"]
        for _ in range(rng.randint(1, 6)):
            if rng.random() < 0.2:
                lines.append(f"fi={rng.choice(FILES)}")
            costs = random_costs(rng, events)
            totals = [a + b for a, b in zip(totals, costs)]
            lines.append(cost_line(costs))
            for callee in rng.choices(functions[index + 1:] or [None], k=rng.randint(0, 2)):
                if callee:
                    lines += [f"cob={callee[2]}", f"cfi={callee[1]}", f"cfn={callee[0]}"]
                    lines += [f"calls={rng.randint(1, 5000)} 1"]
                    lines += [cost_line(random_costs(rng, events))]
    header = ["# callgrind format", "version: 1", "creator: callgrind-3.27.1", "pid: 7"]
    header += ["cmd:  ./p", "part: 1", "desc: Trigger: end", "positions: line"]
    header += ["events: " + " ".join(EVENTS[:events]), "summary: " + " ".join(map(str, totals))]
    return "\n".join([*header, *lines, "totals: " + " ".join(map(str, totals))]) + "\n"
