"""What `train` asks of a method that can be trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ridgeseg.arrays import Field, Grey, Mask
from ridgeseg.evaluation.tables import Table
from ridgeseg.methods.model import Model


@dataclass(frozen=True)
class TrainingOptions:
    """The user's choices, as in `ridgeseg train --help`."""

    start: Model | None = None
    from_scratch: bool = False
    steps: int | None = None
    dense_clusters: bool = False
    seed: int = 0


class Sample(NamedTuple):
    """What a trainer keeps of one print: an image and its mask, or rows of features and labels."""

    inputs: Field
    labels: Field


class Lesson(NamedTuple):
    """One training print."""

    sample: Sample
    sha256: str  # of its file
    latent: bool


@dataclass(frozen=True)
class Fitted:
    """A model file's bytes, the model to compare it with, and tables to show."""

    data: bytes
    before: Model | None
    tables: list[Table] = field(default_factory=list)


class Trainer(ABC):
    """How one method learns from prints and their masks."""

    most_files: int  # more than this many are sampled at random

    @abstractmethod
    def check(self, options: TrainingOptions) -> None:
        """Raise `RidgesegError` if it cannot train so. It is called before any image is read."""

    @abstractmethod
    def sample(self, image: Grey, truth: Mask, options: TrainingOptions, files: int) -> Sample:
        """Runs in a worker, on a 500 dpi print of a collection of `files` files."""

    @abstractmethod
    def fit(
        self,
        lessons: list[Lesson],
        options: TrainingOptions,
        checkpoints: Path | None,
        progress: Callable[[int, int], None],
    ) -> Fitted:
        """Train. A long fit keeps a checkpoint in that folder, and tells its steps done and to do."""
