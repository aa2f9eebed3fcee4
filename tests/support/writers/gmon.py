"""Writes and reads gmon.out files."""

import random
import struct
from dataclasses import dataclass, field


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


def sprinkle(gmon, ranges, seed):
    """Replace the samples with seeded ones inside the ranges, so that no test waits for time."""
    chance = random.Random(seed)
    low, high, bins = gmon.histograms[0]
    bins[:] = [0] * len(bins)
    for address, size in ranges:
        for _ in range(chance.choice([0, 0, 1, 3]) if size > 16 else 0):
            spot = address + 6 + chance.randrange(size - 12)
            bins[(spot - low) * len(bins) // (high - low)] += chance.choice([1, 1, 2, 7, 40])
