"""What a segmentation method is. Ours and a user's are described in the same way."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

from ridgeseg.arrays import Grey
from ridgeseg.errors import RidgesegError
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.model import Model

ModelType = TypeVar("ModelType")
ParameterType = TypeVar("ParameterType")


@dataclass(frozen=True, slots=True)
class Setup(Generic[ModelType, ParameterType]):
    """Everything but the image that a method may depend on. What it does not use is None."""

    model: ModelType
    parameters: ParameterType
    seed: int


@dataclass(frozen=True)
class Method:
    """A pure function from a 500 dpi image to a decision, and the types that it takes."""

    name: str
    decide: Callable[[Grey, Setup[Any, Any]], Decision]
    effort: float = 0.1  # rough seconds per megabyte of pixels; it only sizes shards
    model_type: type[Model] | None = None
    parameter_type: type[Any] | None = None  # a frozen dataclass whose fields all have defaults
    trainer: str | None = None  # MODULE:NAME of its `training.protocol.Trainer`

    def parameters_from(self, values: dict[str, Any]) -> Any:
        """The method's parameters, with `values` in place of their defaults; None if it has none."""
        known = [field.name for field in fields(self.parameter_type)] if self.parameter_type else []
        for name in values:
            if name not in known:
                raise RidgesegError(
                    f"unknown parameter {name!r}; {self.name} takes {', '.join(known) or 'none'}"
                )
        return self.parameter_type(**values) if self.parameter_type else None
