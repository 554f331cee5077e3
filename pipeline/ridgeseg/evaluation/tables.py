"""Tables of ready-made text, which the terminal and the page show, and which remember their numbers."""

import math
from typing import NamedTuple

TOTAL = "all"  # the label of a row that covers the rows above it


class Number(str):
    """A cell's text, together with the unrounded number that it shows, in the same unit."""

    value: float | None
    is_best = False  # in its row

    def __new__(cls, text: str, value: float | None = None) -> "Number":
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


class Estimate(Number):
    """A mean, and half the width of its 95 % interval if there is one."""

    margin: float | None = None


class Table(NamedTuple):
    """Rows of text under a header. The cells of a table that is to be exported are `Number`s."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # leading columns that hold words, not numbers
    name: str = ""  # of its file, when it is exported
    note: str = ""  # what its columns mean

    def as_text(self) -> str:
        lines = [[printable(cell) for cell in line] for line in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = (
            "  ".join(
                cell.ljust(widths[i]) if i < self.labels else cell.rjust(widths[i])
                for i, cell in enumerate(line)
            )
            for line in lines
        )
        return "\n".join([printable(self.title), *(line.rstrip() for line in aligned)])

    def split(self, most_columns: int) -> list["Table"]:
        """As few tables as have at most so many columns of numbers. Each repeats the labels."""
        starts = range(self.labels, len(self.header), most_columns)

        def part(line: list[str], start: int) -> list[str]:
            return line[: self.labels] + line[start : start + most_columns]

        return [
            self._replace(header=part(self.header, start), rows=[part(row, start) for row in self.rows])
            for start in starts
        ]


def printable(text: str) -> str:
    """The text with control characters spelt out, since a terminal would obey those in a file's name."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def number(value: float | None, scale: float = 100, digits: int = 2) -> Number:
    """The cell for `value` times `scale`; a dash if it is None or NaN."""
    if value is None or math.isnan(value):
        return Number("-")
    return Number(f"{value * scale:.{digits}f}", float(value * scale))


def count(value: int) -> Number:
    """The cell for a whole number."""
    return Number(str(value), value)


def counted(amount: int, noun: str) -> str:
    """An amount with its noun: "1 print", "1,200 prints"."""
    return f"1 {noun}" if amount == 1 else f"{amount:,} {noun}s"
