"""The programs that several of these files read."""

import pytest
from compiling import compile_program
from symbols_tool import INLINED, PROGRAMS


@pytest.fixture(scope="session")
def inlined(tmp_path_factory):
    return compile_program(INLINED, tmp_path_factory.mktemp("inlined") / "inlined", "-O2", "-g")


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    output = tmp_path_factory.mktemp("library") / "library"
    return compile_program(PROGRAMS / "library.cc", output, "-O2", "-g3")
