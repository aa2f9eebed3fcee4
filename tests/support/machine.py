"""The machine whose programs are tested: this one, or the one that scripts/arm/machine.sh emulates.

Under emulation the tests themselves and the compilers still run here. Any AArch64 program that a
test starts goes to the emulated machine, so one test serves both CPUs. A test that is about one CPU
is marked `cpu("x86_64")` or `cpu("aarch64")`, and is left out on the other.
"""

import functools
import os
import platform
import subprocess
from pathlib import Path

import pytest

EMULATED = os.environ.get("ARCPROF_MACHINE", "")
IS_QEMU_USER = EMULATED.startswith("user")
PATIENCE = 5 if EMULATED else 1  # multiplies the time after which a command is taken to hang
CPU = "aarch64" if EMULATED else platform.machine()
ON_MACHINE = ["on-arm"] if EMULATED else []  # goes before a program that is to be found there
on_x86_64 = pytest.mark.cpu("x86_64")


def for_x86_64(*values):
    """One case of `parametrize`."""
    return pytest.param(*values, marks=on_x86_64)


def is_foreign(program, cwd):
    path = Path(cwd or ".", program)
    if not (os.sep in os.fspath(program) and path.is_file()):
        return False
    with path.open("rb") as file:
        header = file.read(20)
    return header.startswith(b"\x7fELF") and header.endswith(b"\xb7\0")  # EM_AARCH64


class EmulatedPopen(subprocess.Popen):
    def __init__(self, command, *arguments, **options):
        if isinstance(command, (list, tuple)) and is_foreign(command[0], options.get("cwd")):
            command = [*ON_MACHINE, *command]
        super().__init__(command, *arguments, **options)


def take_hardware_faults():
    """What the `strict` machine has noticed since this was last called."""
    if EMULATED != "strict":
        return ""
    with open(os.environ["ARCPROF_ARM_FAULTS"], "r+") as log:
        faults = log.read()
        log.truncate(0)
    return faults


@functools.cache
def cpu_flags():
    """As /proc/cpuinfo names them. Under qemu-user that file is the host's."""
    if IS_QEMU_USER:
        return {"atomics", "paca", "bti", "sve", "sve2", "sme"}
    return set(subprocess.check_output([*ON_MACHINE, "cat", "/proc/cpuinfo"], text=True).split())
