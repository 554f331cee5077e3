"""Tables of ready-made text, which the terminal and the HTML report both show."""

from typing import NamedTuple


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # leading columns that hold words, not numbers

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
        return "\n".join([self.title, *(line.rstrip() for line in aligned)])


def printable(text: str) -> str:
    """File names may hold escape codes, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def number(value: float | None, scale: float = 100, digits: int = 2) -> str:
    return "-" if value is None or value != value else f"{value * scale:.{digits}f}"
