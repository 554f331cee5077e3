"""A small collection of generated prints on disk, with their exact masks."""

from dataclasses import replace

import numpy as np

from ridgeseg.arrays import WORKING_DPI
from ridgeseg.errors import RidgesegError
from ridgeseg.images import png
from ridgeseg.storage import Folder
from ridgeseg.synthetic.prints import Conditions, impression, new_finger

PRINTS, TRUTH = "prints", "truth"
SENSORS = {
    "clean": ((374, 388), Conditions(paper=255, shading=0, dirt=0)),
    "dirty": ((400, 320), Conditions(paper=200, shading=0.9, dirt=0.8, creases=3)),
    "ghosts": ((420, 380), Conditions(ghost=0.15)),
    "peeling": ((364, 300), Conditions(paper=180, peeling=0.6)),
}


def write_collection(folder: Folder, fingers: int = 4, impressions: int = 3, seed: int = 0) -> None:
    """`prints/SENSOR/FINGER_IMPRESSION.png`, mirrored under `truth/`; skin runs from dry to wet."""
    rng = np.random.default_rng(seed)
    for number in range(1, fingers + 1):
        finger = new_finger(rng)
        for sensor, (size, conditions) in SENSORS.items():
            for touch, wetness in enumerate(np.linspace(-0.7, 0.7, impressions), 1):
                image, mask = impression(rng, finger, size, replace(conditions, wetness=float(wetness)))
                name = f"{sensor}/{number}_{touch}.png"
                _keep(folder, f"{PRINTS}/{name}", png.encode_picture(image, WORKING_DPI))
                _keep(folder, f"{TRUTH}/{name}", png.encode_mask(mask, WORKING_DPI))


def _keep(folder: Folder, name: str, data: bytes) -> None:
    """An identical file is left alone, so that a rerun has nothing to do."""
    existing = folder.head(name, len(data) + 1)
    if existing is not None and not png.is_ours(existing):
        raise RidgesegError(f"{folder.location}/{name} is not a generated print; choose another --out")
    if existing != data:
        folder.publish(name, data)
