"""Builds a program of tests/hazards, runs it, and checks the facts that its header states."""

import os
import re
import resource
import shlex
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from itertools import takewhile

from commands import arcprof, run, tells_of_damage
from machine import CPU, PATIENCE, take_hardware_faults
from needs import require, require_cpu
from paths import ARCPROF, TESTS
from readers.callgrind import Dump
from readers.stacks import Stacks

FILES = sorted([*TESTS.glob("hazards/*"), *TESTS.glob(f"hazards/{CPU}/*")])
SOURCES = [path for path in FILES if path.suffix in (".c", ".cc", ".S", ".go")]
FACTS = ("calls", "self", "inclusive", "absent")
SETTINGS = ("hazard", "build", "needs", "options", "exit", "callgrind-fails")
COMPILERS = ("go", "musl-gcc")  # whatever else a program needs is a flag of the CPU


class Outcome:
    """A command that has run in a session of its own, which is killed if it takes too long."""

    def __init__(self, command, cwd, environment=None, seconds=120):
        with tempfile.TemporaryFile("a+b") as stdout, tempfile.TemporaryFile("a+b") as stderr:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=cwd,
                env={**os.environ, **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
            )
            deadline = time.monotonic() + seconds * PATIENCE
            while not (ended := os.waitpid(process.pid, os.WNOHANG))[0]:
                if time.monotonic() > deadline:
                    os.killpg(process.pid, signal.SIGKILL)
                time.sleep(0.002)
            self.status = process.returncode = os.waitstatus_to_exitcode(ended[1])
            self.is_late = time.monotonic() > deadline
            stdout.seek(0)
            stderr.seek(0)
            self.stdout, self.stderr = stdout.read(), stderr.read().decode(errors="replace")


def without_depth(name):
    return re.sub(r"'\d+$", "", name)


def measure(paths):
    """Every figure that a fact can name, summed over Callgrind files."""
    figures = Counter()
    for dump in map(Dump, paths):
        assert sum(dump.self_cost.values()) == sum(int(t.split()[0]) for t in dump.header("totals"))
        for name, cost in dump.self_cost.items():
            figures["self", without_depth(name)] += cost
        for arc, calls in dump.calls.items():
            figures[("calls", *map(without_depth, arc))] += calls
            figures[("inclusive", *map(without_depth, arc))] += dump.inclusive[arc]
    return figures


class Hazard:
    def __init__(self, source):
        self.source, self.header, self.facts = source, defaultdict(list), {}
        lines = source.read_text().splitlines()
        self._read_lines(takewhile(lambda line: line.startswith("//"), lines))
        assert self.header["hazard"] and self.header["build"] and self.facts
        ending = (self.header["exit"] or ["0"])[0]
        self.status = int(ending.replace("signal ", "-"))
        self.native_output = {}
        self.options = shlex.split(" ".join(self.header["options"]))

    def _read_lines(self, lines):
        for line in lines:
            if match := re.fullmatch(rf"// (?:{CPU} )?([a-z-]+):\s*(.*)", line):
                self._read(match[1], match[2])

    def _read(self, key, value):
        assert key in FACTS + SETTINGS, f"{self.source}: unknown key {key}"
        words = shlex.split(value) if key in FACTS else []
        if key == "absent":
            self.facts["self", words[0]] = 0
        elif key in FACTS:
            self.facts[(key, *words[:-1])] = int(words[-1])
        else:
            self.header[key].append(value)

    def build(self, folder):
        for need in " ".join(self.header["needs"]).split():
            (require if need in COMPILERS else require_cpu)(need)
        self.folder, self.program = folder, folder / self.source.stem
        for command in self.header["build"]:
            for name, path in ("{src}", self.source), ("{exe}", self.program), ("{dir}", folder):
                command = command.replace(name, shlex.quote(str(path)))
            run("sh", "-c", command, cwd=folder, timeout=300)

    def _run(self, launcher, environment=None):
        done = Outcome([*launcher, self.program], self.folder, environment)
        assert not done.is_late, f"{launcher} hung"
        assert done.status == self.status, f"{launcher}: {done.stderr}"
        assert not tells_of_damage(done.stderr), f"{launcher}: {done.stderr}"
        assert not (faults := take_hardware_faults()), f"{launcher}: {faults}"
        return done

    def _check(self, launcher, environment, find_profiles):
        for old in [*self.folder.glob("out.[0-9]*"), *self.folder.glob("run.arc")]:
            old.unlink()
        key = str(environment)
        if key not in self.native_output:
            self.native_output[key] = self._run([], environment).stdout
        done = self._run(launcher, environment)
        assert done.stdout == self.native_output[key]
        self._read_lines(done.stderr.splitlines())  # the facts that only the run itself knows
        deadline = time.monotonic() + (20 if self.status == -signal.SIGKILL else 0)
        while True:
            figures = measure(find_profiles())
            wrong = {fact: figures[fact] for fact, n in self.facts.items() if figures[fact] != n}
            if not wrong or time.monotonic() > deadline:
                break
            time.sleep(0.02)
        assert figures and not wrong, f"{launcher[1:]}, {environment}: {wrong}"

    def _dumps(self):
        return [path for path in self.folder.glob("out.[0-9]*") if path.stat().st_size]

    def _exported(self):
        if not (self.folder / "run.arc").exists():
            return []
        arcprof("export", "--to", "callgrind", "-o", "exported", "run.arc", cwd=self.folder)
        return [self.folder / "exported"]

    def check_valgrind(self, environment=None):
        launcher = [ARCPROF, "valgrind", "--tool=callgrind", "--separate-recs=1"]
        launcher += [f"--callgrind-out-file={self.folder}/out.%p", *self.options]
        self._check(launcher, environment, self._dumps)

    def check_run(self, *options, environment=None):
        launcher = [ARCPROF, "run", "--quiet", "-o", "run.arc", *options]
        self._check(launcher, environment, self._exported)
        if "--max-contexts=0" not in options:
            assert Stacks(self.folder / "run.arc").disagreements() == {}, f"{options} {environment}"
