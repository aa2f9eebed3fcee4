"""The explorer and the page have the report's figure and mark for every function and line.

That the page shows what it holds is checked in the browsers, by web/test/agreement.ts.
"""

import pytest
from commands import arcprof
from compiling import compile_program
from needs import IS_SANITIZED, corpus, needs_engine
from paths import TESTS
from readers.explorer_figures import explorer_figures
from readers.page_data import (
    SELF_IS_ESTIMATE,
    TOTAL_IS_ESTIMATE,
    listings,
    needs_viewer,
    rows,
    view,
)
from readers.reported_figures import figure, in_order, reported_figures
from writers.random_profiles import KINDS, write_random_profile

pytestmark = needs_viewer


def page_figures(data, view_rows):
    names = {function[0]: function[1] for function in data["head"]["functions"]}
    side = "change" * (len(data["head"]["profiles"]) - 1)

    def figures(row):
        marks = row[f"{side}marks"]
        return (
            figure(row[f"{side}self"], marks & SELF_IS_ESTIMATE),
            figure(row[f"{side}total"], marks & TOTAL_IS_ESTIMATE),
        )

    functions = [row for row in rows(view_rows["functions"]) if not side or row["changeself"]]
    listed = {row["func"] for row in functions}
    lines = (
        (names[listing["func"]], line["line"] * (-1 if line["gone"] else 1), *figures(line))
        for listing in listings(view_rows)
        if not listing["isCopy"] and listing["func"] in listed
        for line in listing["lines"]
    )
    return in_order(((names[row["func"]], *figures(row)) for row in functions), lines)


def check_agreement(folder, *profiles):
    data = view(*profiles)
    for number, event in enumerate(data["head"]["events"]):
        for choice in ["all"] + ["mine"] * data["head"]["hasLibraries"]:
            expected = reported_figures(profiles, event["name"], choice == "mine")
            shown = page_figures(data, data[f"slice-0-{number}-{choice}"])
            assert shown == expected, (profiles, event["name"], choice)
            shown = explorer_figures(folder, profiles, event["name"], choice == "mine")
            assert shown == expected, (profiles, event["name"], choice)
    return data


@pytest.mark.sanitized
@pytest.mark.parametrize("kind", KINDS)
def test_generated_profiles(kind, tmp_path):
    for seed in range(1 if IS_SANITIZED else 4):
        old = write_random_profile(tmp_path / "old.arc", seed, kind)
        new = write_random_profile(tmp_path / "new.arc", seed, kind, change=2)
        assert check_agreement(tmp_path, old)["head"]["hasLibraries"]
        assert check_agreement(tmp_path, old, new)["slice-0-0-mine"]["explanations"]


@needs_engine
@pytest.mark.parametrize("options", [[], ["--stacks"], ["--max-contexts=0"], ["--max-contexts=20"]])
def test_recorded_profiles(options, tmp_path):
    profiles = []
    for level in "-O1", "-O2":
        source = TESTS / "programs/view/sorting.c"
        program = compile_program(source, tmp_path / level[1:], level, "-g")
        profiles.append(program.with_suffix(".arc"))
        arcprof("run", *options, "-o", profiles[-1], program)
    assert check_agreement(tmp_path, profiles[1])["head"]["hasLibraries"]
    check_agreement(tmp_path, *profiles)


@pytest.mark.sanitized
def test_third_party_profiles(tmp_path):
    paths = sorted(corpus().glob("callgrind/*xdebug*"))
    assert paths
    for path in paths:
        check_agreement(tmp_path, path)
