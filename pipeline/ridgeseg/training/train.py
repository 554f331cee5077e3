"""`train`: from images and masks to a model file, with its errors on held-out fingers."""

import pkgutil
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from ridgeseg import methods, models
from ridgeseg.batch.execution import Execution
from ridgeseg.batch.shards import Job
from ridgeseg.catalog.prints import Reader, Row
from ridgeseg.catalog.selection import Selection, collect
from ridgeseg.catalog.source import Source
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.summary import MOST_FAILURES
from ridgeseg.evaluation.tables import Table, number, printable
from ridgeseg.storage import Folder, Location, open_parent
from ridgeseg.training.jobs import SampleJob, ScoreJob
from ridgeseg.training.protocol import Lesson, Trainer, TrainingOptions
from ridgeseg.training.split import hold_out as split

MOST_FILES = 100_000


@dataclass
class Trained:
    images: int = 0
    tables: list[Table] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    held_out: dict[str, float] = field(default_factory=dict)  # pixel error, "before" and "after"

    def __str__(self) -> str:
        notes = [
            f"Trained on {self.images} images."
            + ("" if self.held_out else " No unseen image was held out, so no error is shown.")
        ]
        notes += [printable(f"Left out: {path}: {cause}") for path, cause in self.failures[:MOST_FAILURES]]
        if len(self.failures) > MOST_FAILURES:
            notes.append(f"... and {len(self.failures) - MOST_FAILURES} more.")
        return "\n\n".join([*(table.as_text() for table in self.tables), "\n".join(notes)])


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
    """Fit `method` and write its model file. blocknet starts from `model`, or the shipped one."""
    execution = execution or Execution()
    reference = methods.find_method(method).trainer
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
    collection = collect(selection)
    if collection.truth_root is None:
        raise RidgesegError("training needs masks; give --truth")
    reader, result = Reader(collection.root, collection.truth_root, selection.dpi), Trained()

    def gather(job: Job, sources: list[Source], key: str) -> list[Row]:
        rows: list[Row] = []
        execution.run(job, sources, lambda done: rows.extend(done.rows))
        rows.sort(key=lambda row: (row["path"], row["record"] or 0))  # shards end in any order
        result.failures += [(row["path"], row["error"]) for row in rows if row.get("error")]
        return [row for row in rows if key in row]

    training, held = split([s for s in collection.sources if s.truths], collection.root.location, hold_out)
    training = _at_most(training, trainer.most_files, seed)
    rows = gather(
        SampleJob(reader, None, trainer, replace(options, start=None), len(training)), training, "sample"
    )
    if not rows:
        raise RidgesegError(
            "no training image could be used" + "".join(f"; {p}: {c}" for p, c in result.failures[:1])
        )
    result.images = len(rows)
    lessons = [Lesson(row["sample"], row["sha256"], row["latent"]) for row in rows]
    checkpoints = Path(holder.location) if holder.is_local else None
    fitted = trainer.fit(lessons, options, checkpoints, execution.progress or (lambda *_: None))
    data, start, result.tables = fitted.data, fitted.before, fitted.tables
    with holder.writing(name) as file:
        file.write(data)

    compared = {"before": (start.name, start.data)} if start else {}
    compared["after"] = name, data
    scored = gather(
        ScoreJob(reader, None, method, tuple(compared.values())), _at_most(held, MOST_FILES, seed), "scores"
    )
    seen = models.from_bytes(name, data).trained_on
    if scored := [row for row in scored if row["sha256"] not in seen]:
        _report_held_out(result, list(compared), scored)
    return result


def _check_replaceable(holder: Folder, name: str) -> None:
    if holder.head(name) is not None:
        try:
            _ = models.from_bytes(name, holder.read(name)).description
        except (RidgesegError, OSError) as error:
            raise RidgesegError(f"{name} exists and is not a ridgeseg model; choose another --out") from error


def _at_most(sources: list[Source], limit: int, seed: int) -> list[Source]:
    return [sources[i] for i in sorted(np.random.default_rng(seed % 2**64).permutation(len(sources))[:limit])]


def _report_held_out(result: Trained, stages: list[str], rows: list[Row]) -> None:
    lines = []
    for index, stage in enumerate(stages):
        means = [
            float(np.mean([row["scores"][index][cleaned][measure] for row in rows]))
            for cleaned, measure in ((0, "err_block"), (1, "err_block"), (1, "err_pixel"), (1, "iou"))
        ]
        result.held_out[stage] = means[2]
        lines.append([f"{stage} training", *map(number, means)])
    header = ["model", "Err, raw", "Err, post-processed", "pixel error", "IoU"]
    result.tables.append(Table(f"On {len(rows)} held-out images (%)", header, lines))
