"""`train`: from images and masks to a model file, with its errors on held-out fingers."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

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
from ridgeseg.methods import block_features, pixel
from ridgeseg.methods.model import FORMAT_VERSION, Model
from ridgeseg.storage import Folder, Location, open_parent
from ridgeseg.training.jobs import SampleJob, ScoreJob
from ridgeseg.training.split import hold_out as split

MOST_ROWS = 2_000_000  # feature rows in memory, however large the collection
MOST_FILES = 100_000
MOST_NETWORK_FILES = 4000  # blocknet holds its images in memory
TUNING_STEPS, LATENT_TUNING_STEPS, SCRATCH_STEPS = 1200, 400, 70_000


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


def describe_model(method: str, hashes: Iterable[str], **facts: Any) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "method": method, **facts, "trained_on": sorted(set(hashes))}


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
    start = _checked_start(method, model, from_scratch, steps)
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
    training = _at_most(training, MOST_NETWORK_FILES if method == "blocknet" else MOST_FILES, seed)
    rows = gather(
        SampleJob(reader, None, method, MOST_ROWS // len(training), dense_clusters, seed), training, "sample"
    )
    if not rows:
        raise RidgesegError(
            "no training image could be used" + "".join(f"; {p}: {c}" for p, c in result.failures[:1])
        )
    result.images, hashes = len(rows), {row["sha256"] for row in rows}
    if method == "blocknet":
        if not start and not from_scratch:
            start = models.default_for(method, latent=all(row["latent"] for row in rows))
        data = _fit_network(rows, start, steps, seed, holder, execution.progress)
    else:
        data = _fit_classifier(method, rows, dense_clusters, seed, result.tables)
    with holder.writing(name) as file:
        file.write(data)

    compared = {"before": (start.name, start.data)} if start else {}
    compared["after"] = name, data
    scored = gather(
        ScoreJob(reader, None, method, tuple(compared.values())), _at_most(held, MOST_FILES, seed), "scores"
    )
    seen = hashes | (start.trained_on if start and method == "blocknet" else set())
    if scored := [row for row in scored if row["sha256"] not in seen]:
        _report_held_out(result, list(compared), scored)
    return result


def _checked_start(
    method: str, model: str | PathLike[str] | None, from_scratch: bool, steps: int | None
) -> Model | None:
    if methods.method_named(method).parameters:
        raise RidgesegError(f"{method} has nothing to train; it takes parameters")
    if model and from_scratch:
        raise RidgesegError("give --model or --from-scratch, not both")
    if steps is not None and (steps < 1 or method != "blocknet"):
        raise RidgesegError("--steps is for blocknet, and must be at least 1")
    if method == "blocknet" and not (find_spec("torch") and find_spec("onnx")):
        raise RidgesegError("training blocknet needs PyTorch and onnx: install ridgeseg with its train extra")
    return models.load(method, model) if model else None


def _check_replaceable(holder: Folder, name: str) -> None:
    if holder.head(name) is not None:
        try:
            _ = Model(name, holder.read(name)).description
        except (RidgesegError, OSError) as error:
            raise RidgesegError(f"{name} exists and is not a ridgeseg model; choose another --out") from error


def _at_most(sources: list[Source], limit: int, seed: int) -> list[Source]:
    return [sources[i] for i in sorted(np.random.default_rng(seed % 2**64).permutation(len(sources))[:limit])]


def _fit_network(
    rows: list[Row],
    start: Model | None,
    steps: int | None,
    seed: int,
    beside: Folder,
    progress: Callable[[int, int], None] | None,
) -> bytes:
    from ridgeseg.training.blocknet import fit_network
    from ridgeseg.training.network import to_onnx

    before = start.description if start else {}
    inherited: dict[str, Any] = {key: before[key] for key in ("views", "one_patch") if key in before}
    usual = LATENT_TUNING_STEPS if inherited.get("one_patch") else TUNING_STEPS
    total, examples = steps or (usual if start else SCRATCH_STEPS), [row["sample"] for row in rows]
    # Named for everything that shapes it, so that only the same command resumes from it.
    digest = hashlib.sha256(repr((start and start.checksum, total, seed)).encode())
    for image, mask in examples:
        digest.update(image.tobytes() + mask.tobytes())
    checkpoint = Path(beside.location, f".{digest.hexdigest()[:16]}.checkpoint") if beside.is_local else None

    def on_step(step: int, _: float) -> None:
        if progress:
            progress(step, total)

    network = fit_network(examples, start, total, seed, on_step, checkpoint=checkpoint)
    hashes = {row["sha256"] for row in rows}.union(before.get("trained_on", ()))
    facts: dict[str, Any] = {"started_from": start and start.name, "steps": total, **inherited}
    return to_onnx(network, describe_model("blocknet", hashes, **facts))


def _fit_classifier(
    method: str, rows: list[Row], dense_clusters: bool, seed: int, tables: list[Table]
) -> bytes:
    from ridgeseg.training import classifiers

    features, foreground = (np.concatenate([row["sample"][i] for row in rows]) for i in (0, 1))
    if foreground.all() or not foreground.any():
        raise RidgesegError("the masks are all foreground or all background, so there is nothing to learn")
    facts: dict[str, Any] = {}
    if method == "linear":
        names, facts["dense_clusters"] = block_features.FEATURES, dense_clusters
        weights = classifiers.fit_least_misclassified(features, foreground)
    else:
        names = pixel.FEATURES
        weights = classifiers.fit_perceptron(features, foreground, np.random.default_rng(seed % 2**64))
    lines = []
    for name, values, weight in zip(names, features.T, weights, strict=False):
        cut = classifiers.best_threshold(values, foreground)
        lines.append(
            [
                name,
                f"{'>' if cut.foreground_above else '<='} {cut.value:.4g}",
                number(cut.err),
                f"{weight:.4g}",
            ]
        )
    together = np.mean((features @ weights[:3] + weights[3] > 0) != foreground)
    lines.append(["all three, and bias", "", number(float(together)), f"{weights[3]:.4g}"])
    tables.append(
        Table(
            "Each feature's own best threshold, on the training images",
            ["feature", "foreground if", "Err %", "weight"],
            lines,
        )
    )
    description = describe_model(
        method, (row["sha256"] for row in rows), features=names, weights=weights, **facts
    )
    return json.dumps(description, indent=1).encode() + b"\n"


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
