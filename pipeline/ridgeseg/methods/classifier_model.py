"""The model of `linear` and `pixel`: four weights in a JSON file."""

import math
from typing import Any

from ridgeseg.arrays import Field
from ridgeseg.errors import RidgesegError
from ridgeseg.methods.model import Model


class Classifier(Model):
    """The weights of `linear` or `pixel`, stored as JSON."""

    def stored_description(self) -> bytes:
        return self.data

    def check(self, description: dict[str, Any]) -> None:
        weights = description.get("weights")
        if not (
            isinstance(weights, list)
            and len(weights) == 4
            and all(type(weight) in (int, float) and math.isfinite(weight) for weight in weights)
        ):
            raise RidgesegError(f"{self.name} is damaged: its weights must be four finite numbers")

    def weigh(self, features: Field) -> Field:
        """w . (features, 1) for features of shape (3, rows, columns)."""
        first, second, third, bias = self.description["weights"]
        values: Field = first * features[0] + second * features[1] + third * features[2] + bias
        return values
