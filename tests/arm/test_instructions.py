"""The engine's decoder and encoder, against objdump; and the instructions of the engine itself."""

import random
import re
import struct

import pytest
from commands import run
from needs import needs_engine
from paths import BUILD, ROOT, TESTS

pytestmark = pytest.mark.cpu("aarch64")

ARM64 = ROOT / "src/engine/arch/arm64"
KINDS = {
    r"b|bc?\.(al|nv)": "jump",
    r"bc?\.\w+|[ct]bn?z": "branch",
    r"bl": "call",
    r"br(a[ab]z?)?": "indirect_jump",
    r"blr(a[ab]z?)?": "indirect_call",
    r"ret(a[ab])?": "return",
    r"svc": "syscall",
    r"brk": "breakpoint",
    r"lda?x(r[bh]?|p)": "load_exclusive",
    r"stl?x(r[bh]?|p)": "store_exclusive",
    r"eret(a[ab])?|drps": "invalid",
    r".*": "copied",
}
# These use registers that their text leaves out.
IMPLIED = {
    r"(pac|aut)i[ab]1716": {16, 17},
    r"(pac|aut)i[ab](sp|z)|xpaclri": {30},
}


def build_with_isa(name, folder):
    sources = [TESTS / f"programs/arm64/{name}.c", ARM64 / "isa/decode.c", ARM64 / "isa/encode.c"]
    run("gcc", "-O1", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ARM64}", *sources, "-o", folder / name)
    return folder / name


def disassemble(*arguments):
    text = run("objdump", "--no-show-raw-insn", *arguments).stdout
    lines = re.findall(r"(?m)^ *([0-9a-f]+):\t(\S+)\t?(.*?)\s*(?://.*)?$", text)
    return [(int(address, 16), mnemonic, operands) for address, mnemonic, operands in lines]


def raw(path, origin=0):
    """Disassembles a file of bare instructions."""
    return disassemble("-D", "-z", "-b", "binary", "-m", "aarch64", f"--adjust-vma={origin}", path)


def some_words():
    """Random ones; and all hints and branches to registers, which chance would miss."""
    draw = random.Random(1).getrandbits
    words = [draw(32) for _ in range(60000)]
    words += [draw(32) & draw(32) | draw(11) << 21 for _ in range(20000)]
    words += [0xD503201F | hint << 5 for hint in range(128)]
    words += [0x1E200000 | draw(32) & 0x80DF03FF for _ in range(2000)]  # conversions
    words += [0x0E000400 | draw(32) & 0x601F7BFF for _ in range(1000)]  # copies
    for high in range(0xD61F, 0xD800, 0x20):
        for low in (0, 0x1F, 0x800, 0x81F, 0xC1F, 0xBFF, 0xFFF):
            words += [high << 16 | low | rn << 5 for rn in (0, 17, 30)]
    return words


def test_decoder_finds_every_register_and_every_use_of_the_pc(tmp_path):
    words = some_words()
    (tmp_path / "words").write_bytes(struct.pack(f"<{len(words)}I", *words))
    run(build_with_isa("decode_words", tmp_path), tmp_path / "words", tmp_path / "decoded")
    decoded = (tmp_path / "decoded").read_text().splitlines()
    wrong, mnemonics = [], set()
    for (_, mnemonic, operands), line in zip(raw(tmp_path / "words"), decoded, strict=True):
        if mnemonic == ".inst":
            continue
        mnemonics.add(mnemonic)
        kind, named, address, is_scalable = line.split()
        expected = next(k for pattern, k in KINDS.items() if re.fullmatch(pattern, mnemonic))
        used = {int(number) for number in re.findall(r"\b[wx](\d+)\b", operands)}
        used.update(*(set_ for name, set_ in IMPLIED.items() if re.fullmatch(name, mnemonic)))
        # SME's registers for choosing slices include w8 to w11, which the engine never takes.
        missed = {number for number in used if not int(named, 16) >> number & 1} - {8, 9, 10, 11}
        if kind.startswith("indirect") or kind == "return":
            missed = set()  # rewritten
        target = re.search(r"(?:^|, )(0x[0-9a-f]+)$", operands)
        if mnemonic in ("hint", "clrex", "isb"):
            target = None
        if (
            kind != expected
            or missed
            or int(address, 16) != (int(target[1], 16) if target else 0)
            or (re.search(r"\b[zp]\d+\b|\bza", operands) and is_scalable == "0")
        ):
            wrong.append(f"{mnemonic} {operands}: {line}")
    assert not wrong, "\n".join(wrong[:40])
    assert len(mnemonics) > 800


def test_encoder_on_both_sides_of_its_limits(tmp_path):
    wanted = run(build_with_isa("encode_samples", tmp_path), tmp_path / "code").stdout
    wanted = re.split(r"; |\n", wanted.strip())
    for (pc, *text), line in zip(raw(tmp_path / "code", 0x40000000), wanted, strict=True):
        line = re.sub(r" ([-+]0x\w+)$", lambda m: f" {pc + int(m[1], 16):#x}", line)
        assert " ".join(text) == line


@needs_engine
def test_engine_keeps_off_the_vector_registers():
    """They hold the program's values. The compiler's own library might use them too."""
    engine = BUILD / "libexec/arcprof/arcprof-engine"
    text = run("objdump", "-d", "--no-show-raw-insn", engine).stdout
    users = {
        name
        for name, code in re.findall(r"(?s)<([\w.]+)>:\n(.*?)\n\n", text + "\n")
        if re.search(r"\t\w+\t[^<\n]*\b[vqdszp]\d+[,.]", code)
    }
    assert users == {"simd_save", "simd_restore", "scalable_store", "scalable_load"}
