"""What the tests of readers and exports share."""

import struct
from collections import Counter

from support import TESTS, arcprof, report_json

FIXTURES = TESTS / "fixtures" / "formats"
ESTIMATED = "[estimated from call arcs]"


def write(folder, content, name="profile"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, *options):
    return report_json(*options, write(folder, content))


def refusal(path):
    """The message with which a file is refused, which must name it and a remedy."""
    done = arcprof("report", path, status=2)
    assert not done.stdout and path.name in done.stderr and "to fix: " in done.stderr
    return done.stderr


def costs(report, kind="self", event=None):
    """By function name, leaving out zeros."""
    sums = Counter()
    for function in report["functions"]:
        sums[function["name"]] += function[kind][event or report["events"][0]]
    return {name: cost for name, cost in sums.items() if cost}


def calls(report):
    return {(arc["caller"], arc["callee"]): arc["calls"] for arc in report["arcs"]}


def figures(report):
    """All that a report says of costs, whatever the order of its rows."""
    functions = [[row[key] for key in ("name", "self", "inclusive")] for row in report["functions"]]
    return report["totals"], sorted(functions, key=str), calls(report)


def export(to, *arguments, **options):
    return arcprof("export", "--to", to, *arguments, **options).stdout


def parse_folded(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[stack] += int(count)
    return stacks


def varint(value):
    value &= (1 << 64) - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """A protobuf message from pairs of a field number and an integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def inlined_pprof():
    """main calls work at line 5, and work has step inlined at line 21. Strings come last."""
    strings = [b"", b"cpu", b"nanoseconds", b"main", b"_Z4workv", b"step", b"a.c", b"step.h"]

    def location(number, *lines):
        return 4, message((1, number), *((4, message((1, f), (2, line))) for f, line in lines))

    return message(
        (1, message((1, 1), (2, 2))),
        (2, message((1, bytes([3, 1])), (2, bytes([70])))),
        (2, message((1, 2), (1, 1), (2, 20))),
        (2, message((1, 1), (2, 10))),
        location(1, (1, 5)),
        location(2, (2, 20)),
        location(3, (3, 2), (2, 21)),
        (5, message((1, 1), (2, 3), (4, 6))),
        (5, message((1, 2), (3, 4), (4, 6))),
        (5, message((1, 3), (2, 5), (4, 7))),
        *((6, string) for string in strings),
    )


def gperftools(samples, maps, layout="<Q"):
    words = [0, 3, 0, 10000, 0]
    for count, *addresses in [*samples, (0, 0)]:
        words += [count, len(addresses), *addresses]
    return struct.pack(f"{layout[0]}{len(words)}{layout[1]}", *words) + maps.encode()
