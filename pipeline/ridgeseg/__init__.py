"""Separates fingerprint from background, in one image or across whole collections.

`segment`, `analyse` and `score` take arrays. The other names mirror the commands; see docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from ridgeseg.api import Analysis, analyse, read_images, score, segment
    from ridgeseg.batch.execution import Execution
    from ridgeseg.catalog.selection import Selection
    from ridgeseg.commands.make_manifest import write_manifest
    from ridgeseg.commands.make_run import evaluate_masks, segment_collection
    from ridgeseg.commands.settings import Settings
    from ridgeseg.errors import RidgesegError
    from ridgeseg.export.exporting import export_fingers
    from ridgeseg.minutiae.eer import equal_error_rates
    from ridgeseg.minutiae.extraction import extract_minutiae
    from ridgeseg.minutiae.matching import match_fingers
    from ridgeseg.minutiae.quality import measure_quality
    from ridgeseg.report.page import write_report
    from ridgeseg.stages.regions import extract_regions
    from ridgeseg.training.train import train

# Imported on first use, so that `ridgeseg --help` does not wait for numpy.
_HOMES = {
    "Analysis": "api",
    "Execution": "batch.execution",
    "RidgesegError": "errors",
    "Selection": "catalog.selection",
    "Settings": "commands.settings",
    "analyse": "api",
    "equal_error_rates": "minutiae.eer",
    "evaluate_masks": "commands.make_run",
    "export_fingers": "export.exporting",
    "extract_minutiae": "minutiae.extraction",
    "extract_regions": "stages.regions",
    "match_fingers": "minutiae.matching",
    "measure_quality": "minutiae.quality",
    "read_images": "api",
    "score": "api",
    "segment": "api",
    "segment_collection": "commands.make_run",
    "train": "training.train",
    "write_manifest": "commands.make_manifest",
    "write_report": "report.page",
}
__all__ = [
    "Analysis",
    "Execution",
    "RidgesegError",
    "Selection",
    "Settings",
    "analyse",
    "equal_error_rates",
    "evaluate_masks",
    "export_fingers",
    "extract_minutiae",
    "extract_regions",
    "match_fingers",
    "measure_quality",
    "read_images",
    "score",
    "segment",
    "segment_collection",
    "train",
    "write_manifest",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ridgeseg' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"ridgeseg.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
