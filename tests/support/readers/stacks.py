"""The calling contexts of a recorded profile, straight from its tables."""

from collections import Counter

from commands import run
from paths import READER_BUILD

UNRECORDED = "[calls not recorded]"


class Stacks:
    """`calls` is by stack, a tuple of names. Self costs are by (name or stack, event's number)."""

    def __init__(self, path="profile.arc"):
        self.calls, self.by_stack, self.by_function = Counter(), Counter(), Counter()
        for line in run(READER_BUILD / "stacks-tool", path).stdout.splitlines():
            kind, name, *numbers = line.split("\t")
            sums, key = self.by_function, name
            if kind == "stack":
                sums, key = self.by_stack, tuple(name.split(";"))
                self.calls[key] += int(numbers.pop(0))
            sums.update({(key, event): int(cost) for event, cost in enumerate(numbers)})

    def disagreements(self):
        """The functions whose self costs in their contexts are not those of their instructions."""
        sums = Counter(self.by_function)
        for (stack, event), cost in self.by_stack.items():
            sums[stack[-1], event] -= cost
        return {key: excess for key, excess in sums.items() if excess}

    def below(self, function):
        """(calls, self cost in the first event) by stack, from that function on."""
        found = {}
        for stack, calls in self.calls.items():
            if function in stack:
                key = stack[stack.index(function):]
                before = found.get(key, (0, 0))
                found[key] = (before[0] + calls, before[1] + self.by_stack[stack, 0])
        return found
