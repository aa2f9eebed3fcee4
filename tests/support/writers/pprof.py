"""Writes the files that pprof reads: its protobuf, and the CPU profiles of gperftools."""

import struct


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
