"""Writes scripts for fuzz_recorder.c, in which an engine behaves, into the folder argv[1]."""

import re
import struct
import sys
from pathlib import Path

HEADER = (Path(__file__).parents[2] / "src/protocol/records.h").read_text()
TYPES = re.findall(r"(?m)^    RECORD_(\w+),", HEADER)
ROOT, THREAD, CHILD, CHILD_THREAD, NEXT_IMAGE = 1, 2, 3, 4, 5
BY_CONTEXT, LANDING, TABLE, STOPPED = 1 << 31, 0x1234, 32, 0x706F7473
SERVE, DUMP_LIVE = bytes([2]), bytes([4 * ROOT + 3])


def record(kind: str, layout: str = "", *fields: object, block: int = ROOT) -> bytes:
    body = struct.pack("<" + layout, *fields)
    return bytes([4 * block, TYPES.index(kind), len(body)]) + body


def write(block: int, part: int, offset: int, layout: str, *fields: object) -> bytes:
    body = struct.pack("<" + layout, *fields)
    return struct.pack("<BBHB", 4 * block + 1, part, offset, len(body)) + body


def code(by_context: int) -> bytes:
    """A root calls one function, which calls another."""
    return b"".join([
        record("FUNC", "QI2H", 0x1000, 0, 0, 0),
        record("FUNC", "QI2H", 0x2000, 0, 0, 0),
        record("FRAGMENT", "QQII4B24s", 0x1000, 0, 1, 0, 0, 2, 0, 0, b"\2\3\5\0"),
        record("FRAGMENT", "QQII4B24s", 0x2000, 0, 2, 1, 2, 1, 1, 1, b"\1\0"),
        record("FRAGMENT", "QQII4B24s", 0x1007, 0, 1, 2, 1, 1, 0, 0, b"\1\1"),
        record("ARC", "Q6I", 0, 0 | by_context, 0, 0, 0, 1, 0),
        record("ARC", "Q6I", 0x1002, 8 | by_context, 1, 2, 1, 2, LANDING),
        record("EXIT", "Q3I", 0x1000, 16 | by_context, 3, 1),
        record("COST", "4I", 17, 1, 0, 1),
    ])


def counts(block: int) -> bytes:
    """The block's header, its counters, its context table and an open call."""
    root, first, second = 2, 4, 8
    entries = [0, 0, 0, root, 1, 0, root | 2 << 24, first, 1, 0, 9, 0]
    entries += [2, 0, first | 2 << 24, second, 3, 0, 3, 0, 3, 0, first | 1 << 24, 0, 2, 0]
    return b"".join([
        write(block, 0, 12, "I2q2I16s4I", STOPPED, 9, 1, 0, 1, b"name", 1, TABLE, 1, 13),
        write(block, 2, 0, "18q", 1, 9, *[0] * 6, 3, 3, *[0] * 6, 2, 1),
        write(block, 2, 8 * TABLE, "26I", *entries),
        write(block, 3, 0, "2Q4Iq", 1 << 16, 0, 0, 1, 0, root, 0),
        write(block, 3, 40, "2Q4Iq", LANDING, 0, 0, 0, 0, second, 0),
    ])


def script(mode: int) -> bytes:
    start = "IIB3xI2s", 7, 6, 0, 2, b"a"
    return b"".join([
        bytes([mode]),
        record("START", *start),
        record("OBJECT", "7QiI4s", 0x1000, 0x2000, 0, 0, 0, 0, 0, -1, 0, b"/x"),
        record("THREAD_START", "QII", THREAD, 7, 1),
        code(BY_CONTEXT if mode % 3 else 0),
        counts(THREAD),
        record("FORK", "QI", CHILD, 0),
        record("FORKED", "QI", CHILD, 8),
        record("DUMP", "QII2s", THREAD, 1, 2, b""),
        SERVE + DUMP_LIVE,
        record("THREAD_START", "QII", CHILD_THREAD, 8, 1, block=CHILD),
        counts(CHILD_THREAD),
        record("EXEC", "5QIB63sI2s", NEXT_IMAGE, 0, 0, 0, 0, 8, 0, b"", 2, b"b", block=CHILD),
        record("FLUSH", "QII", THREAD, 7, 1),
        SERVE,
        record("START", *start, block=NEXT_IMAGE),
        record("RECYCLE", "I", 1),
        record("THREAD_END", "QII", THREAD, 7, 1),
        record("END", "iiQI", 0, 0, 0, 0),
    ])


for number in 0, 1, 2, 32, 76, 145, 194:
    Path(sys.argv[1], f"script-{number}").write_bytes(script(number))
