"""`manifest`: a collection's prints as a Parquet file, to edit and feed back."""

import shutil

from ridgeseg.batch.execution import Execution
from ridgeseg.batch.graph import run_stage
from ridgeseg.batch.listing import list_collection
from ridgeseg.catalog.selection import Selection, locate
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.summary import Summary
from ridgeseg.runs.manifest_file import is_untouched, predates_seals
from ridgeseg.stages.headers import ManifestStage, home_of, ledger_of
from ridgeseg.storage import Folder, Location, open_parent
from ridgeseg.storage.hold import holding


def write_manifest(selection: Selection, out: Location, execution: Execution | None = None) -> Summary:
    """List a collection, with one row for each print. An interrupted call resumes.

    Args:
        selection: The images, and any truth to pair them with.
        out: The Parquet file. One that someone has edited is never replaced.
        execution: Local workers or a cluster.

    Returns:
        The counts of prints, and of those whose header or truth cannot be read.
    """
    holder, name = open_parent(out)
    collection = locate(selection)
    needs_copy = holder.exists(name) and _check_replaceable(holder, name)
    with (
        holding(holder, home_of(name)) as hold,
        (execution or Execution()).started(ManifestStage.__module__) as runner,
    ):
        plan = list_collection(runner, hold, collection, ledger_of(name))
        if needs_copy:
            with holder.open(name) as old, hold.writing(f"{name}.old") as copy:
                shutil.copyfileobj(old, copy)
        stage = ManifestStage(collection, dict(plan.skipped), 2**63, name)
        summary: Summary = run_stage(
            runner, hold, stage, plan.chunks, stored=plan.stored, extras=plan.extras, prune=True
        )
    if holder.is_local:
        shutil.rmtree(f"{holder.location}/{home_of(name)}", ignore_errors=True)
    if not summary.images:
        raise RidgesegError(f"found no prints in {collection.root.location}: {summary.skipped_text()}")
    return summary


def _check_replaceable(holder: Folder, name: str) -> bool:
    """Refuse to replace someone's work. Returns whether that is unknown, so that a copy must be kept."""
    if holder.stat(name):
        if is_untouched(holder, name):
            return False
        if predates_seals(holder, name) and not holder.exists(f"{name}.old"):
            return True
    raise RidgesegError(
        f"{holder.location}/{name} has been edited, or is not a manifest that ridgeseg wrote; "
        "choose another --out"
    )
