# The first function is the hot spot. The second spends its time in the standard library.
import json


def costly() -> int:
    total = 0
    for i in range(1_000_000):
        total += i * i % 7
    return total


def modest() -> None:
    json.loads(json.dumps([{"a": i} for i in range(5_000)]))


costly()
modest()
