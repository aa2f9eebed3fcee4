"""What the tests of run, sample, valgrind and control share."""

import contextlib
import functools
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from machine import cpu_flags
from support import BUILD, TESTS, compile_program, report_json, require, run

LINKS = BUILD / "libexec/arcprof/bin"
PROGRAMS = TESTS / "programs/record"
LONGEST_WAIT = 60  # seconds

HAS_ENGINE = (BUILD / "libexec/arcprof/arcprof-engine").exists()
needs_engine = pytest.mark.skipif(not HAS_ENGINE, reason="this build has no engine")

_built = {}


def build(factory, source, *flags):
    """Compile a program once for all the tests of this process."""
    if (source, flags) not in _built:
        output = factory.mktemp("program") / source.stem
        _built[source, flags] = compile_program(source, output, "-g", "-pthread", *flags)
    return _built[source, flags]


@functools.cache
def kernel_allows(method):
    """The kernel is asked and not arcprof, or a broken sampler would skip its own tests."""
    with tempfile.TemporaryDirectory() as folder:
        allows = compile_program(TESTS / "programs/process/allows.c", Path(folder) / "allows")
        status = run(allows, method, status=None).returncode
    assert status in (0, 1)
    return status == 0


def allowed_method(method):
    """Skips the test unless this machine lets us sample by that method."""
    if method != "timer" and not kernel_allows(method):
        pytest.skip(f"needs the right to use {method}")
    return method


def allowed_to_attach(method):
    """As allowed_method, for a process that arcprof did not start."""
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if method == "ptrace" and os.geteuid() and yama.exists() and int(yama.read_text()):
        pytest.skip("needs the right to attach by ptrace")
    return allowed_method(method)


def require_namespaces():
    require("unshare")
    if run("unshare", "--mount", "--pid", "--net", "--fork", "true", status=None).returncode:
        pytest.skip("needs the right to make namespaces")


def cpu_has(flag):
    return flag in cpu_flags()


def require_cpu(*flags):
    for flag in flags:
        if not cpu_has(flag):
            pytest.skip(f"needs a CPU with {flag}")


class Report:
    """A profile in any format, as `arcprof report` sees it."""

    def __init__(self, *arguments):
        self.json = report_json(*arguments)
        self.totals = self.json["totals"]
        self.warnings = " ".join(self.json["warnings"])
        self.functions = {f["name"]: f for f in self.json["functions"]}
        self.arcs = {(a["caller"], a["callee"]): a for a in self.json["arcs"]}

    def calls(self, name):
        return self.functions[name]["calls"] if name in self.functions else 0


class Dump:
    """A Callgrind file as it is written, read by other code than arcprof's."""

    def __init__(self, path):
        self.text = path.read_text()
        self.self_cost, self.calls, self.inclusive = Counter(), Counter(), Counter()
        names, function, callee, in_call = {}, None, None, False
        columns = len((self.header("positions") or ["line"])[0].split())
        for line in self.text.splitlines():
            if match := re.fullmatch(r"(c?fn|jfn)=(?:\((\d+)\) ?)?(.*)", line):
                name = names[match[2]] = match[3] or names[match[2]]
                function = name if match[1] == "fn" else function
                callee = name if match[1] == "cfn" else callee
            elif line.startswith("calls="):
                self.calls[function, callee] += int(line[6:].split()[0])
                in_call = True
            elif re.match(r"[-+*\d]", line):
                cost = int((line.split() + ["0"])[columns])
                if in_call:
                    self.inclusive[function, callee] += cost
                else:
                    self.self_cost[function] += cost
                in_call = False

    def header(self, key):
        return re.findall(rf"^{key}: *(.*)", self.text, re.MULTILINE)


def wait_until(condition, seconds=LONGEST_WAIT, explain=lambda: "it never happened"):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.005)
    return result


def until_it_has_run(pid, seconds):
    """A shell command that ends once the process has used so much more CPU time."""
    used = f"$(sed 's/.*) //' /proc/{pid}/stat | cut -d ' ' -f 12)"
    ticks = round(seconds * os.sysconf("SC_CLK_TCK"))
    return f"end=$(({used} + {ticks})); while [ {used} -lt $end ]; do sleep 0.02; done"


@contextlib.contextmanager
def started(*command):
    """Start a scene that says "ready", and yield its process once it has."""
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def order(server, count):
    """Have the `serve` scene call leaf() so often."""
    server.stdin.write(f"{count}\n")
    server.stdin.flush()
    assert server.stdout.readline() == "ready\n"
