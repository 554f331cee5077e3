"""A table as CSV, JSON or LaTeX. Names in it stay text, whatever characters they hold."""

import csv
import io
import json
import re
from collections.abc import Callable
from typing import NamedTuple

from ridgeseg.evaluation.tables import TOTAL, Estimate, Number, Table, printable

Value = str | float | None

MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# A spreadsheet runs or converts text that starts with anything but a letter, truth values, and dates.
NOT_TEXT_TO_A_SPREADSHEET = re.compile(rf"[\W\d_]|(true|false)$|{MONTH}[\W\d]*\d[\W\d]*$", re.IGNORECASE)
FORMULA_AFTER_SEMICOLON = re.compile(r"(?<=;)(?=[\s\"]*[=+\-@])")  # where ; is the separator

TEX_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, these two would be read as options of the \\ before it
    "*": "{*}",
    "-": "-{}",  # two would join into a dash
    "±": r"$\pm$",
    "−": "$-$",  # noqa: RUF001
}
# The letters up to U+017E that pdfLaTeX sets with no package.
TEX_LETTERS = set(map(chr, range(0xC0, 0x17F))) - set("ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų")
# These stand in for booktabs and graphicx, where a document has not loaded them.
TEX_OPENING = r"""\begin{table}\centering\footnotesize\setlength{\tabcolsep}{4pt}
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}"""


def values_of(table: Table) -> tuple[list[str], list[list[Value]]]:
    """Distinct column names, and rows of unrounded numbers. An estimate's margin gets its own column."""
    columns: list[str] = []
    for name, cell in zip(table.header, table.rows[0], strict=True):
        for column in [name, f"{name} margin"] if isinstance(cell, Estimate) else [name]:
            distinct = column
            while distinct in columns:  # a run may be called "images"
                distinct += "_"
            columns.append(distinct)
    return columns, [[value for cell in row for value in _values(cell)] for row in table.rows]


def _values(cell: str) -> list[Value]:
    if isinstance(cell, Estimate):
        return [cell.value, cell.margin]
    return [cell.value if isinstance(cell, Number) else cell]


def as_json(table: Table) -> bytes:
    """An object with the title, the note, and an object for each row."""
    columns, rows = values_of(table)
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    return json.dumps({"title": table.title, "note": table.note, "rows": records}, indent=1).encode()


def _as_spreadsheet_text(text: str) -> str:
    text = FORMULA_AFTER_SEMICOLON.sub("'", printable(text))
    return f"'{text}" if NOT_TEXT_TO_A_SPREADSHEET.match(text) else text


def as_csv(table: Table) -> bytes:
    """A file that a spreadsheet opens without running or converting any name in it."""
    columns, rows = values_of(table)
    stream = io.StringIO()
    writer = csv.writer(stream)
    # Our own column "false" keeps its name for scripts; a spreadsheet merely shows it as FALSE.
    writer.writerow(name if name == "false" else _as_spreadsheet_text(name) for name in columns)
    writer.writerows([_as_spreadsheet_text(v) if isinstance(v, str) else v for v in row] for row in rows)
    return stream.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents


def _tex_character(character: str) -> str:
    if character in TEX_COMMANDS:
        return TEX_COMMANDS[character]
    if character.isascii() or character in TEX_LETTERS:
        return character
    # XeTeX and LuaTeX take any character; pdfTeX would stop, so it gets the code point.
    return rf"{{\ifdefined\Umathchar{{}}{character}\else[U+{ord(character):04X}]\fi}}"


def _tex(cell: str) -> str:
    if not isinstance(cell, Number):
        return "".join(map(_tex_character, printable(cell)))
    if cell.value is None:
        return "--"
    figure = cell.replace("±", r"\pm")
    return rf"$\mathbf{{{figure}}}$" if cell.is_best else f"${figure}$"


def as_latex(table: Table) -> bytes:
    """A float that needs no package. With booktabs it has finer rules, and with graphicx it fits the line."""
    lines = [
        TEX_OPENING,
        rf"\caption{{{_tex(table.title)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * table.labels}{'r' * (len(table.header) - table.labels)}}}",
        r"\toprule",
        " & ".join(map(_tex, table.header)) + r" \\",
        r"\midrule",
    ]
    for row in table.rows:
        if row[0] == TOTAL and row is not table.rows[0]:
            lines.append(r"\midrule")
        lines.append(" & ".join(map(_tex, row)) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""]).encode()


class TableFormat(NamedTuple):
    """One way to write a table as a file."""

    suffix: str
    encode: Callable[[Table], bytes]


FORMATS = {
    "csv": TableFormat(".csv", as_csv),
    "json": TableFormat(".json", as_json),
    "latex": TableFormat(".tex", as_latex),
}
