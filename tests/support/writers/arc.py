"""Encodes version 1 of the .arc format from docs/arc-format.md, without arcprof's own writer."""

import struct
import zlib

from writers.pprof import varint


def signed_varint(value):
    return varint(2 * value if value >= 0 else -2 * value - 1)


def table(rows):
    """`rows` maps keys to lists of values. Each row is written as its difference from the last."""
    key, values = next(iter(rows.items()))
    data, last = varint(len(key)) + varint(len(values)), ([0] * len(key), [0] * len(values))
    for key, values in rows.items():
        for first in range(0, len(key), 8):
            changes = [a - b for a, b in zip(key[first:], last[0][first:])][:8]
            data += bytes([sum(1 << n for n, change in enumerate(changes) if change)])
            data += b"".join(signed_varint(change) for change in changes if change)
        data += b"".join(signed_varint(a - b) for a, b in zip(values, last[1]))
        last = key, values
    return data


def arc_file(strings, head, tables):
    """`head` is the numbers of the HEAD section, and `tables` maps each section's tag to rows."""
    sections = [
        (b"STRS", b"".join(text.encode() + b"\0" for text in strings)),
        (b"HEAD", b"".join(map(varint, head))),
        *((tag, table(rows)) for tag, rows in tables.items() if rows),
        (b"DONE", b""),
    ]
    data = b"\x89ARC\r\n\x1a\n" + struct.pack("<I", 1)
    checksum = zlib.crc32(data)
    for tag, payload in sections:
        part = tag + struct.pack("<II", len(payload), len(payload)) + payload
        checksum = zlib.crc32(part, checksum)
        data += part + struct.pack("<I", checksum)
    return data
