"""Dictionaries, objects, JSON and regular expressions in CPython."""
import json
import re
from collections import Counter


class Order:
    def __init__(self, number: int) -> None:
        self.number, self.item, self.price = number, f"item-{number % 977}", number % 113 * 1.5

    def row(self) -> dict[str, object]:
        return {"number": self.number, "item": self.item, "price": self.price}


def queens(n: int, placed: tuple[int, ...] = ()) -> int:
    if len(placed) == n:
        return 1
    free = (c for c in range(n)
            if all(c != p and abs(c - p) != len(placed) - r for r, p in enumerate(placed)))
    return sum(queens(n, placed + (c,)) for c in free)


text = json.dumps([Order(i).row() for i in range(150_000)])
spent: Counter[str] = Counter()
for row in json.loads(text):
    spent[row["item"]] += row["price"]
print(len(re.findall(r"item-\d+7", text)), spent.most_common(1), queens(9))
