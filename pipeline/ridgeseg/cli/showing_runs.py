"""The commands that show a run, or one image."""

from typing import Annotated

from typer import Argument, Option

from ridgeseg.cli import options as o
from ridgeseg.cli.session import finish, importable, parameters_from


def report(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="One run, or several to compare.")],
    images: Annotated[
        bool, Option(help="Show the worst prints; leave them out of a page to be shared.")
    ] = True,
) -> None:
    """Print a run's tables, and write report.html into the first run."""
    from ridgeseg.batch.worker import arrow_without_pandas
    from ridgeseg.report.page import write_report

    arrow_without_pandas()
    written = write_report(runs, images)
    finish(f"{written.text}\nWrote {written.page}.")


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
    from ridgeseg.analysis.recipe import Recipe
    from ridgeseg.report.explain import explain

    recipe = Recipe.checked(importable(method), model, parameters_from(parameter), seed)
    explain(Selection(image, database=database, dpi=dpi, raw=raw), out, recipe, record)
    finish(f"Wrote {out}.")


COMMANDS = (report, explain)
