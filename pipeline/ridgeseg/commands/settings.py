"""The settings of a segmentation run."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from ridgeseg.methods import MethodChoice

PICTURE_KINDS = ("cleaned", "crops", "overlays", "probabilities")


@dataclass(frozen=True)
class Settings:
    """How to segment, and which pictures to write beside the masks.

    Attributes:
        method: A shipped method's name, or your own: a function, "MODULE:FUNCTION" or an entry point.
        model: A shipped model's name or a file from `train`. By default it is chosen for each image.
        seed: For the Markov chain methods.
        postprocess: False gives the classifier's raw decisions.
        parameters: Of the Markov chain methods, by name.
        cleaned: Also write each image with its background faded out.
        crops: Also write each image cut to its mask.
        overlays: Also write each image with its mask and truth outlined.
        probabilities: Also write the method's probability of fingerprint, as 8-bit grey.
    """

    method: MethodChoice = "blocknet"
    model: str | PathLike[str] | None = None
    seed: int = 0
    postprocess: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)
    cleaned: bool = False
    crops: bool = False
    overlays: bool = False
    probabilities: bool = False

    @property
    def pictures(self) -> tuple[str, ...]:
        return tuple(kind for kind in PICTURE_KINDS if getattr(self, kind))
