"""The commands that show a run, or feed it to minutiae extraction."""

from typing import Annotated

from typer import Argument, Option

from ridgeseg.cli import options as o
from ridgeseg.cli.session import finish, parameters_from, running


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
) -> None:
    """Draw every stage of one image's segmentation."""
    from ridgeseg import Selection, Settings
    from ridgeseg.report.explain import explain

    settings = Settings(method, model, seed, parameters=parameters_from(parameter))
    explain(Selection(image, database=database, dpi=dpi), out, settings, record)
    finish(f"Wrote {out}.")


def minutiae(
    run: o.Run,
    mask: Annotated[bool, Option(help="Use the masks; --no-mask writes the baseline beside that.")] = True,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    timeout: o.Timeout = 30,
) -> None:
    """Extract minutiae with NIST's mindtct, and write templates."""
    with running("Extracting", "ridgeseg.minutiae.extraction", workers, scheduler, timeout) as execution:
        from ridgeseg import extract_minutiae

        summary = extract_minutiae(run, mask, execution)
    finish(summary, summary.failed)


def eer(
    run: o.Run,
    pairs: Annotated[str, Option(metavar="fvc|all", help="The FVC protocol's pairs, or every pair.")] = "fvc",
    workers: o.Workers = None,
) -> None:
    """Equal error rate with and without masks, by bozorth3."""
    with running("Matching", "ridgeseg.minutiae.extraction", workers) as execution:
        from ridgeseg import equal_error_rates

        rates = equal_error_rates(run, pairs, execution)
    finish(rates, rates.failed)
