"""The drop-ins against Valgrind's own scripts, on seeded random profiles and options."""

import os
import random

import pytest
from valgrind_scripts import (
    OLD_LAYOUT,
    assert_same_as,
    current_script,
    old_script,
    without_hash_order,
)
from writers.random_valgrind import EVENTS, random_cachegrind, random_callgrind, write_sources

SEEDS = range(int(os.environ.get("ARCPROF_SEEDS", 10)))


def common_options(rng, events):
    names = EVENTS[:events]
    choices = [
        "--show=" + ",".join(rng.sample(names, rng.randint(1, events))),
        "--sort=" + ",".join(["Ir", *rng.sample(names[1:], rng.randrange(events))]),
        f"--context={rng.randint(0, 5)}",
        "--show-percs=no",
        "--auto=no",
    ]
    return [option for option in choices if rng.random() < 0.35]


def write_pair(folder, seed, events, **options):
    write_sources(folder)
    (folder / "one").write_text(random_cachegrind(seed, events, **options))
    (folder / "two").write_text(random_cachegrind(seed + 1000, events, **options))


@pytest.mark.parametrize("seed", SEEDS)
def test_callgrind_annotate_matches_the_script(seed, tmp_path):
    rng = random.Random(seed)
    events = rng.randint(1, 4)
    write_sources(tmp_path)
    (tmp_path / "one").write_text(random_callgrind(seed, events))
    options = common_options(rng, events)
    options += [f"--tree={rng.choice(['none', 'caller', 'calling', 'both'])}"]
    options += [f"--inclusive={rng.choice(['yes', 'no'])}"]
    options += rng.choice([[], ["--threshold=100"], ["--threshold=70.5%"]])
    options += rng.choice([[], [], ["--sort=Ir:60"], ["--sort=Ir:100"]])
    options += rng.choice([["one"], ["one", "a.c"], ["--include=sub", "one", "b.c"]])
    script = current_script("callgrind_annotate")
    assert_same_as(script, *options, cwd=tmp_path, normalise=without_hash_order)


@pytest.mark.parametrize("seed", SEEDS)
def test_cg_annotate_matches_the_script(seed, tmp_path):
    rng = random.Random(seed)
    events = rng.randint(1, 4)
    write_pair(tmp_path, seed, events, last_line=66, signed=seed % 3 == 0)
    options = common_options(rng, events)
    options += rng.choice([[], ["--threshold=0"], ["--threshold", "12.5"], ["--no-annotate"]])
    options += rng.choice([[], [r"--mod-funcname=s/(\w)\d/\1N/"], ["--mod-filename=s/^[ac]/x/"]])
    options += rng.choice([["one"], ["one", "two"], ["--diff", "one", "two"]])
    assert_same_as(current_script("cg_annotate"), *options, cwd=tmp_path)


@pytest.mark.parametrize("seed", SEEDS)
def test_cg_annotate_in_the_old_layout_matches_the_script(seed, tmp_path):
    rng = random.Random(seed)
    events = rng.randint(1, 4)
    write_pair(tmp_path, seed, events, signed=seed % 3 == 0)
    options = common_options(rng, events)
    options += rng.choice([[], ["--threshold=0"], ["--threshold=12.5"], ["--sort=Ir:5"]])
    options += rng.choice([["one"], ["one", "a.c"], ["-Isub", "one", "b.c"]])
    script = old_script("cg_annotate")
    assert_same_as(script, *options, cwd=tmp_path, env=OLD_LAYOUT, normalise=without_hash_order)


@pytest.mark.parametrize("seed", SEEDS[:len(SEEDS) // 3])
def test_cg_diff_and_cg_merge_match_the_scripts(seed, tmp_path):
    write_pair(tmp_path, seed, 1 + seed % 4, signed=seed % 2)
    renames = [[], [r"--mod-filename=s/[^\/]*\///", "--mod-funcname=s/[F-H]|1/_/gi"]][seed % 2]
    assert_same_as(current_script("cg_diff"), *renames, "one", "two", cwd=tmp_path)
    assert_same_as(current_script("cg_merge"), "one", "two", "one", cwd=tmp_path)
