"""What training asks of workers: samples to fit, and a model's errors on held-out images."""

from dataclasses import dataclass

from ridgeseg import models
from ridgeseg.analysis.recipe import Claims, Recipe, Resolution
from ridgeseg.analysis.segmenting import segment_pixels
from ridgeseg.batch.shards import Job
from ridgeseg.catalog.prints import Print
from ridgeseg.evaluation.measures import compare
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods import find_method
from ridgeseg.training.protocol import Trainer, TrainingOptions


@dataclass(frozen=True)
class SampleJob(Job):
    trainer: Trainer
    options: TrainingOptions
    files: int

    def work(self, item: Print, started: float) -> None:
        if item.truth:
            grey = item.record.read().grey
            image = to_working(grey, item.row["dpi"])
            truth = resize_mask(self.reader.truth_mask(item.truth, grey.shape), image.shape)
            item.row["sample"] = self.trainer.sample(image, truth, self.options, self.files)


@dataclass(frozen=True)
class ScoreJob(Job):
    method: str
    models: tuple[tuple[str, bytes], ...]

    def work(self, item: Print, started: float) -> None:
        if item.truth:
            pixels, method = item.record.read(), find_method(self.method)
            truth = self.reader.truth_mask(item.truth, pixels.grey.shape)
            claims = Claims(Resolution(item.row["dpi"], item.row["dpi_source"]))
            item.row["scores"] = [
                [
                    compare(
                        segment_pixels(pixels, claims, Recipe(method, model, postprocess=cleaned)).mask, truth
                    )
                    for cleaned in (False, True)
                ]
                for model in (models.from_bytes(*named) for named in self.models)
            ]
