"""Every reader demangles the names in its files."""

import pytest
from commands import arcprof
from profile_files import read, write
from readers.report import costs
from writers.pprof import message

pytestmark = pytest.mark.sanitized

LONG = "x" * 1500
NAMES = {
    "_ZN4shop5priceEi": "shop::price(int)",
    "_ZN4shop5total17h0123456789abcdefE": "shop::total",
    "_RNvCs1234_4shop4cart": "shop::cart",
    "_D4shop4cart4Cart5totalMFmZm.part.0": "shop.cart.Cart.total(ulong)",
    "_Z1fPZ1fiE11_Z1fi.Frame.actor": "f(int) [clone .actor]",
    "g(g(int)::_Z1gi.Frame*) [clone .destroy]": "g(int) [clone .destroy]",
    "_ada_shop": "shop",
    "shop__total__2": "shop.total#2",
    f"_Z1500{LONG}v": f"{LONG}()",
    "_DYNAMIC": "_DYNAMIC",
}


def as_pprof(names):
    numbers = range(1, len(names) + 1)
    return message(
        (1, message((1, 0))),
        *((2, message((1, n), (2, 1))) for n in numbers),
        *((4, message((1, n), (4, message((1, n))))) for n in numbers),
        *((5, message((1, n), (2, n))) for n in numbers),
        *((6, name.encode()) for name in ["", *names]),
    )


WRITERS = {
    "folded": lambda names: "".join(f"main;{name} 1\n" for name in names),
    "callgrind": lambda names: "events: Ir\n" + "".join(f"fn={name}\n1 1\n" for name in names),
    "perf": lambda names: "".join(f"a 1 1.5: e:\n\t1 {name}+0x1 (/a)\n\n" for name in names),
    "pprof": as_pprof,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_reader_demangles(writer, tmp_path):
    assert set(costs(read(tmp_path, WRITERS[writer](NAMES)))) == set(NAMES.values())


def test_symbol_among_a_tools_own_marks(tmp_path):
    names = {"a.so`_Z1av+0x1": "a.so`a()+0x1", "_Z1bv_[k]": "b()_[k]", "__Z1cv": "c()"}
    names.update({"_Z1dv@plt": "d()@plt", "_Z1ev (e.cc:3)": "e() (e.cc:3)", "uv__run": "uv__run"})
    assert set(costs(read(tmp_path, WRITERS["folded"](names)))) == set(names.values())


def test_valgrinds_scripts_keep_names_as_they_are(tmp_path):
    path = write(tmp_path, WRITERS["callgrind"](["_Z1av"]))
    assert "_Z1av" in arcprof("callgrind_annotate", path).stdout
