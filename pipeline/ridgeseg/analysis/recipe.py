"""What is known before an image's pixels are looked at: the user's choices, and the file's claims."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

from ridgeseg import models
from ridgeseg.arrays import WORKING_DPI
from ridgeseg.methods import MethodChoice, find_method
from ridgeseg.methods.model import Model
from ridgeseg.methods.protocol import Method

VALID_TAGS = (125, 5000)  # excludes the 1, 72, 96 and 120 that software writes when it does not know
SCREEN_TAGS = (144, 168, 192)  # screenshots of a display at 150, 175 and 200 %
USUAL_DPI = (250, 500, 1000)


class Resolution(NamedTuple):
    """Dots per inch, and where the number came from."""

    dpi: float = WORKING_DPI
    source: str = "default"  # option, tag, database, default or estimated

    @property
    def is_given(self) -> bool:
        """Whether the user set it, by --dpi or in a manifest, so that it is always obeyed."""
        return self.source == "option"


def claimed_resolution(given: float | None, tag: float | None, database_dpi: float | None) -> Resolution:
    """The resolution to start from: the user's, else a valid tag, else the known database's, else 500."""
    if given:
        return Resolution(given, "option")
    if tag and VALID_TAGS[0] <= tag <= VALID_TAGS[1] and round(tag) not in SCREEN_TAGS:
        # Metric tags miss by a little: 197 pixels per centimetre stands for 500 dpi.
        return Resolution(next((dpi for dpi in USUAL_DPI if abs(tag / dpi - 1) < 0.005), round(tag)), "tag")
    if database_dpi:
        return Resolution(database_dpi, "database")
    return Resolution()


@dataclass(frozen=True, slots=True)
class Claims:
    """What a print's file, name or manifest row says about it. The picture may contradict a claim."""

    resolution: Resolution = field(default_factory=Resolution)
    database: str | None = None  # a known one, which may have a model of its own
    latent: bool | None = None  # None when nothing says
    latent_is_given: bool = False  # set by the user in a manifest, so always obeyed


@dataclass(frozen=True)
class Recipe:
    """How to segment: a method and everything that the user chose for it."""

    method: Method
    model: Model | None = None  # None leaves the choice to each image
    parameters: Any = None
    seed: int = 0
    postprocess: bool = True

    @classmethod
    def checked(
        cls,
        method: MethodChoice,
        model: str | PathLike[str] | None = None,
        parameters: dict[str, Any] | None = None,
        seed: int = 0,
        postprocess: bool = True,
    ) -> "Recipe":
        """From the words that a user gave; raises `RidgesegError` if one is wrong."""
        found = find_method(method)
        values = found.parameters_from(parameters or {})
        return cls(found, models.load(found.name, model) if model else None, values, seed, postprocess)
