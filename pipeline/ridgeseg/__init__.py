"""Separates fingerprint from background, in one image or across whole collections.

`segment` takes an array. The other names mirror the commands; see docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev0"

# Imported on first use, so that `ridgeseg --help` does not wait for numpy.
_HOMES = {
    "RidgesegError": "errors",
    "segment": "api",
    "read_images": "api",
    "Selection": "catalog.selection",
    "Settings": "batch.settings",
    "Execution": "batch.execution",
    "write_manifest": "batch.manifest",
    "segment_collection": "batch.segment",
    "evaluate_masks": "batch.segment",
    "train": "training.train",
    "write_report": "report.page",
    "extract_minutiae": "minutiae.extraction",
    "equal_error_rates": "minutiae.eer",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from ridgeseg.api import read_images as read_images
    from ridgeseg.api import segment as segment


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ridgeseg' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"ridgeseg.{_HOMES[name]}"), name)
    return globals()[name]
