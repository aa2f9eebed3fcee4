"""The tables of src/cpu/a64 say of random instructions what objdump's text of them says."""

import json
import random
import re
import subprocess

import pytest
from commands import run
from paths import READER_BUILD

pytestmark = pytest.mark.cpu("aarch64")

VECTOR, ZERO_BLOCK = 32, 64  # bytes
# As the enums of src/cpu/a64/access.h number them.
NONE, PLAIN, EXCLUSIVE, ATOMIC, PREDICATED, GATHERED, ZEROED, OPEN_ENDED = range(8)
SP, PC, NO_REGISTER, Z0 = range(31, 35)
BYTES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
ATOMICS = r"(cas|swp|(ld|st)(add|clr|eor|set|[su]max|[su]min))a?l?[bh]?|caspa?l?"
# The kind of operation, as a64-tool numbers it; how many each lane counts; and the mnemonics.
OPERATIONS = [
    (1, 1, r"f(add[pav]?|subr?|n?mul|mulx|abd|scale|(max|min)(nm)?[pv]?|recpe|rsqrte|cadd|tsmul)"),
    (2, 2, r"fn?m(add|sub|la|ls|ad|sb)|frecps|frsqrts|fcmla|ftmad|b?fml[as]l[2bt]?"),
    (2, 4, r"bfdot|fmmla"),
    (2, 8, r"bfmmla"),
    (3, 1, r"fdivr?"),
    (4, 1, r"fsqrt"),
    (5, 1, r"fexpa"),
]


def random_words():
    """Most encodings are no instruction, and rare ones have fields of all zeros or all ones."""
    rng = random.Random(1)
    groups = [(0x0A000000, 0x08000000), (0x0E000000, 0x0E000000), (0x9E000000, 0x84000000),
              (0xFE000000, 0x64000000), (0x9C000000, 0x0C000000), (0, 0)]
    for mask, value in groups * 12000:
        word = rng.getrandbits(32)
        for field in 0x001F0000, 0x00007C00:
            word = rng.choice([word, word, word, word & ~field, word | field])
        yield word & ~mask | value
    for top in 0x0420B800, 0x0E20C800, 0x2E20C800, 0x5E20C800, 0x7E20C800, 0x4E20C800, 0x6E20C800:
        yield from (top | size << 22 | low << 16 | op << 12
                    for size in range(4) for low in range(32) for op in range(4))
    yield from (0x65000000 | middle << 10 | 0x41 for middle in range(1 << 14))
    yield from (0x1E21C000, 0x1E61C000, 0x1EE1C000, 0xD50B7423, 0xD50B7483, 0xF83FD040, 0xF83F9040)


@pytest.fixture(scope="module")
def instructions(tmp_path_factory):
    """Of each that objdump knows: the mnemonic, the operands and our answers."""
    path = tmp_path_factory.mktemp("a64") / "code"
    path.write_bytes(b"".join(word.to_bytes(4, "little") for word in random_words()))
    listing = run("objdump", "-Dz", "-b", "binary", "-m", "aarch64", path).stdout
    rows = re.findall(r"(?m)^ *(\w+):\t\w{8} \t(\S+)\t?(.*?)\s*(?://.*)?$", listing)
    with path.open("rb") as code:
        answers = subprocess.check_output([READER_BUILD / "a64-tool", str(VECTOR)], stdin=code)
    return [
        (name, operands, {"pc": int(address, 16), **json.loads(answer)})
        for (address, name, operands), answer in zip(rows, answers.splitlines(), strict=True)
        if name != ".inst" and not re.search(r"\bz[at]|\bpn\d", operands)  # SME
    ]


def register(name):
    special = {"sp": SP, "xzr": NO_REGISTER, "wzr": NO_REGISTER}
    return special.get(name) or int(re.search(r"\d+", name)[0]) + Z0 * (name[0] == "z")


def lanes_and_size(name, data):
    """`data` is the operands before the address."""
    if listed := re.match(r"\{[vz](\d+)\.(\d*)(\w)(?:.*\D(\d+)\.\w+)?\}", data):
        count = (int(listed[4] or listed[1]) - int(listed[1])) % 32 + 1
        if data[1] == "v":
            return 0, count * BYTES[listed[3]] * (1 if name[-1] == "r" else int(listed[2] or 1))
        if re.fullmatch(r"ld1rs?[bhwd]", name):
            return 0, BYTES[name[-1]]
        lanes = {"ld1rq": 16, "ld1ro": 32}.get(name[:5], VECTOR) // BYTES[listed[3]]
        return lanes, count * lanes * BYTES[name[-1]]
    if fixed := 64 if "64b" in name else {"stzg": 16, "stz2g": 32}.get(name):
        return 0, fixed
    first = data.split(", ")[1 if re.match(r"stl?x", name) else 0][0]
    each = {"z": VECTOR, "p": VECTOR // 8}.get(first) or BYTES[first]
    each = BYTES[name[-1]] if name[-1] in "bhw" and name != "ldrab" else each
    return 0, each * (2 if re.match(r"casp|(ld|st)([al]?x|n|g)?p", name) else 1)


def access_kind(name, lanes, address):
    if lanes:
        return GATHERED if re.search(r"z\d", address) else PREDICATED
    if re.fullmatch(ATOMICS, name):
        return ATOMIC
    return EXCLUSIVE if re.match(r"(ld|st)[al]?x", name) else PLAIN


def expected_address(address, after, register_bytes):
    base, *rest = address.split(", ")
    index = rest[0] if rest and rest[0][0] != "#" else "xzr"
    offset = int(rest[0][1:], 0) if rest and rest[0][0] == "#" else 0
    shift = re.search(r"(?:lsl|xt\w) #(\d)", address)
    return {
        "base": register(base), "index": register(index), "shift": int(shift[1]) if shift else 0,
        "extension": 1 if "uxtw" in address else 2 if "sxtw" in address else 0,
        "offset": offset * (register_bytes if "mul vl" in address else 1),
        "moves_base": bool(after),
        "step": offset if after == "!" else int(after[3:]) if "#" in after else 0,
    }


def expected_access(name, operands, pc):
    if name == "dc" and re.match("g?zva", operands):
        return {"kind": ZEROED, "size": ZERO_BLOCK, "base": register(operands.split()[1])}
    if re.match(r"cpy|set[gpme]", name) and "[" in operands:
        return {"kind": OPEN_ENDED, "reads": name[0] == "c", "base": register(operands)}
    if not re.match("ld|st|cas|swp", name) or re.fullmatch(r"(ld|st2?|stz(?=gm))gm?", name):
        return {"kind": NONE, "size": 0}
    if "[" not in operands:
        data, target = operands.split(", ")
        offset = (int(target, 16) - pc + 2**31) % 2**32 - 2**31
        return {"kind": PLAIN, "base": PC, "offset": offset, "size": lanes_and_size(name, data)[1]}
    data, address, after = re.fullmatch(r"(.*), \[(.*)\](.*)", operands).groups()
    lanes, size = lanes_and_size(name, data)
    kind = access_kind(name, lanes, address)
    registers = int(name[2]) if re.match(r"..[234]", name) else 1
    predicate = re.search(r", p(\d)", data)
    return {
        "kind": kind, "size": size, "lanes": lanes, "predicate": int(predicate[1]) if lanes else 0,
        "reads": kind == ATOMIC or name[0] == "l", "writes": kind == ATOMIC or name[0] == "s",
        **expected_address(address, after, size // registers),
    }


def expected_arithmetic(name, operands):
    found = [row for row in OPERATIONS if re.fullmatch(row[2], name)]
    if not found:
        return {"operations": 0}
    operation, per_lane, _ = found[0]
    across = re.fullmatch(r"f.*[^i]v|fadda", name)
    shape = operands.split(", ")[-1 if across else 0]
    count, letter = re.fullmatch(r"(?:[vz]\d+\.(\d*))?([hsd])\d*", shape).groups()
    lanes = VECTOR // BYTES[letter] if shape[0] == "z" else int(count or 1)
    widens = re.match(r"bf|fml[as]l", name)
    return {
        "operation": operation, "operations": per_lane * (lanes - bool(across and name[-1] == "v")),
        "precision": 1 if widens else " hsd".index(letter), "is_masked": ", p" in operands,
        "vector_bits": 8 * lanes * BYTES[letter] if "." in shape else 0,
    }


def disagreements(instructions, expect):
    """One for each mnemonic."""
    found = {}
    for name, operands, ours in instructions:
        wrong = {k: (v, ours[k]) for k, v in expect(name, operands, ours).items() if ours[k] != v}
        if wrong:
            found[name] = f"{name} {operands}: {wrong}"
    return "\n".join(found.values())


def test_accesses(instructions):
    assert {ours["kind"] for _, _, ours in instructions} == set(range(OPEN_ENDED + 1))
    assert disagreements(instructions, lambda n, o, ours: expected_access(n, o, ours["pc"])) == ""


def test_arithmetic(instructions):
    assert len({name for name, _, ours in instructions if ours["operations"]}) > 50
    assert disagreements(instructions, lambda n, o, _: expected_arithmetic(n, o)) == ""


def test_lanes_of_integers(instructions):
    def expect(name, operands, _):
        if re.fullmatch(r"add|sub|mul|ml[as]|[su](min|max|dot|addl|abd)|cmeq", name):
            return {"is_vector": operands[0] in "vz"}
        return {"is_vector": False} if re.match(r"ld|st|mov$|dup$|zip|eor$|orr$", name) else {}

    assert disagreements(instructions, expect) == ""
