"""Reads Callgrind files, so that what arcprof writes is not judged by its own reader."""

import re
from collections import Counter


class Dump:
    """A Callgrind file as it is written, read by other code than arcprof's."""

    def __init__(self, path):
        self.text = path.read_text()
        self.self_cost, self.calls, self.inclusive = Counter(), Counter(), Counter()
        names, function, callee, in_call = {}, None, None, False
        columns = len((self.header("positions") or ["line"])[0].split())
        for line in self.text.splitlines():
            if match := re.fullmatch(r"(c?fn|jfn)=(?:\((\d+)\) ?)?(.*)", line):
                name = names[match[2]] = match[3] or names[match[2]]
                function = name if match[1] == "fn" else function
                callee = name if match[1] == "cfn" else callee
            elif line.startswith("calls="):
                self.calls[function, callee] += int(line[6:].split()[0])
                in_call = True
            elif re.match(r"[-+*\d]", line):
                cost = int((line.split() + ["0"])[columns])
                if in_call:
                    self.inclusive[function, callee] += cost
                else:
                    self.self_cost[function] += cost
                in_call = False

    def header(self, key):
        return re.findall(rf"^{key}: *(.*)", self.text, re.MULTILINE)
