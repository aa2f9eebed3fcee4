"""Finds lines in the source of a test's program, so that no test holds a line number."""


def line_of(source, words):
    """The number of the one line that has these words."""
    lines = source.read_text().splitlines()
    (number,) = [number for number, text in enumerate(lines, 1) if words in text]
    return number
