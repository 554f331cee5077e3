"""`train`: from images and masks to a model file, with its errors on held-out fingers."""

import itertools
import pkgutil
from dataclasses import dataclass, field, replace
from operator import attrgetter
from os import PathLike
from pathlib import Path

import numpy as np

from ridgeseg import models
from ridgeseg.batch.execution import Execution
from ridgeseg.catalog.layout import is_run
from ridgeseg.catalog.plan import Planned
from ridgeseg.catalog.planner import plan_in_memory
from ridgeseg.catalog.selection import Selection, locate
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.summary import MOST_FAILURES
from ridgeseg.evaluation.tables import Table, number, printable
from ridgeseg.methods import find_method
from ridgeseg.runs.folder import Run
from ridgeseg.storage import Folder, Location, open_folder, open_parent
from ridgeseg.training.protocol import Trainer, TrainingOptions
from ridgeseg.training.reviewed import plan_reviewed
from ridgeseg.training.split import hold_out as split
from ridgeseg.training.worker_tasks import HeldOutPrint, MakeLesson, ScoreModels, for_each_print

MOST_SCORED_FILES = 100_000


@dataclass(frozen=True)
class Trained:
    """What training did. `print` shows it."""

    images: int
    tables: list[Table]
    failures: list[tuple[str, str]]
    held_out: dict[str, float] = field(default_factory=dict)  # pixel error, "before" and "after"
    is_reviewed: bool = False  # whether the masks were a run's own, accepted or corrected

    def problems(self) -> list[str]:
        lines = [printable(f"Left out: {path}: {cause}") for path, cause in self.failures[:MOST_FAILURES]]
        if len(self.failures) > MOST_FAILURES:
            lines.append(f"... and {len(self.failures) - MOST_FAILURES} more.")
        return lines

    def __str__(self) -> str:
        note = f"Trained on {self.images} images."
        if not self.held_out:
            note += " No unseen image was held out, so no error is shown."
        elif self.is_reviewed:
            note += " An accepted mask flatters the model that made it, which scores no error there."
        return "\n\n".join([*(table.as_text() for table in self.tables), "\n".join([note, *self.problems()])])


def train(
    selection: Selection,
    out: Location,
    method: str = "blocknet",
    model: str | PathLike[str] | None = None,
    *,
    from_scratch: bool = False,
    steps: int | None = None,
    hold_out: str | None = None,
    dense_clusters: bool = False,
    seed: int = 0,
    execution: Execution | None = None,
) -> Trained:
    """Fit a method to images and their masks, and write its model file.

    Args:
        selection: The images, with their masks as `truth`. A run gives only those of its masks that a
            person has accepted or corrected; its `masks` folder gives them all.
        out: The model file: ONNX for blocknet, otherwise JSON.
        method: "blocknet", "linear" or "pixel".
        model: For blocknet, the model to start from, by default a shipped one. Else one to compare with.
        from_scratch: Start blocknet from random weights.
        steps: Batches for blocknet to train on.
        hold_out: Fingers to score on and not train on, such as "104,108", or "none". By default a quarter.
        dense_clusters: Read the inequality of `linear`'s CluD as D > 15.
        seed: For every random draw.
        execution: The workers that read the images.

    Returns:
        The number of images trained on, the errors on those held out, and any that could not be used.
    """
    reference = find_method(method).trainer
    if reference is None:
        raise RidgesegError(f"{method} has nothing to train")
    if model and from_scratch:
        raise RidgesegError("give --model or --from-scratch, not both")
    trainer: Trainer = pkgutil.resolve_name(reference)
    options = TrainingOptions(
        models.load(method, model) if model else None, from_scratch, steps, dense_clusters, seed
    )
    trainer.check(options)
    holder, name = open_parent(out)
    _check_replaceable(holder, name)
    collection, execution = locate(selection), execution or Execution()
    if collection.truth_root is None:
        raise RidgesegError("training needs masks; give --truth")
    run = Run.finished(selection.truth) if selection.truth and is_run(open_folder(selection.truth)) else None
    if run:
        collection, plan, changed = plan_reviewed(collection, run)
    else:
        plan, changed = [planned for planned in plan_in_memory(collection) if planned.truths], []
    training, held = split(plan, hold_out)

    with execution.started(MakeLesson.__module__) as runner:
        runner.require(collection.root)
        files = _files(training, trainer.most_files, seed)
        lessons, failures = for_each_print(
            runner, collection, files, MakeLesson(trainer, replace(options, start=None), len(files))
        )
        if not lessons:
            raise RidgesegError(
                "no training image could be used" + "".join(f"; {p}: {c}" for p, c in failures[:1])
            )
        checkpoints = Path(holder.location) if holder.is_local else None
        fitted = trainer.fit(lessons, options, checkpoints, execution.progress or (lambda *_: None))
        holder.publish(name, fitted.data)

        compared = {"before": (fitted.before.name, fitted.before.data)} if fitted.before else {}
        compared["after"] = name, fitted.data
        task = ScoreModels(method, tuple(compared.values()))
        scores, unscored = for_each_print(runner, collection, _files(held, MOST_SCORED_FILES, seed), task)
    trained = Trained(
        len(lessons), fitted.tables, [*changed, *failures, *unscored], is_reviewed=run is not None
    )
    seen = models.from_bytes(name, fitted.data).trained_on
    unseen = [own for own in scores if own.sha256 not in seen]
    return _with_held_out(trained, list(compared), unseen) if unseen else trained


def _check_replaceable(holder: Folder, name: str) -> None:
    if holder.exists(name):
        try:
            _ = models.from_bytes(name, holder.read(name)).description
        except (RidgesegError, OSError) as error:
            raise RidgesegError(f"{name} exists and is not a ridgeseg model; choose another --out") from error


def _files(plan: list[Planned], limit: int, seed: int) -> list[list[Planned]]:
    """The plan's rows by file; of more than `limit` files, a random sample."""
    files = [list(rows) for _, rows in itertools.groupby(plan, attrgetter("path"))]
    return [files[i] for i in sorted(np.random.default_rng(seed % 2**64).permutation(len(files))[:limit])]


def _with_held_out(trained: Trained, stages: list[str], scores: list[HeldOutPrint]) -> Trained:
    lines, held_out = [], {}
    for index, stage in enumerate(stages):
        pairs = ((own.raw[index], own.postprocessed[index]) for own in scores)
        means = np.mean(np.array([(raw.err_block, m.err_block, m.err_pixel, m.iou) for raw, m in pairs]), 0)
        held_out[stage] = float(means[2])
        lines.append([f"{stage} training", *map(number, means)])
    header = ["model", "Err, raw", "Err, post-processed", "pixel error", "IoU"]
    table = Table(f"On {len(scores)} held-out images (%)", header, lines)
    return replace(trained, tables=[*trained.tables, table], held_out=held_out)
