"""Writes the records of a short run, for fuzz_perf_records.c, into the folder argv[1]."""

import struct
import sys
from pathlib import Path

# From linux/perf_event.h.
LOST, COMM, EXIT, THROTTLE, FORK, SAMPLE, MMAP2 = 2, 3, 4, 5, 7, 9, 10
IN_KERNEL, IN_USER, IS_EXEC, HAS_BUILD_ID = 1, 2, 1 << 13, 1 << 14

PID, TID, CHILD = 7, 8, 9
CODE, LIBRARY, GENERATED, STACK = 0x1000, 0x3000, 0x5000, 0x9000
# How many registers a sample has, and the places of the frame pointer, stack pointer and pc.
CPUS = {"x86_64": (17, 6, 7, 8), "aarch64": (33, 29, 31, 32)}


def record(kind: int, misc: int, layout: str, *fields: object) -> bytes:
    body = struct.pack("=" + layout, *fields)
    if kind != SAMPLE:
        body += struct.pack("=IIQ", PID, PID, 1000)  # whose it is, and its time
    return struct.pack("=IHH", kind, misc, 8 + len(body)) + body


def mapping(start: int, path: bytes, misc: int = 0) -> bytes:
    return record(MMAP2, misc, "II3Q24s8x16s", PID, PID, start, 0x1000, 0, b"\4\0\0\0abcd", path)


def sample(cpu: str, pid: int, tid: int, pc: int, kernel_frames: int = 0) -> bytes:
    """Its stack has two frames that a frame pointer links."""
    count, *places = CPUS[cpu]
    known = dict(zip(places, (STACK, STACK, pc)))
    registers = (known.get(place, 0) for place in range(count))
    stack = struct.pack("=4Q", STACK + 16, CODE + 5, 0, LIBRARY + 5)
    return record(
        SAMPLE, IN_KERNEL if kernel_frames else IN_USER, f"IIQQ{kernel_frames}QQ{count}QQ32sQ",
        pid, tid, 1000, kernel_frames, *range(1, kernel_frames + 1), 2, *registers, 32, stack, 32,
    )


def short_run(cpu: str) -> bytes:
    return b"".join([
        record(COMM, IS_EXEC, "II8s", PID, PID, b"a"),
        mapping(CODE, b"/a"),
        mapping(LIBRARY, b"/lib.so", HAS_BUILD_ID),
        mapping(GENERATED, b"//anon"),
        mapping(GENERATED + 0x1000, b"/jit-7.dump"),
        mapping(GENERATED + 0x2000, b"[vdso]"),
        sample(cpu, PID, PID, CODE),
        record(FORK, 0, "4IQ", PID, PID, TID, PID, 0),
        record(COMM, 0, "II8s", PID, TID, b"worker"),
        sample(cpu, PID, TID, GENERATED, kernel_frames=3),
        record(FORK, 0, "4IQ", CHILD, PID, CHILD, PID, 0),
        record(LOST, 0, "2Q", 1, 20),
        record(THROTTLE, 0, "3Q", 0, 1, 1),
        sample(cpu, CHILD, CHILD, LIBRARY),
        record(EXIT, 0, "4IQ", CHILD, PID, CHILD, PID, 0),
    ])


for name in CPUS:
    Path(sys.argv[1], name).write_bytes(short_run(name))
