"""The figures and marks that the explorer shows, in the form of reported_figures.py."""

import re

from readers.reported_figures import figure, in_order
from terminal import printed_screens

WIDTH = 400  # for every column and whole names


def rows_of(text, last_heading):
    """For each row: its figures by heading, and what follows them. Figures end below their
    headings."""
    lines = text.split("\n\n")[0].splitlines()
    start = next((n for n, it in enumerate(lines) if re.match(r" +self +self% ", it)), None)
    if start is None:
        return
    ends = {match[0]: match.end() for match in re.finditer(r"\S+", lines[start])}
    column = lines[start].index(last_heading)
    for line in lines[start + 1:]:
        cells = {match.end(): match[0] for match in re.finditer(r"\S+", line)}
        yield {name: cells.get(end) for name, end in ends.items()}, line[column:]


def figures_of(cells):
    texts = (cells.get(name, cells["self"]) or "0" for name in ("self", "incl"))
    return tuple(figure(re.sub("[~,+]", "", text), "~" in text) for text in texts)


def explorer_figures(folder, profiles, event, my_code):
    is_comparison = len(profiles) == 2
    opening = "m" * (my_code != is_comparison) + "#1"
    arguments = *profiles, f"--events={event}"
    (table,) = printed_screens(folder, opening + "P", *arguments, width=WIDTH, height=6)
    functions = [
        (number, re.split(r"  +| \[or ", rest)[0], *figures_of(cells))  # without a mark of folding
        for number, (cells, rest) in enumerate(rows_of(table, "function"))
        if not rest.startswith("(outside your code)")
    ]
    functions = [it for it in functions if not is_comparison or it[2].lstrip("~") != "0"]
    # Each function's source, with its calls folded away.
    keys, at = opening + "g", 0
    for number, *_ in functions:
        keys, at = keys + "j" * (number - at) + "aCP\x7f", number
    listings = printed_screens(folder, keys, *arguments, width=WIDTH, height=6)
    lines = (
        (function[1], int(cells.get("line") or 0), *figures_of(cells))
        for function, listing in zip(functions, listings, strict=True)
        for cells, _ in rows_of(listing, "source")
        if cells["self"] or cells.get("incl")
    )
    return in_order((it[1:] for it in functions), lines)
