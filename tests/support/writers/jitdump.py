"""Writes the jitdump files of JIT compilers."""

import struct

V8_MARK = 0xDEADBEEF


def jitdump(*records, mark=0):
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, mark, 1, 0, 0) + b"".join(records)


def record(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def load(start, size, name, serial=0):
    head = struct.pack("<2I4Q", 1, 1, start, start, size, serial)
    return record(0, head + name.encode() + b"\0" + bytes(size))


def move(old, new, size, serial):
    return record(1, struct.pack("<2I5Q", 1, 1, new, old, new, size, serial))


def lines(start, *rows):
    """Each row is an offset, a line and the bytes of a file name."""
    entries = (struct.pack("<QII", start + at, line, 0) + file + b"\0" for at, line, file in rows)
    return record(2, struct.pack("<2Q", start, len(rows)) + b"".join(entries))
