"""The commands that carry a run on from its masks to fingers, templates and matching."""

from typing import Annotated

from typer import Option

from ridgeseg.cli import options as o
from ridgeseg.cli.session import finish, running


def regions(
    run: o.Run, workers: o.Workers = None, scheduler: o.Scheduler = None, timeout: o.Timeout = 30
) -> None:
    """Find each finger in the masks, with its position and an upright crop."""
    with running("Finding fingers", "ridgeseg.stages.regions", workers, scheduler, timeout) as execution:
        from ridgeseg import extract_regions

        summary = extract_regions(run, execution)
    finish(summary, summary.problems())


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
    finish(summary, summary.problems())


def eer(
    run: o.Run,
    pairs: Annotated[str, Option(metavar="fvc|all", help="The FVC protocol's pairs, or every pair.")] = "fvc",
    workers: o.Workers = None,
) -> None:
    """Equal error rate with and without masks, by bozorth3."""
    with running("Matching", "ridgeseg.minutiae.extraction", workers) as execution:
        from ridgeseg import equal_error_rates

        rates = equal_error_rates(run, pairs, execution)
    finish(rates, rates.problems())


COMMANDS = (regions, minutiae, eer)
