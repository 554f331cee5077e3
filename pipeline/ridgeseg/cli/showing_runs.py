"""The commands that show a run, or one image."""

from typing import Annotated

from typer import Argument, Option

from ridgeseg.cli import options as o
from ridgeseg.cli.session import finish, importable, parameters_from


def report(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="One run, or several to compare.")],
    out: Annotated[
        str | None, Option(metavar="FILE", help="The page to write; by default report.html in the first run.")
    ] = None,
    tables: Annotated[
        str | None,
        Option(metavar="csv|json|latex", help="Also write the tables, in a folder beside the page."),
    ] = None,
    images: Annotated[
        bool,
        Option(help="--no-images writes report-shareable.html, with no print and no file or folder name."),
    ] = True,
    show: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Also show the prints whose path matches; repeatable.")
    ] = None,
    flagged: Annotated[
        bool, Option("--flagged", help="Show up to 200 flagged prints, not just a few.")
    ] = False,
    curve: Annotated[
        int, Option(metavar="N", help="The most prints to read for the error curve of --probabilities.")
    ] = 200,
) -> None:
    """Describe a run or compare several: print the tables, and write an HTML page."""
    from ridgeseg.batch.worker import import_lean_arrow
    from ridgeseg.report.page import write_report

    import_lean_arrow()
    written = write_report(
        runs, images, out=out, tables=tables, show=show or (), flagged=flagged, curve=curve
    )
    beside = f", and the tables in {written.tables}" if written.tables else ""
    finish(f"{written.text}\nWrote {written.page}{beside}.")


def explain(
    image: Annotated[str, Argument(metavar="IMAGE", help="An image, or a container of prints.")],
    out: Annotated[str, Option(metavar="PNG", help="The picture to write.")],
    method: o.Method = "blocknet",
    model: o.Model = None,
    parameter: o.Parameter = None,
    record: Annotated[int, Option(metavar="N", help="Which print of a container, from 1.")] = 1,
    dpi: o.Dpi = None,
    seed: o.Seed = 0,
    database: o.Database = None,
    raw: o.Raw = None,
) -> None:
    """Draw every stage of one image's segmentation."""
    from ridgeseg import Selection
    from ridgeseg.analysis.segmenter import Segmenter
    from ridgeseg.report.explain import explain

    segmenter = Segmenter.checked(importable(method), model, parameters_from(parameter), seed)
    explain(Selection(image, database=database, dpi=dpi, raw=raw), out, segmenter, record)
    finish(f"Wrote {out}.")


COMMANDS = (report, explain)
