"""The commands that carry a run on from its masks to fingers, templates and matching."""

from typing import Annotated

from typer import Argument, Option

from ridgeseg.cli import options as o
from ridgeseg.cli.session import finish, running


def regions(
    run: o.Run, workers: o.Workers = None, scheduler: o.Scheduler = None, timeout: o.Timeout = 30
) -> None:
    """Find each finger, with its position and an upright crop."""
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
    """Write each finger's minutiae, by NIST's mindtct."""
    with running("Extracting", "ridgeseg.minutiae.extraction", workers, scheduler, timeout) as execution:
        from ridgeseg import extract_minutiae

        summary = extract_minutiae(run, mask, execution)
    finish(summary, summary.problems())


def quality(
    run: o.Run, workers: o.Workers = None, scheduler: o.Scheduler = None, timeout: o.Timeout = 30
) -> None:
    """Score each finger with NIST's NFIQ 2."""
    with running("Scoring", "ridgeseg.minutiae.quality", workers, scheduler, timeout) as execution:
        from ridgeseg import measure_quality

        summary = measure_quality(run, execution)
    finish(summary, summary.problems())


def match(
    run: o.Run,
    gallery: Annotated[
        str | None, Argument(metavar="[GALLERY]", help="Another run to search; by default RUN itself.")
    ] = None,
    top: Annotated[int | None, Option(metavar="N", help="Write only each probe's N best candidates.")] = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    timeout: o.Timeout = 30,
) -> None:
    """Rank each finger's candidates, by NIST's bozorth3."""
    with running("Matching", "ridgeseg.minutiae.matching", workers, scheduler, timeout) as execution:
        from ridgeseg import match_fingers

        matches = match_fingers(run, gallery, top, execution)
    finish(matches, matches.problems())


def eer(
    run: o.Run,
    pairs: Annotated[str, Option(metavar="fvc|all", help="The FVC protocol's pairs, or every pair.")] = "fvc",
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    timeout: o.Timeout = 30,
) -> None:
    """Equal error rate with and without masks, by bozorth3."""
    with running("Matching", "ridgeseg.minutiae.eer", workers, scheduler, timeout) as execution:
        from ridgeseg import equal_error_rates

        rates = equal_error_rates(run, pairs, execution)
    finish(rates, rates.problems())


def export(
    run: o.Run,
    format: Annotated[
        str,
        Option(
            metavar="png|wsq|iso|an2|coco",
            help="A file per finger (iso is ISO 19794-4), ANSI/NIST per print, or outlines as COCO JSON.",
        ),
    ],
    out: Annotated[str, Option(metavar="DIR", help="Where to write. Repeating the command updates it.")],
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    timeout: o.Timeout = 30,
) -> None:
    """Write the fingers in a format for another system."""
    with running("Exporting", "ridgeseg.export.exporting", workers, scheduler, timeout) as execution:
        from ridgeseg import export_fingers

        summary = export_fingers(run, format, out, execution)
    finish(summary, summary.problems())


COMMANDS = (regions, minutiae, quality, match, eer, export)
