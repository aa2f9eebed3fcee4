"""What the tests of src/symbols share. tests/tools/symbols.c shows what it makes of a file."""

import os
import re

from commands import run
from paths import BUILD, TESTS

PROGRAMS = TESTS / "programs" / "symbols"
INLINED = PROGRAMS / "inlined.cc"


def run_tool(action, path, text="", **variables):
    env = {**os.environ, "DEBUGINFOD_URLS": "", "ARCPROF_NO_CACHE": "1", **variables}
    return run(BUILD / "symbols-tool", action, path, input=text, env=env)


def warnings_at(path, address, **variables):
    return run_tool("locate", path, f"{address:x}\n", **variables).stderr


def tool(action, path, text="", **variables):
    output = run_tool(action, path, text, **variables).stdout
    return [line.split("\t") for line in output.splitlines()]


def locate(path, addresses, **variables):
    text = "".join(f"{address:x}\n" for address in addresses)
    return [row[1:] for row in tool("locate", path, text, **variables)]


def addresses_of(path, function):
    start, end = next(row[:2] for row in tool("ranges", path) if row[3] == function)
    return range(int(start, 16), int(end, 16))


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def pause_in(path, function="main"):
    span = addresses_of(path, function)
    limits = f"--start-address={span.start}", f"--stop-address={span.stop}"
    listing = run("objdump", "-d", *limits, path).stdout
    return int(re.search(r"(\w+):.*\b(pause|isb)", listing)[1], 16)


def assert_chain(path, address, **variables):
    """The `pause` of inlined.cc has its line, and all three calls above it."""
    function, file, line, *calls = locate(path, [address], **variables)[0]
    header, source = str(PROGRAMS / "inlined.h"), str(INLINED)
    assert (function, file, line) == ("main", header, "7")
    # A function that is local to its file has no mangled name in GCC's DWARF.
    calls[5::5] = [name.removesuffix("(int)") for name in calls[5::5]]
    assert calls == [
        *("space::Box<int>::inner(int)", header, "7", source, "6"),
        *("(anonymous namespace)::Local::middle", source, "6", source, "11"),
        *("outer", source, "10", source, "15"),
    ]
    assert warnings_at(path, address, **variables) == ""
