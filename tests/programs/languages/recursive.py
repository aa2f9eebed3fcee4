# Mutual and direct recursion, with known numbers of calls.
def light(n):
    return heavy(n - 1) if n else 0


def heavy(n):
    return sum(range(2000)) + light(n)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


heavy(100)
fibonacci(15)
