"""Builds the programs that the tests profile."""

from pathlib import Path

from commands import run
from needs import require

_built = {}


def compile_program(source, output, *flags):
    """Build one source file with the compiler for its suffix, and return the output's path."""
    compilers = {".cc": "g++", ".cpp": "g++", ".f90": "gfortran", ".rs": "rustc"}
    compiler = compilers.get(Path(source).suffix, "gcc")
    require(compiler)
    run(compiler, source, "-o", output, *flags, cwd=Path(output).parent, timeout=180)
    return Path(output)


def build(factory, source, *flags):
    """Compile a program once for all the tests of this process."""
    if (source, flags) not in _built:
        output = factory.mktemp("program") / source.stem
        _built[source, flags] = compile_program(source, output, "-g", "-pthread", *flags)
    return _built[source, flags]


def compile_text(name, text, *flags):
    """Write NAME.c in the current folder, build it as NAME, and return the program's path."""
    source = Path(f"{name}.c").resolve()
    source.write_text(text)
    return compile_program(source, source.with_suffix(""), *flags)
