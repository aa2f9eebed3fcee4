"""Each folder of src includes only what the table in docs/architecture.md allows it. A CPU's
registers stay in its own folders, and no two structs have one name."""

import re
from collections import defaultdict

import pytest
from paths import ROOT

FOLDERS = sorted(path.name for path in (ROOT / "src").iterdir())


def read_table():
    """By folder: the folders and single headers that its row names."""
    table = {}
    text = (ROOT / "docs/architecture.md").read_text()
    for folders, uses in re.findall(r"(?m)^\| (`src/.*?) \|.*\|(.*)\|$", text):
        named = set(re.findall(r"[\w/.]+", uses))
        for folder in re.findall(r"src/(\w+)", folders):
            table[folder] = set(FOLDERS) - named if "but" in named else named
    return table


def allowed(folder):
    """What its row names, and what the folders there may use in turn."""
    table, found, waiting = read_table(), set(), [folder]
    assert folder in table, f"docs/architecture.md has no row for src/{folder}"
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += table.get(name, set()) & set(FOLDERS)
    return found | table[folder]


@pytest.mark.parametrize("folder", FOLDERS)
def test_layer_reaches_only_downward(folder):
    may_use = allowed(folder)
    strays = [
        f"{path.relative_to(ROOT)} includes {header}"
        for path in (ROOT / "src" / folder).rglob("*.[chS]")
        for header in re.findall(r'(?m)^#include "(.*)"', path.read_text())
        if "/" in header and not {header, header.split("/")[0]} & may_use
    ]
    assert strays == []


def sources():
    return [
        (path.relative_to(ROOT / "src"), path.read_text())
        for path in (ROOT / "src").rglob("*.[chS]")
    ]


def cpu_of(path):
    return path.parts[2] if path.parts[:2] == ("engine", "arch") and len(path.parts) > 3 else None


def test_only_the_cpus_own_folders_know_its_headers_and_registers():
    headers = r"#include .(engine/arch/\w+/|cpuid|\w*intrin|asm/prctl|sys/(ucontext|user)|Zydis)"
    registers = r"\b(?i:r[abcd]x|r[sd]i|r[sb]p|r1[0-5])\b|\b(R[89]|RIP|REG_(R\w\w?|EFL))\b"
    others = r"\bx64_|__builtin_ia32|__x86_64__|\ba64_|__aarch64__|(?i:tpidr)"
    strays = [
        f"{path}: {match[0]}"
        for path, text in sources()
        if not cpu_of(path) and not path.is_relative_to("cpu")
        for match in re.finditer("|".join([headers, registers, others]), text)
    ]
    assert strays == []


@pytest.mark.parametrize("cpu", ["x86", "arm64"])
def test_no_two_structs_have_one_name(cpu):
    files = defaultdict(list)
    for path, text in sources():
        if cpu_of(path) not in (None, cpu):
            continue
        for name in re.findall(r"(?m)^(?:static |typedef )?(?:const )?struct (\w+) \{", text):
            files[name].append(str(path))
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
