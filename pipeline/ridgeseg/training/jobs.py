"""What training asks of workers: samples to fit, and a model's errors on held-out images."""

from dataclasses import dataclass

import numpy as np

from ridgeseg import models
from ridgeseg.arrays import Field, Grey, Mask
from ridgeseg.batch.shards import Job
from ridgeseg.blocks import grid_for
from ridgeseg.catalog.prints import Print
from ridgeseg.evaluation.measures import compare
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods import METHODS, pixel
from ridgeseg.methods.apply import apply_method
from ridgeseg.methods.block_features import block_features


@dataclass(frozen=True)
class SampleJob(Job):
    """Adds `sample`: for blocknet the 500 dpi image and mask, otherwise feature rows and labels."""

    method: str
    most_rows: int
    dense_clusters: bool
    seed: int

    def work(self, item: Print, started: float) -> None:
        if item.truth:
            grey = item.record.read().grey
            image = to_working(grey, item.row["dpi"])
            truth = resize_mask(self.reader.truth_mask(item.truth, grey.shape), image.shape)
            item.row["sample"] = (image, truth) if self.method == "blocknet" else self._rows(image, truth)

    def _rows(self, image: Grey, truth: Mask) -> tuple[Field, Field]:
        if self.method == "linear":
            features, labels = (
                block_features(image, self.dense_clusters),
                grid_for(truth.shape).majority(truth),
            )
        else:
            features = pixel.pixel_features(image)
            labels = resize_mask(truth, features.shape[1:]) > 0
        chosen = np.random.default_rng([self.seed % 2**64, int(image.sum())]).permutation(labels.size)[
            : self.most_rows
        ]
        return features.reshape(3, -1).T[chosen], labels.ravel()[chosen]


@dataclass(frozen=True)
class ScoreJob(Job):
    """Adds `scores`: each model's measures before and after post-processing, by the shipped path."""

    method: str
    models: tuple[tuple[str, bytes], ...]

    @property
    def effort(self) -> float:
        return 2 * METHODS[self.method].effort * len(self.models)

    def work(self, item: Print, started: float) -> None:
        if item.truth:
            pixels = item.record.read()
            truth = self.reader.truth_mask(item.truth, pixels.grey.shape)
            item.row["scores"] = [
                [
                    compare(
                        apply_method(pixels, item.row["dpi"], self.method, model, postprocess=cleaned).mask,
                        truth,
                    )
                    for cleaned in (False, True)
                ]
                for model in (models.from_bytes(*named) for named in self.models)
            ]
