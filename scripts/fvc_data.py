"""FVC set B, the other real prints, and their reference masks in memory, for the other scripts."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ridgeseg
from ridgeseg.arrays import WORKING_DPI, Grey, Mask
from ridgeseg.catalog.naming import DATABASE_DPI, identify

DATABASES = [name for name in DATABASE_DPI if name.startswith("FVC")]
HELD_OUT = (104, 108)
HELD_OUT_PERSONS = ("022", "076")
NEUROTECHNOLOGY_DPI = {"crossmatch": 500, "uareu": 512}


class Print(NamedTuple):
    database: str
    file: Path
    image: Grey
    reference: Mask
    dpi: int

    def disagreement(self, mask: Mask) -> float:
        return float(np.mean((mask > 0) != (self.reference > 0)))


def _load(database: str, file: Path, reference: Path, dpi: int) -> Print:
    image, mask = (ridgeseg.read_images(f)[0][0] for f in (file, reference.with_suffix(".png")))
    return Print(database, file, image, mask, dpi)


def load_fvc(data: Path, held_out: bool) -> list[Print]:
    prints = []
    for file in sorted((data / "fvc").glob("*/*/*.tif")):
        name = file.relative_to(data / "fvc")
        identity = identify("", name.as_posix())
        if identity.database and (identity.finger in HELD_OUT) == held_out:
            dpi = DATABASE_DPI[identity.database]
            prints.append(_load(identity.database, file, data / "fvc-reference" / name, dpi))
    return prints


def load_neurotechnology(data: Path, held_out: bool) -> list[Print]:
    return [
        _load(sensor, file, data / "neurotechnology-reference" / sensor / file.name, dpi)
        for sensor, dpi in NEUROTECHNOLOGY_DPI.items()
        for file in sorted((data / "neurotechnology" / sensor).glob("*.tif"))
        if file.name.startswith(HELD_OUT_PERSONS) == held_out
    ]


def load_for_measuring(data: Path, folder: str, references: str) -> list[Print]:
    """A folder of 500 dpi prints that nothing is trained on, such as `ink` or `sd27/exact`."""
    files = sorted((data / folder).iterdir())
    return [_load(folder, file, data / references / file.name, WORKING_DPI) for file in files]


def by_database(prints: list[Print], values: Iterable[float]) -> dict[str, float]:
    """Each database's mean, and under "mean" the mean of those."""
    groups = defaultdict(list)
    for item, value in zip(prints, values, strict=True):
        groups[item.database].append(value)
    means = {database: float(np.mean(found)) for database, found in groups.items()}
    return means | {"mean": float(np.mean(list(means.values())))}


def show(title: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table, with floats to two places."""
    lines = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    print(f"\n{title}\n")
    for line in (header, ["---"] * len(header), *lines):
        print("| " + " | ".join(line) + " |", flush=True)
