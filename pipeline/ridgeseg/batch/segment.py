"""Whole collections: from a selection to a finished run folder and its summary."""

import json
from dataclasses import asdict, replace
from typing import Any

from ridgeseg import methods, models
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.ledger import Ledger
from ridgeseg.batch.manifest import export_manifest
from ridgeseg.batch.run_folder import MANIFEST, OUTPUTS, RESULT_PARTS, RESULTS, RunFolder
from ridgeseg.batch.segmenting import EvaluateJob, SegmentJob
from ridgeseg.batch.settings import Settings
from ridgeseg.batch.shards import Job, Parts
from ridgeseg.catalog.naming import known_database
from ridgeseg.catalog.prints import Reader
from ridgeseg.catalog.selection import Collection, Selection, check_foreground, collect, masks_folder
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.summary import Summary, summarise
from ridgeseg.images import png
from ridgeseg.storage import Location


def segment_collection(
    selection: Selection, out: Location, settings: Settings | None = None, execution: Execution | None = None
) -> Summary:
    """Write a mask and a result row for every print, keeping what an earlier call finished."""
    settings = settings or Settings()
    parameters = methods.find_method(settings.method).parameters_from(settings.parameters)
    model = models.load(settings.method, settings.model) if settings.model else None
    recorded = {
        "method": settings.method,
        "model": model and model.name,
        "model_checksum": model.checksum if model else models.defaults_checksum(settings.method),
        "parameters": asdict(parameters) if parameters else {},
        "seed": settings.seed,
        "postprocess": settings.postprocess,
    } | _given(selection)
    collection, run = collect(selection), RunFolder(out)
    job = SegmentJob(
        Reader(collection.root, collection.truth_root, selection.dpi),
        Parts(run.folder, RESULT_PARTS, json.dumps([recorded, settings.pictures])),
        settings.method,
        (model.name, model.data) if model else None,
        parameters,
        settings.seed,
        settings.postprocess,
        settings.pictures,
    )
    return _fill(run, job, collection, recorded, settings.pictures, execution)


def evaluate_masks(
    selection: Selection, out: Location, foreground: str | None = None, execution: Execution | None = None
) -> Summary:
    """Score the masks in `selection.input`, made by any tool, against `selection.truth`."""
    check_foreground(foreground)
    if not selection.truth:
        raise RidgesegError("evaluating needs a truth folder")
    recorded = {"method": "external", "foreground": foreground} | _given(selection)
    collection, run = (
        collect(replace(selection, input=masks_folder(selection.input).location)),
        RunFolder(out),
    )
    reader = Reader(collection.root, collection.truth_root, selection.dpi, reads_masks=True)
    job = EvaluateJob(reader, Parts(run.folder, RESULT_PARTS, json.dumps(recorded)), foreground)
    return _fill(run, job, collection, recorded, (), execution)


def _given(selection: Selection) -> dict[str, Any]:
    return {
        "dpi": selection.dpi and float(selection.dpi),
        "database": selection.database and known_database(selection.database),
    }


def _fill(
    run: RunFolder,
    job: Job,
    collection: Collection,
    recorded: dict[str, Any],
    pictures: tuple[str, ...],
    execution: Execution | None,
) -> Summary:
    with run.claimed(collection, recorded, pictures):
        ledger = Ledger(job, RESULTS, collection, OUTPUTS)
        run.save(complete=False)
        reused = ledger.bring_up_to_date(execution or Execution())
        for name in ledger.unowned_outputs():
            if png.is_ours(run.folder.head(name) or b""):
                run.folder.remove(name)
        export_manifest(run.folder, RESULTS, collection, run.folder, MANIFEST)
        run.save(complete=True, skipped=dict(collection.skipped))
        summary = summarise(run.results, dict(collection.skipped))
    if not summary.images:
        raise RidgesegError(f"found no prints in {collection.root.location}: {summary.skipped_text()}")
    return replace(summary, reused=reused)
