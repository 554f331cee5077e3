"""`segment` and `evaluate`: from a selection to a finished run folder and its summary."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from ridgeseg import models
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.graph import run_stage
from ridgeseg.batch.listing import list_collection
from ridgeseg.catalog.layout import MANIFEST, is_run
from ridgeseg.catalog.places import Whereabouts
from ridgeseg.catalog.selection import Collection, Selection, check_foreground, locate, masks_folder
from ridgeseg.columns import digest_of
from ridgeseg.commands.settings import Settings
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.statistics import EXTERNAL
from ridgeseg.evaluation.summary import Summary
from ridgeseg.runs import admission
from ridgeseg.runs.folder import FORMAT_VERSION, Run
from ridgeseg.runs.manifest_file import Places, write_plan
from ridgeseg.runs.prune import is_our_page
from ridgeseg.runs.results import LEDGER
from ridgeseg.runs.versions import code_digest, versions
from ridgeseg.stages.evaluate import EvaluateStage
from ridgeseg.stages.finishing import OVERLAYS, Finishing
from ridgeseg.stages.mask_stage import MaskStage
from ridgeseg.stages.segment import PackedSegmenter, SegmentStage
from ridgeseg.storage import Folder, Location, open_folder
from ridgeseg.storage.hold import Hold

REPORT = "report.html"
MASK_CODE = ("images", "methods", "analysis", "evaluation")
CLOCK_SLACK_NS = 20_000_000  # a file system's clock lags the system's by a tick

# Given the collection, what listing skipped, the time since which files must be hashed, and the finishing.
StageMaker = Callable[[Collection, dict[str, int], int, Finishing], MaskStage]


def segment_collection(
    selection: Selection,
    out: Location,
    settings: Settings | None = None,
    execution: Execution | None = None,
    *,
    prune: bool = False,
) -> Summary:
    """Write a mask and a row of results for every print, keeping what an earlier call finished.

    Args:
        selection: The images, and any truth to score them against.
        out: The run folder. Repeating a call resumes it.
        settings: The method, and the pictures to write. By default blocknet, and masks alone.
        execution: Local workers or a cluster.
        prune: Delete the rows and files of prints that are no longer in the input.

    Returns:
        Counts and tables, which `print` shows. An image that fails is a failed row, not an error.

    Raises:
        RidgesegError: The call is wrong or is refused, and nothing has changed; or the run cannot go on.
    """
    settings = settings or Settings()
    segmenter = Segmenter.checked(
        settings.method, settings.model, settings.parameters, settings.seed, settings.postprocess
    )
    name, model, packed = (
        segmenter.method.name,
        segmenter.model,
        PackedSegmenter.of(settings.method, segmenter),
    )
    is_own_file = model is not None and model.name not in models.shipped(name)
    recorded = {
        "method": name,
        "model": model.name if model else None,
        "model_checksum": model.checksum if model else models.defaults_checksum(name),
        "parameters": asdict(segmenter.parameters) if segmenter.parameters else {},
        "seed": settings.seed,
        "postprocess": settings.postprocess,
    }
    networks = models.defaults_checksum("blocknet")  # they settle the resolution for every method
    key = digest_of(code_digest(*MASK_CODE), networks, recorded, packed.code_digest)
    stage = partial(SegmentStage, method_key=key, segmenter=packed, method_effort=segmenter.method.effort)
    # A shipped model changes with the release, and the masks then follow it.
    fixed = set(recorded) if is_own_file else set(recorded) - {"model_checksum"}
    return _fill(Run(out), locate(selection), stage, recorded, fixed, settings.pictures, execution, prune)


def evaluate_masks(
    selection: Selection,
    out: Location,
    foreground: str | None = None,
    execution: Execution | None = None,
    *,
    overlays: bool = False,
    images: Location | None = None,
    prune: bool = False,
) -> Summary:
    """Score masks made by any tool, by the measures that `segment_collection` uses.

    Args:
        selection: Its `input` is the folder of masks, or a run. It needs a `truth`.
        out: The run folder.
        foreground: The print's colour in the masks, "white" or "black".
        execution: Local workers or a cluster.
        overlays: Also draw each mask's outline and its truth's.
        images: The prints to draw those on, named as their masks are. It implies `overlays`. By default a
            run's own prints, and otherwise the masks themselves.
        prune: Delete the rows and files of masks that are no longer in the input.

    Returns:
        Counts and tables. A truth that has no mask is a failed row.
    """
    check_foreground(foreground)
    if not selection.truth:
        raise RidgesegError("evaluating needs a truth folder")
    collection = locate(replace(selection, input=masks_folder(selection.input).location), holds_masks=True)
    recorded = {"method": EXTERNAL, "foreground": foreground}
    key, pictures = digest_of(code_digest(*MASK_CODE), recorded), (OVERLAYS,) if overlays or images else ()
    prints = _prints_to_draw_on(selection.input, images) if pictures else None
    stage = partial(EvaluateStage, method_key=key, foreground=foreground, images=prints)
    return _fill(Run(out), collection, stage, recorded, set(recorded), pictures, execution, prune)


def _prints_to_draw_on(masks: Location, images: Location | None) -> Folder | None:
    if images is None:
        return Run.finished(masks).find_root() if is_run(open_folder(masks)) else None
    if not (folder := open_folder(images)).is_folder():
        raise RidgesegError(f"{folder.location} is not a folder")
    return folder


def _fill(
    run: Run,
    collection: Collection,
    make_stage: StageMaker,
    settings: dict[str, Any],
    fixed: set[str],
    pictures: tuple[str, ...],
    execution: Execution | None,
    prune: bool,
) -> Summary:
    """List, check, work, summarise. The `fixed` settings must be those that the run was started with."""
    given = {"dpi": collection.dpi, "database": collection.database, "raw": collection.raw}
    admission.check_room(run, collection, pictures)
    with run.held() as hold, (execution or Execution()).started(SegmentStage.__module__) as runner:
        if run.exists:
            admission.check_settings(
                run, {key: settings[key] for key in settings if key in fixed} | given, pictures
            )
        started_ns = time.time_ns() - CLOCK_SLACK_NS
        plan = list_collection(runner, hold, collection, LEDGER)
        verified_ns = started_ns
        if run.exists:
            trusts_times = runner.call(admission.check_plan, run, collection, plan, prune)
            verified_ns = run.info.verified_ns if trusts_times else 0

        # Nothing can refuse the command now, and nothing has changed so far.
        truth_root = collection.truth_root or run.find_truth_root()
        _record_start(run, hold, collection, truth_root, settings | given, pictures, verified_ns)
        if not run.folder.stat(MANIFEST):
            runner.call(
                write_plan, hold, MANIFEST, plan.chunks, Places.of(collection.root, truth_root, run.folder)
            )
        had_report = prune and is_our_page(run.folder, REPORT)
        finishing = Finishing(truth_root, pictures, inherits_truth=collection.truth_root is None)
        stage = make_stage(collection, dict(plan.skipped), verified_ns, finishing)
        summary: Summary = run_stage(
            runner, hold, stage, plan.chunks, stored=plan.stored, extras=plan.extras, prune=prune
        )
        run.save(
            hold, complete=True, summary=summary.as_json(), skipped=summary.skipped, verified_ns=started_ns
        )
    if not summary.images:
        raise RidgesegError(f"found no prints in {collection.root.location}: {summary.skipped_text()}")
    if had_report and not run.folder.stat(REPORT):  # pruning deleted it, since it showed those prints
        from ridgeseg.report.page import write_report

        write_report([run.folder.location])
    return summary


def _record_start(
    run: Run,
    hold: Hold,
    collection: Collection,
    truth_root: Folder | None,
    settings: dict[str, Any],
    pictures: tuple[str, ...],
    verified_ns: int,
) -> None:
    root = Whereabouts.of(collection.root, run.folder)
    # A truth folder that is out of reach today may be back tomorrow.
    truth = (
        Whereabouts.of(truth_root, run.folder)
        if truth_root
        else (run.info.truth_root, run.info.truth_root_absolute)
    )
    run.save(
        hold,
        format_version=FORMAT_VERSION,
        complete=False,
        settings=settings,
        pictures=list(pictures),
        versions=versions(),
        root=root.relative,
        root_absolute=root.absolute,
        truth_root=truth[0],
        truth_root_absolute=truth[1],
        verified_ns=verified_ns,
    )
