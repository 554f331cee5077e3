"""What training asks of workers: lessons to fit, and models' errors on held-out prints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from ridgeseg import models
from ridgeseg.analysis.one_image import segment_pixels
from ridgeseg.analysis.segmenter import Segmenter
from ridgeseg.analysis.settling import settle_resolution
from ridgeseg.arrays import Mask
from ridgeseg.batch.execution import Runner
from ridgeseg.batch.guard import Guard, Supervisor, cause_of
from ridgeseg.batch.steps import Step
from ridgeseg.catalog.plan import Planned
from ridgeseg.catalog.selection import Collection
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.measures import Measures, compare
from ridgeseg.images.record import Pixels
from ridgeseg.images.resolution import resize_mask, to_working
from ridgeseg.methods import find_method
from ridgeseg.stages.prints import Print, mask_target, open_prints, read_truth
from ridgeseg.training.protocol import Lesson, Trainer, TrainingOptions

Value = TypeVar("Value")
PrintTask = Callable[[Print, Pixels, Mask], Value]  # given a print, its pixels and its truth

MOST_FILES_PER_TASK = 200


class Failure(NamedTuple):
    """A print that could not be learned from or measured."""

    path: str
    cause: str


class HeldOutPrint(NamedTuple):
    """One print, under each model."""

    sha256: str
    raw: list[Measures]
    postprocessed: list[Measures]


@dataclass(frozen=True)
class MakeLesson:
    """A worker's task: to turn a print and its truth into what the trainer learns from."""

    trainer: Trainer
    options: TrainingOptions
    files: int

    def __call__(self, item: Print, pixels: Pixels, truth: Mask) -> Lesson:
        image = to_working(pixels.grey, settle_resolution(pixels, item.claims).dpi)
        sample = self.trainer.sample(image, resize_mask(truth, image.shape), self.options, self.files)
        return Lesson(sample, item.facts.sha256 or "", item.facts.latent)


@dataclass(frozen=True)
class ScoreModels:
    """Scores by the very path that `segment` takes."""

    method: str
    files: tuple[tuple[str, bytes], ...]

    def __call__(self, item: Print, pixels: Pixels, truth: Mask) -> HeldOutPrint:
        def measures(postprocess: bool) -> list[Measures]:
            segmenters = (
                Segmenter(find_method(self.method), models.from_bytes(*f), None, 0, postprocess)
                for f in self.files
            )
            return [
                compare(segment_pixels(pixels, item.claims, segmenter).mask, truth)
                for segmenter in segmenters
            ]

        return HeldOutPrint(item.facts.sha256 or "", measures(False), measures(True))


def for_each_print(
    runner: Runner, collection: Collection, files: list[list[Planned]], task: PrintTask[Value]
) -> tuple[list[Value], list[Failure]]:
    """`task`'s value for every print that has truth, in order, and the prints that could not be used."""
    size = max(1, min(MOST_FILES_PER_TASK, len(files) // (4 * runner.workers)))
    batches = [files[start : start + size] for start in range(0, len(files), size)]
    steps = [Step(_supervise, (collection, batch, task), supervises=True) for batch in batches]
    outcomes = [each for batch in runner.map(steps, [*map(len, batches)]) for each in batch]
    failures = [each for each in outcomes if isinstance(each, Failure)]
    return [each for each in outcomes if not isinstance(each, Failure)], failures


def _supervise(
    supervisor: Supervisor, collection: Collection, files: list[list[Planned]], task: PrintTask[Value]
) -> list[Value | Failure]:
    pieces = supervisor.over_files(_work_through, len(files), collection, files, task)
    return [outcome for piece in pieces for outcome in piece]


def _work_through(
    collection: Collection, files: list[list[Planned]], task: PrintTask[Value], indexes: range, guard: Guard
) -> list[Value | Failure]:
    outcomes: list[Value | Failure] = []
    for index in indexes:
        path = files[index][0].path
        try:
            guard.begin_file(index)
            items = [item for item in open_prints(collection.root, files[index]) if item.truths]
        except Exception as error:
            outcomes.append(Failure(path, cause_of(error, path)))
            continue
        for item in items:
            try:
                item.check()
                guard.begin_print(item.record.number, item.pixel_count)
                truth = read_truth(collection.truth_root, item.truths, mask_target(item.facts, item.record))
                if truth.error:
                    raise BadImage(truth.error)
                if truth.mask is not None:
                    outcomes.append(task(item, item.record.read(), truth.mask))
            except Exception as error:
                outcomes.append(Failure(path, cause_of(error, path)))
    return outcomes
