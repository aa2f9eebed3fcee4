"""Writes small ELF executables, for any CPU, that have just the given code and symbols."""

from writers.gmon import Gmon

EM_386, EM_PPC, EM_PPC64, EM_ARM, EM_X86_64, EM_AARCH64 = 3, 20, 21, 40, 62, 183
GLOBAL_FUNCTION, LOCAL_FUNCTION, LOCAL_LABEL = 0x12, 0x02, 0x00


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
