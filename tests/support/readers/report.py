"""Looks figures up in the JSON of `arcprof report`."""

from collections import Counter

from commands import report_json


class Report:
    """A profile in any format, as `arcprof report` sees it."""

    def __init__(self, *arguments):
        self.json = report_json(*arguments)
        self.totals = self.json["totals"]
        self.warnings = " ".join(self.json["warnings"])
        self.functions = {f["name"]: f for f in self.json["functions"]}
        self.arcs = {(a["caller"], a["callee"]): a for a in self.json["arcs"]}

    def calls(self, name):
        return self.functions[name]["calls"] if name in self.functions else 0


def costs(report, kind="self", event=None):
    """By function name, leaving out zeros."""
    sums = Counter()
    for function in report["functions"]:
        sums[function["name"]] += function[kind][event or report["events"][0]]
    return {name: cost for name, cost in sums.items() if cost}


def calls(report):
    return {(arc["caller"], arc["callee"]): arc["calls"] for arc in report["arcs"]}


def figures(report):
    """All that a report says of costs, whatever the order of its rows."""
    functions = [[row[key] for key in ("name", "self", "inclusive")] for row in report["functions"]]
    return report["totals"], sorted(functions, key=str), calls(report)
