"""Writes and reads gmon.out files, and makes small ELF files to go with them."""

import random
import re
import struct
from dataclasses import dataclass, field

from commands import run

EM_386, EM_PPC, EM_PPC64, EM_ARM, EM_X86_64, EM_AARCH64 = 3, 20, 21, 40, 62, 183
GLOBAL_FUNCTION, LOCAL_FUNCTION, LOCAL_LABEL = 0x12, 0x02, 0x00


@dataclass
class Gmon:
    """Histograms are (low, high, bins), arcs (caller, callee, calls), blocks (address, count)."""

    histograms: list = field(default_factory=list)
    arcs: list = field(default_factory=list)
    blocks: list = field(default_factory=list)
    width: int = 8
    order: str = "<"
    rate: int = 100
    unit: bytes = b"seconds"

    def pack(self, form, *values):
        return struct.pack(self.order + form.replace("P", "Q" if self.width == 8 else "I"), *values)

    def gnu(self):
        parts = [b"gmon", self.pack("I12x", 1)]
        for low, high, bins in self.histograms:
            header = (0, low, high, len(bins), self.rate, self.unit, self.unit[:1])
            parts += [self.pack("BPPII15sc", *header), self.pack(f"{len(bins)}H", *bins)]
        parts += [self.pack("BPPI", 1, *arc) for arc in self.arcs]
        if self.blocks:
            parts.append(self.pack("BI", 2, len(self.blocks)))
            parts += [self.pack("PP", *block) for block in self.blocks]
        return b"".join(parts)

    def _bsd(self, rest_of_header, bin_form):
        [(low, high, bins)] = self.histograms
        body = rest_of_header + self.pack(f"{len(bins)}{bin_form}", *bins)
        arcs = b"".join(self.pack("PPP", *arc) for arc in self.arcs)
        return self.pack("PPI", low, high, 2 * self.width + 4 + len(body)) + body + arcs

    def bsd44(self, bin_type=0):
        form = {0: "H", 8: "B", 16: "H", 32: "I", 64: "Q"}[abs(bin_type)]
        return self._bsd(self.pack("IIi8x", 0x51879, self.rate, bin_type), form)

    def old_bsd(self, padded=True):
        return self._bsd(bytes(self.width - 4 if padded else 0), "H")


def read_gmon(path):
    """Read what glibc writes on a 64-bit little-endian machine."""
    data = path.read_bytes()
    low, high, count = struct.unpack_from("<QQI", data, 21)
    bins = list(struct.unpack_from(f"<{count}H", data, 61))
    return Gmon([(low, high, bins)], list(struct.iter_unpack("<xQQI", data[61 + 2 * count:])))


def symbols_of(program):
    """The code symbols that have a size, as {name: (address, size)}."""
    rows = [line.split() for line in run("nm", "-S", program).stdout.splitlines()]
    return {r[3]: (int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tTW"}


def sprinkle(gmon, ranges, seed):
    """Replace the samples with seeded ones inside the ranges, so that no test waits for time."""
    chance = random.Random(seed)
    low, high, bins = gmon.histograms[0]
    bins[:] = [0] * len(bins)
    for address, size in ranges:
        for _ in range(chance.choice([0, 0, 1, 3]) if size > 16 else 0):
            spot = address + 6 + chance.randrange(size - 12)
            bins[(spot - low) * len(bins) // (high - low)] += chance.choice([1, 1, 2, 7, 40])


def elf(symbols, width=8, order="<", machine=EM_X86_64, code=bytes(0x400), descriptors=()):
    """An executable with `code` at 0x1000 and a .opd at 0x800. Symbols are (name, value, info)."""
    pack = Gmon(width=width, order=order).pack
    symbols = sorted(symbols, key=lambda symbol: symbol[2] >> 4)
    names, table = bytearray(b"\0.text\0.opd\0.symtab\0.strtab\0"), [bytes(8 + 2 * width)]
    for name, value, info in symbols:
        section = 1 if value >= 0x1000 else 2
        table.append(pack("IBBHPP", len(names), info, 0, section, value, 0) if width == 8
                     else pack("IPPBBH", len(names), value, 0, info, 0, section))
        names += name.encode() + b"\0"
    opd = b"".join(pack("PPP", entry, 0, 0) for entry in descriptors)
    first_global = 1 + sum(info >> 4 == 0 for _, _, info in symbols)
    body, headers = bytearray(code), [bytes(16 + 6 * width)]
    headers.append(pack("IIPPPPIIPP", 1, 1, 6, 0x1000, 0x1000, len(code), 0, 0, 4, 0))
    headers.append(pack("IIPPPPIIPP", 7, 1, 3, 0x800, 0x800, len(opd), 0, 0, 8, 0))
    for name, kind, data, link in [(12, 2, b"".join(table), 4), (20, 3, names, 0)]:
        body += bytes(-len(body) % 8)
        place = (0x1000 + len(body), len(data), link, link and first_global)
        headers.append(pack("IIPPPPIIPP", name, kind, 0, 0, *place, 1, link and len(table[0])))
        body += data
    body += bytes(-len(body) % 8)
    size, header_size = 0x1000 + len(code), 40 + 3 * width
    segment = (pack("IIPPPPPP", 1, 5, 0, 0, 0, size, size, 0x1000) if width == 8
               else pack("IPPPPPIP", 1, 0, 0, 0, size, size, 5, 0x1000))
    header = b"\x7fELF" + pack("BBB9x", width // 4, 1 if order == "<" else 2, 1)
    header += pack("HHIPPPI", 2, machine, 1, 0x1000, header_size, 0x1000 + len(body), 0)
    header += pack("6H", header_size, len(segment), 1, len(headers[0]), len(headers), 4)
    front = (header + segment).ljust(0x800, b"\0") + opd.ljust(0x800, b"\0")
    return front + body + b"".join(headers)


def flat_rows(report):
    """The flat profile of a GNU-style report, as {name: (self cost, calls or None)}."""
    row = r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(?:(\d+) +[\d.]+ +[\d.]+ +)?(\S.*)$"
    rows = re.findall(row, report.split("\f")[0], re.M)
    return {name: (float(cost), int(calls) if calls else None) for cost, calls, name in rows}
