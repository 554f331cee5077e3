"""`report`: runs' tables as text and as files, and one HTML page that needs no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from ridgeseg.catalog.layout import is_run
from ridgeseg.catalog.naming import as_text
from ridgeseg.errors import RidgesegError, reason
from ridgeseg.evaluation import comparison
from ridgeseg.evaluation.comparison import Comparison
from ridgeseg.evaluation.table_files import FOLDER_ENDING, write_tables
from ridgeseg.evaluation.table_formats import FORMATS
from ridgeseg.evaluation.tables import TOTAL, Table, printable
from ridgeseg.report import charts, gallery, naming
from ridgeseg.report.gallery import SamePrint
from ridgeseg.report.section import Section, section_of
from ridgeseg.report.source import ReportedRun
from ridgeseg.runs.prune import is_our_page
from ridgeseg.runs.results import FLAGS
from ridgeseg.storage import Folder, Location, open_parent

PAGE, SHAREABLE_PAGE = "report.html", "report-shareable.html"
CURVE_PRINTS = 200


class Report(NamedTuple):
    """What `write_report` made."""

    text: str  # the findings and tables, for a terminal
    page: str  # where the HTML is
    tables: str | None = None  # the folder of exported tables, if they were asked for


def write_report(
    runs: Sequence[Location],
    images: bool = True,
    *,
    out: Location | None = None,
    tables: str | None = None,
    show: Sequence[str] = (),
    flagged: bool = False,
    curve: int = CURVE_PRINTS,
) -> Report:
    """Describe a run, or compare several, on one HTML page. The runs' results are only read.

    Args:
        runs: Run folders. Differences are taken from the first.
        images: False makes a page to share, with no print and no name of a file or folder.
        out: The page, ending in .html. By default report.html in the first run, or
            report-shareable.html without `images`.
        tables: "csv", "json" or "latex", to also write every table into a folder beside the page.
        show: Paths or globs of prints to show, besides the worst.
        flagged: Show up to 200 flagged prints, in place of a few.
        curve: The most prints to read for the error curve of a run that has probabilities.

    Returns:
        The text for a terminal, and where the page and the tables are.

    Raises:
        RidgesegError: The call is wrong, or a file that is not ours is in the way.
    """
    _check_options(runs, images, tables, bool(show) or flagged, curve)
    opened = [ReportedRun(run) for run in runs]
    holder, page_name = _destination(opened, out, images)
    chosen = gallery.chosen_rows(opened, [show] if isinstance(show, str) else show)

    names, key = naming.folder_names(opened), {}
    if not images:
        folders, names = names, naming.method_names(opened)
        key = dict(zip(names, folders, strict=True))
        key |= {shown: label for label, shown in naming.hide_folders(opened).items()}
    sections = [section_of(run, name, not images, curve) for run, name in zip(opened, names, strict=True)]
    compared, figure = None, []
    if len(opened) > 1:
        results = {name: run.results(comparison.COLUMNS) for name, run in zip(names, opened, strict=True)}
        compared = comparison.compare_runs(results)
    if images:
        shown = gallery.SHOWN_OF_SEVERAL if compared else gallery.SHOWN_ALONE
        for section, run, own in zip(sections, opened, chosen, strict=True):
            section.flagged = gallery.flagged_prints(run)
            section.galleries = gallery.galleries(run, own, flagged, shown)
        figure = gallery.side_by_side(opened, compared, chosen) if compared else []

    page = _render(sections, compared, figure, images)
    tables_folder = Path(page_name).stem + FOLDER_ENDING
    try:
        if tables:
            write_tables(holder, tables_folder, _exported(sections, compared), tables)
        holder.publish(page_name, page)
    except OSError as error:
        raise RidgesegError(
            f"cannot write to {holder.location}: {reason(error)}. Give --out a file in another folder"
        ) from error
    return Report(
        _text(sections, compared, key),
        f"{holder.location}/{page_name}",
        f"{holder.location}/{tables_folder}" if tables else None,
    )


def _check_options(
    runs: Sequence[Location], images: bool, tables: str | None, chooses_prints: bool, curve: int
) -> None:
    if isinstance(runs, str) or not runs:
        raise RidgesegError("give a list of one or more runs")
    if tables is not None and tables not in FORMATS:
        raise RidgesegError(f"unknown table format {tables!r}; choose from {', '.join(FORMATS)}")
    if chooses_prints and not images:
        raise RidgesegError("--show and --flagged choose pictures, and --no-images leaves all pictures out")
    if curve < 0:
        raise RidgesegError(f"--curve is a number of prints, so it cannot be {curve}")


def _destination(runs: list[ReportedRun], out: Location | None, images: bool) -> tuple[Folder, str]:
    """The page's folder and name, provided that it may be written there."""
    holder, name = (runs[0].folder, PAGE if images else SHAREABLE_PAGE) if out is None else open_parent(out)
    if not name.endswith(".html"):
        raise RidgesegError(
            f"--out names the page, so it must end in .html, unlike {name}; tables go beside it"
        )
    if holder.exists(name) and not is_our_page(holder, name):
        raise RidgesegError(
            f"{holder.location}/{name} was not written by ridgeseg; move it, or choose another --out"
        )
    if images and any(run.folder.name_of(holder) for run in runs) and not is_run(holder):
        raise RidgesegError(
            f"--prune would not find the prints on a page in {holder.location}; "
            "put the page at the top of the run, or outside it"
        )
    return holder, name


def _render(
    sections: list[Section], compared: Comparison | None, figure: list[SamePrint], images: bool
) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(charts=charts, FLAGS=FLAGS, TOTAL=TOTAL)
    page = environment.get_template("page.html").render(
        sections=sections, compared=compared, figure=figure, images=images
    )
    return as_text(page).encode()


def _exported(sections: list[Section], compared: Comparison | None) -> list[Table]:
    """Every table, under a name of its own. A run's name may not be fit for a file, so they are numbered."""
    if compared is None:
        return sections[0].tables
    left_out = " ".join(compared.notes)
    return [
        *(
            t._replace(name=f"comparison-{t.name}", note=f"{t.note} {left_out}".strip())
            for t in compared.tables
        ),
        *(
            table._replace(name=f"run{position}-{table.name}", title=f"{section.name}: {table.title}")
            for position, section in enumerate(sections, 1)
            for table in section.tables
        ),
    ]


def _text(sections: list[Section], compared: Comparison | None, key: dict[str, str]) -> str:
    """`key` gives what each name on the page to share stands for."""
    parts = [section.as_text() for section in sections]
    if compared:
        parts += "== Comparison", *(table.as_text() for table in compared.tables)
        parts.append("\n".join(map(printable, [*compared.notes, compared.verdict])))
    if key:
        used = {section.name for section in sections}
        used |= {row[0] for table in _exported(sections, compared) for row in table.rows}
        lines = [printable(f"{shown}: {real}") for shown, real in key.items() if shown in used]
        parts.append("\n".join(["What the page's names stand for (the page does not say):", *lines]))
    return "\n\n".join(parts)
