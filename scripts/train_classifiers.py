"""Trains the shipped `linear` and `pixel` models, with the code that `ridgeseg train` uses.

    python scripts/train_classifiers.py DATA

DATA holds fvc/ and fvc-reference/. Fingers 104 and 108 are never trained on.
"""

import argparse
import json
from pathlib import Path

import ridgeseg
from fvc_data import DATABASES, HELD_OUT
from ridgeseg import models
from ridgeseg.methods.model import describe_model

PUBLISHED = {  # Chen et al. 2004, Table 5
    "paper-db1": [3.723, -0.389, 0.071, -12.6],
    "paper-db2": [2.342, -0.793, 0.046, -11.9],
    "paper-db3": [1.152, -0.433, 0.067, -24.0],
    "paper-db4": [5.701, -0.263, 0.036, -10.5],
}


def main(data: Path) -> None:
    """Write every file in the package's models/linear and models/pixel."""
    for name, weights in PUBLISHED.items():
        description = describe_model(
            "linear", (), weights=weights, dense_clusters=False, native_resolution=True
        )
        (models.FOLDER / "linear" / f"{name}.json").write_text(json.dumps(description, indent=1) + "\n")
    for method in ("linear", "pixel"):
        for database in (*DATABASES, None):
            selection = ridgeseg.Selection(
                data / "fvc", data / "fvc-reference", include=database and f"{database}_*"
            )
            out = models.FOLDER / method / f"{models.name_for(database or models.GENERAL)}.json"
            trained = ridgeseg.train(selection, out, method, hold_out=",".join(map(str, HELD_OUT)))
            print(method, out.stem, f"held-out disagreement {trained.held_out['after']:.2%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
