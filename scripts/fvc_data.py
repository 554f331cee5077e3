"""FVC set B and its reference masks in memory, for the other scripts."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ridgeseg
from ridgeseg.arrays import Grey, Mask
from ridgeseg.catalog.naming import DATABASE_DPI, identify

DATABASES = [name for name in DATABASE_DPI if name.startswith("FVC")]
HELD_OUT = (104, 108)


class Print(NamedTuple):
    database: str
    file: Path
    image: Grey
    reference: Mask
    dpi: int

    def disagreement(self, mask: Mask) -> float:
        return float(np.mean((mask > 0) != (self.reference > 0)))


def load_fvc(data: Path, held_out: bool) -> list[Print]:
    prints = []
    for file in sorted((data / "fvc").glob("*/*/*.tif")):
        name = file.relative_to(data / "fvc")
        identity = identify("", name.as_posix())
        if identity.database and (identity.finger in HELD_OUT) == held_out:
            image, reference = (
                ridgeseg.read_images(f)[0][0]
                for f in (file, data / "fvc-reference" / name.with_suffix(".png"))
            )
            prints.append(Print(identity.database, file, image, reference, DATABASE_DPI[identity.database]))
    return prints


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
