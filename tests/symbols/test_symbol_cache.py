"""The cache of what was read from DWARF: it saves work, and never changes an answer."""

import os
import shutil

import pytest
from commands import run
from symbols_tool import addresses_of, locate

pytestmark = pytest.mark.sanitized


def cached(program, folder, addresses):
    return locate(program, addresses, ARCPROF_NO_CACHE="", XDG_CACHE_HOME=str(folder))


def test_cache_is_used_instead_of_the_dwarf(library, tmp_path):
    program, main = shutil.copy(library, tmp_path / "a"), addresses_of(library, "main")
    expected = locate(program, main)
    assert cached(program, tmp_path, main) == expected
    before = program.stat()
    program.write_bytes(program.read_bytes().replace(b"library.cc\0", b"changed.cc\0"))
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cached(program, tmp_path, main) == expected
    os.utime(program)  # the build id is the same, but the file is not
    assert cached(program, tmp_path, main) == locate(program, main) != expected


def test_cache_damage_is_harmless(library, tmp_path):
    main = addresses_of(library, "main")
    expected = cached(library, tmp_path, main)
    (file,) = (tmp_path / "arcprof" / "symbols").iterdir()
    whole = file.read_bytes()
    for at in 3, 9, 17, 26, 40, 50, 70, len(whole) // 2, len(whole) - 20:
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1:]:
            file.write_bytes(damaged)
            assert cached(library, tmp_path, main) == expected


def test_cache_of_a_system_library_is_completed_at_the_second_miss(tmp_path):
    libc = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    starts = [addresses_of(libc, name).start for name in ("malloc", "qsort", "getenv")]
    expected = locate(libc, starts)
    if not expected[0][1]:
        pytest.skip("needs the C library's debug file")
    sizes = []
    for start, place in zip(starts, expected):
        assert cached(libc, tmp_path, [start]) == [place]
        sizes += [file.stat().st_size for file in (tmp_path / "arcprof" / "symbols").iterdir()]
    assert sizes[0] < sizes[1] == sizes[2]


def test_cache_is_bounded(library, tmp_path):
    folder = tmp_path / "arcprof" / "symbols"
    folder.mkdir(parents=True)
    for age in range(300):
        (folder / str(age)).touch()
        os.utime(folder / str(age), (0, 1000 - age))
    cached(library, tmp_path, addresses_of(library, "main"))
    names = {file.name for file in folder.iterdir()}
    assert len(names) == 256 and "254" in names and "255" not in names


def test_cache_can_be_off_or_unwritable(library, tmp_path):
    main = addresses_of(library, "main")
    expected = locate(library, main, XDG_CACHE_HOME=str(tmp_path))
    assert not list(tmp_path.iterdir())
    (tmp_path / "arcprof").touch()
    assert cached(library, tmp_path, main) == expected
