"""The figures and marks that the terminal's commands give, for comparing another view with them.

A function is (name, self, total) and a line (function, line, self, total), each figure as text with
its mark. In a comparison they are changes, of the functions whose self cost changed, and a line
that went has a negative number. Lines with no figure but 0 are left out.
"""

import json

from commands import arcprof, report_json


def figure(value, is_estimate):
    return "~" * bool(is_estimate) + str(int(value))


def in_order(functions, lines):
    lines = (line for line in lines if any(it.lstrip("~") != "0" for it in line[2:]))
    return {"functions": sorted(map(list, functions)), "lines": sorted(map(list, lines))}


def of_report(profile, event, my_code):
    report = report_json(profile, "--by=line", f"--events={event}", *["--my-code-only"] * my_code)
    functions = (
        (
            f["name"],
            figure(f["self"][event], event in f["self_estimated"]),
            figure(f["inclusive"][event], event in f["estimated"]),
        )
        for f in report["functions"]
    )
    lines = (
        (
            row["function"],
            row["line"] or 0,
            figure(row["self"][event], row["self_estimated"][event]),
            figure(row["inclusive"][event], row["inclusive_estimated"][event]),
        )
        for row in report["lines"]
    )
    return in_order(functions, lines)


def change(function, key):
    old, new = (function[side] or {key: 0, "estimated": []} for side in ("old", "new"))
    return figure(new[key] - old[key], key in old["estimated"] + new["estimated"])


def of_diff(old, new, event, my_code):
    options = "--format=json", "--all", f"--events={event}"
    diff = json.loads(arcprof("diff", old, new, *options, *["--self"] * (not my_code)).stdout)
    changed = [f for f in diff["functions"] if f["change"]]
    options += ("--my-code-only",) * my_code
    listing = json.loads(arcprof("annotate", "--diff", old, new, *options).stdout)
    names = {f["name"] for f in changed}
    lines = (
        (
            row["function"],
            row["new"]["line"] or -(row["old"]["line"] or 0),
            *(figure(row[f"{it}_change"], row[f"{it}_estimated"]) for it in ("self", "inclusive")),
        )
        for row in listing["lines"]
        if row["function"] in names
    )
    functions = ((f["name"], change(f, "share"), change(f, "inclusive")) for f in changed)
    return in_order(functions, lines)


def reported_figures(profiles, event, my_code):
    """Of one profile, or of the change between two."""
    return (of_report if len(profiles) == 1 else of_diff)(*profiles, event, my_code)
