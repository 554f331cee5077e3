"""The user's choice of how to segment: a method, its model and its parameters."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from ridgeseg import models
from ridgeseg.methods import MethodChoice, find_method
from ridgeseg.methods.model import Model
from ridgeseg.methods.protocol import Method


@dataclass(frozen=True)
class Segmenter:
    """A method, and everything that the user chose for it."""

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
    ) -> "Segmenter":
        """From the words that a user gave; raises `RidgesegError` if one is wrong."""
        found = find_method(method)
        values = found.parameters_from(parameters or {})
        return cls(found, models.load(found.name, model) if model else None, values, seed, postprocess)
