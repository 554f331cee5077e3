"""The settings of a segmentation run."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any


@dataclass(frozen=True)
class Settings:
    """How to segment, and which pictures to write beside the masks."""

    method: str = "blocknet"
    model: str | PathLike[str] | None = None  # by default chosen for each image
    seed: int = 0
    postprocess: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)
    cleaned: bool = False
    crops: bool = False
    overlays: bool = False

    @property
    def pictures(self) -> tuple[str, ...]:
        return tuple(kind for kind in ("cleaned", "crops", "overlays") if getattr(self, kind))
