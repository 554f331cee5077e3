"""`train` for `linear` and `pixel`: workers draw rows of features, and four weights are fitted to them."""

import json
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ridgeseg.arrays import Field, Grey, Mask
from ridgeseg.blocks import grid_for
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.tables import Table, number
from ridgeseg.images.resolution import resize_mask
from ridgeseg.methods import block_features, pixel
from ridgeseg.methods.model import describe_model
from ridgeseg.training import classifiers
from ridgeseg.training.dry_copies import dry_copy
from ridgeseg.training.protocol import Fitted, Lesson, Sample, Trainer, TrainingOptions

MOST_ROWS = 2_000_000  # feature rows in memory, however large the collection
ROWS_PER_DRY_ROW = 2  # with more dry rows than this, faint residue starts to pass for print


class ClassifierTrainer(Trainer):
    """Fits four weights to the features of each print and of a drier copy of it."""

    most_files = 100_000
    method: str
    features: tuple[str, ...]

    @abstractmethod
    def labelled(self, image: Grey, truth: Mask, options: TrainingOptions) -> tuple[Field, Field]:
        """Features of shape (3, rows, columns), and bool labels of shape (rows, columns)."""

    @abstractmethod
    def weights(self, features: Field, foreground: Field, options: TrainingOptions) -> list[float]: ...

    def facts(self, options: TrainingOptions) -> dict[str, Any]:
        """What the model file must record besides its weights."""
        return {}

    def check(self, options: TrainingOptions) -> None:
        if options.steps is not None:
            raise RidgesegError("--steps is for blocknet")

    def sample(self, image: Grey, truth: Mask, options: TrainingOptions, files: int) -> Sample:
        """Features of shape (n, 2, 3), as they are and when dry, and n labels."""
        rng = np.random.default_rng([options.seed % 2**64, int(image.sum())])
        features, labels = self.labelled(image, truth, options)
        dry, _ = self.labelled(dry_copy(image, truth, rng), truth, options)
        chosen = rng.permutation(labels.size)[: MOST_ROWS // files]
        return Sample(
            np.reshape([features, dry], (2, 3, -1)).transpose(2, 0, 1)[chosen], labels.ravel()[chosen]
        )

    def fit(
        self,
        lessons: list[Lesson],
        options: TrainingOptions,
        checkpoints: Path | None,
        progress: Callable[[int, int], None],
    ) -> Fitted:
        features, dry = np.concatenate([lesson.sample.inputs for lesson in lessons]).transpose(1, 0, 2)
        foreground = np.concatenate([lesson.sample.labels for lesson in lessons])
        if foreground.all() or not foreground.any():
            raise RidgesegError(
                "the masks are all foreground or all background, so there is nothing to learn"
            )
        weights = self.weights(
            np.concatenate([features, dry[::ROWS_PER_DRY_ROW]]),
            np.concatenate([foreground, foreground[::ROWS_PER_DRY_ROW]]),
            options,
        )
        hashes = (lesson.sha256 for lesson in lessons)
        description = describe_model(
            self.method, hashes, features=self.features, weights=weights, **self.facts(options)
        )
        data = json.dumps(description, indent=1).encode() + b"\n"
        return Fitted(data, options.start, [self._table(features, foreground, weights)])

    def _table(self, features: Field, foreground: Field, weights: list[float]) -> Table:
        lines = []
        for name, values, weight in zip(self.features, features.T, weights, strict=False):
            cut = classifiers.best_threshold(values, foreground)
            rule = f"{'>' if cut.foreground_above else '<='} {cut.value:.4g}"
            lines.append([name, rule, number(cut.err), f"{weight:.4g}"])
        together = np.mean((features @ weights[:3] + weights[3] > 0) != foreground)
        lines.append(["all three, and bias", "", number(float(together)), f"{weights[3]:.4g}"])
        header = ["feature", "foreground if", "Err %", "weight"]
        return Table("Each feature's own best threshold, on the training images", header, lines)


class LinearTrainer(ClassifierTrainer):
    """Trains `linear`, on blocks."""

    method, features = "linear", block_features.FEATURES

    def labelled(self, image: Grey, truth: Mask, options: TrainingOptions) -> tuple[Field, Field]:
        features = block_features.block_features(image, options.dense_clusters)
        return features, grid_for(truth.shape).majority(truth)

    def weights(self, features: Field, foreground: Field, options: TrainingOptions) -> list[float]:
        return classifiers.fit_least_misclassified(features, foreground)

    def facts(self, options: TrainingOptions) -> dict[str, Any]:
        return {"dense_clusters": options.dense_clusters}


class PixelTrainer(ClassifierTrainer):
    """Trains `pixel`, on pixels."""

    method, features = "pixel", pixel.FEATURES

    def labelled(self, image: Grey, truth: Mask, options: TrainingOptions) -> tuple[Field, Field]:
        features = pixel.pixel_features(image, standardised=True)
        return features, resize_mask(truth, features.shape[1:]) > 0

    def weights(self, features: Field, foreground: Field, options: TrainingOptions) -> list[float]:
        return classifiers.fit_perceptron(features, foreground, np.random.default_rng(options.seed % 2**64))

    def facts(self, options: TrainingOptions) -> dict[str, Any]:
        return {"standardised": True}


LINEAR, PIXEL = LinearTrainer(), PixelTrainer()
