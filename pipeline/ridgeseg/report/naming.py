"""What the report calls runs, folders and settings. On the page to share, none of it is the user's words."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from ridgeseg import models
from ridgeseg.catalog.naming import DATABASE_DPI, as_text
from ridgeseg.methods import METHODS
from ridgeseg.report.source import ReportedRun

OWN_METHOD, OWN_MODEL = "own method", "own model"


def _numbered(names: list[str]) -> list[str]:
    """Made distinct, by numbering all of them if any repeats."""
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]


def folder_names(runs: Sequence[ReportedRun]) -> list[str]:
    """Each run's name: that of its folder, since a whole path would tell a reader about the machine."""
    return _numbered([as_text(PurePath(run.folder.location).name) for run in runs])


def _public_method(run: ReportedRun) -> str:
    method: str = run.info.settings["method"]
    return method if method in METHODS or run.is_external else OWN_METHOD


def method_names(runs: Sequence[ReportedRun]) -> list[str]:
    """Each run's name on the page to share: its method, since a folder may be named after a person."""
    return _numbered([_public_method(run) for run in runs])


def hide_folders(runs: Sequence[ReportedRun]) -> dict[str, str]:
    """Number the `database` labels that are not a known database's, alike in every run.

    Returns:
        The number that each label now goes by.
    """
    columns = [run.column("database").combine_chunks().dictionary_encode() for run in runs]
    labels = sorted(
        {label for column in columns for label in column.dictionary.to_pylist()} - set(DATABASE_DPI)
    )
    digits = len(str(len(labels)))
    hidden = {label: f"folder {number:0{digits}}" for number, label in enumerate(labels, 1)}
    for run, column in zip(runs, columns, strict=True):
        shown = pa.array([hidden.get(label, label) for label in column.dictionary.to_pylist()], pa.string())
        run.replace_column("database", pa.chunked_array([shown.take(column.indices)]))
    return hidden


def settings_of(run: ReportedRun, shareable: bool) -> dict[str, Any]:
    """The run's settings, the models that it used, and its versions."""
    settings = dict(run.info.settings)
    used = set(run.column("model").unique().to_pylist()) - {None}
    if shareable:
        used = {name if name in models.shipped(settings["method"]) else OWN_MODEL for name in used}
        settings["method"] = _public_method(run)
    settings["model"] = ", ".join(sorted(used)) or None
    settings |= settings.pop("parameters", {})
    return {key: value for key, value in settings.items() if value is not None} | run.info.versions
