"""The papers' methods on all twelve FVC databases: as they are, made drier, and one finger left out.

python scripts/measure_papers.py DATA
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

import ridgeseg
from fvc_data import DATABASES, Print, by_database, load_fvc, show
from hardships import DRYNESS, at_500_dpi
from ridgeseg import models
from ridgeseg.training.classifier_trainer import LINEAR, PIXEL, ClassifierTrainer
from ridgeseg.training.protocol import Lesson, TrainingOptions


class Column(NamedTuple):
    """One way of segmenting."""

    method: str
    own_model: bool = False  # the database's, in place of the general one
    postprocess: bool = True
    parameters: dict[str, Any] | None = None

    def errors(self, prints: list[Print]) -> dict[str, float]:
        """Per cent disagreement by database, and their mean."""
        return by_database(prints, (100 * item.disagreement(self._mask(item)) for item in prints))

    def _mask(self, item: Print) -> np.ndarray:
        model = models.name_for(item.database) if self.own_model else None
        return ridgeseg.segment(
            item.image, self.method, model, item.dpi, postprocess=self.postprocess, parameters=self.parameters
        )


COLUMNS = {
    "linear": Column("linear", own_model=True),
    "linear, raw": Column("linear", own_model=True, postprocess=False),
    "linear, general": Column("linear"),
    "pixel": Column("pixel", own_model=True),
    "pixel, general": Column("pixel"),
    "the chains' start": Column("mcmc", parameters={"iterations": 0}),
    "mcmc": Column("mcmc"),
    "mcmc-ga": Column("mcmc-ga"),
}


def accuracy(prints: list[Print]) -> None:
    found = [column.errors(prints) for column in COLUMNS.values()]
    rows = [[database, *(errors[database] for errors in found)] for database in found[0]]
    show("Disagreement (%) on held-out fingers", ["", *COLUMNS], rows)


def dryness(prints: list[Print]) -> None:
    names, rows = ("linear", "pixel", "mcmc-ga"), []
    for kind, hardship in {"as they are": lambda image, *_: image, **DRYNESS}.items():
        rng, changed = np.random.default_rng(0), []
        for item in prints:
            image, reference = at_500_dpi(item)
            changed.append(item._replace(image=hardship(image, reference, rng), reference=reference, dpi=500))
        found = [COLUMNS[name].errors(changed) for name in names]
        rows.append([kind, *(f"{errors['mean']:.1f} ({max(errors.values()):.0f})" for errors in found)])
    show("Disagreement (%) on held-out fingers made drier: mean (worst database)", ["", *names], rows)


def left_out_errors(trainer: ClassifierTrainer, prints: list[Print], model: Path) -> dict[str, float]:
    """Each finger's per cent disagreement, by a model fitted to the other fingers of these prints."""
    options, errors = TrainingOptions(), {}
    fingers = [item.file.stem.split("_")[0] for item in prints]
    lessons = [Lesson(trainer.sample(*at_500_dpi(item), options, len(prints)), "", False) for item in prints]
    for left_out in sorted(set(fingers)):
        others = [lesson for lesson, finger in zip(lessons, fingers, strict=True) if finger != left_out]
        model.write_bytes(trainer.fit(others, options, None, lambda *_: None).data)
        own = [item for item, finger in zip(prints, fingers, strict=True) if finger == left_out]
        errors[f"{prints[0].database} {left_out}"] = 100 * np.mean(
            [item.disagreement(ridgeseg.segment(item.image, trainer.method, model, item.dpi)) for item in own]
        )
    return errors


def one_finger_out(training: list[Print]) -> None:
    rows = []
    for trainer in (LINEAR, PIXEL):
        errors: dict[str, float] = {}
        with tempfile.TemporaryDirectory() as folder:
            for database in DATABASES:
                prints = [item for item in training if item.database == database]
                errors |= left_out_errors(trainer, prints, Path(folder, "model.json"))
        worst = [f"{name}: {errors[name]:.1f}" for name in sorted(errors, key=errors.get, reverse=True)[:3]]
        rows.append([trainer.method, float(np.mean(list(errors.values()))), "; ".join(worst)])
    show("Disagreement (%) on each training finger when it is left out", ["", "mean", "worst"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    held_out = load_fvc(data, held_out=True)
    accuracy(held_out)
    dryness(held_out)
    one_finger_out(load_fvc(data, held_out=False))
