"""Recipes for blocknet: from scratch on scenes or on latent composites, and fine-tuning."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from ridgeseg.arrays import Grey, Mask, Rng, as_grey
from ridgeseg.methods.model import Model
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.clutter import TRAINING_KINDS, Sheets
from ridgeseg.synthetic.fields import between
from ridgeseg.synthetic.latents import LATENT_SIZE, Latents
from ridgeseg.training.descent import Batch, BatchSource, Schedule, descend
from ridgeseg.training.network import Network, Shape, from_onnx
from ridgeseg.training.scenes import Example, Scenes

LATENT_SHAPE = Shape(filters=32, filter_size=10, widths=(32, 48, 80), dilations=(1, 2, 4, 1))
BROAD_RATE, SETTLING_RATE, TUNING_RATE = 0.003, 0.0012, 0.0003
BROAD_SHARE = 5 / 7  # of training from scratch; the rest settles at the lower rate
PLAIN_PER_BATCH, VARIED_PER_BATCH = 5, 4
SCENES_PER_BATCH, LATENTS_PER_BATCH = 12, 5
COMPOSITES_KEPT, NEW_COMPOSITES_PER_BATCH = 1500, 2  # drawing one costs more than learning from it


def _stock(steps: int) -> int:
    """Generated material takes time to make, so short runs get little."""
    return min(60, 1 + steps // 250)


def _broad_batch(scenes: Scenes, done: float) -> Batch:
    scenes.variety = 1 if done < 0.8 else 0.65
    size = scenes.batch_size()
    return Batch([scenes.draw(size) for _ in range(SCENES_PER_BATCH)])


def _settling_batch(scenes: Scenes, _: float) -> Batch:
    """Mostly plain prints, which is what most users have, each with a turned twin."""
    scenes.variety = 0.7
    size = scenes.batch_size()
    scenes.variety = 0.1
    plain = [scenes.draw(size) for _ in range(PLAIN_PER_BATCH)]
    twins, matrices = zip(*map(scenes.twin, plain), strict=True)
    scenes.variety = 1
    return Batch([*plain, *(scenes.draw(size) for _ in range(VARIED_PER_BATCH)), *twins], matrices)


def _varied(rng: Rng, example: Example) -> Example:
    image, mask = (cv2.flip(a, 1) for a in example) if rng.random() < 0.5 else example
    if rng.random() < 0.3:
        image, mask = cv2.flip(image, 0), cv2.flip(mask, 0)
    levels = np.linspace(0, 1, 256) ** between(rng, 0.7, 1.5)
    return cv2.LUT(image, as_grey(255 * (1 - levels if rng.random() < 0.08 else levels))), mask


def _marked_latent_batches(rng: Rng, examples: Sequence[Example]) -> BatchSource:
    """Real latents bring their own clutter, so they are only moved, turned and toned."""

    def moved(image: Grey, mask: Mask) -> Example:
        centre = fields.anywhere(rng, LATENT_SIZE, 0.42)
        matrix = fields.placement(image.shape, centre, rng.normal(0, 12), between(rng, 0.9, 1.1), False)
        return fields.warp(image, matrix, LATENT_SIZE, cv2.BORDER_REPLICATE), fields.warp(
            mask, matrix, LATENT_SIZE
        )

    return lambda _: Batch(
        [_varied(rng, moved(*examples[i])) for i in rng.integers(len(examples), size=LATENTS_PER_BATCH)]
    )


def _composite_batches(rng: Rng, donors: Sequence[Example], steps: int) -> BatchSource:
    latents = Latents(rng, donors, Sheets(rng, TRAINING_KINDS, _stock(steps)))
    clean = Scenes(rng, donors, 2)  # some files tagged as latent hold clean prints
    pool: list[Example] = []

    def batch(_: float) -> Batch:
        for _ in range(NEW_COMPOSITES_PER_BATCH):
            kind = rng.random()
            pool.append(clean.draw(LATENT_SIZE) if kind < 0.05 else latents.draw(with_print=kind > 0.15))
        del pool[:-COMPOSITES_KEPT]
        return Batch([_varied(rng, pool[i]) for i in rng.integers(len(pool), size=LATENTS_PER_BATCH)])

    return batch


def fit_network(
    examples: Sequence[Example],
    start: Model | None,
    steps: int,
    seed: int,
    on_step: Callable[[int, float], None],
    composites: bool = False,
    checkpoint: Path | None = None,
) -> Network:
    """Train on 500 dpi prints and masks, from `start` or from scratch.

    With `composites`, the examples only lend their ridges to generated latents.
    """
    rng = np.random.default_rng(seed % 2**63)
    torch.manual_seed(seed % 2**63)
    network = from_onnx(start.data) if start else Network(LATENT_SHAPE if composites else Shape())
    if composites:
        broad = settling = _composite_batches(rng, examples, steps)
    elif start and start.description.get("one_patch"):
        broad = settling = _marked_latent_batches(rng, examples)
    else:
        scenes = Scenes(rng, examples, _stock(steps))
        broad, settling = partial(_broad_batch, scenes), partial(_settling_batch, scenes)
    if start:
        descend(network, settling, Schedule(steps, TUNING_RATE, weight_decay=0), on_step, checkpoint)
    else:
        first = round(steps * BROAD_SHARE)
        descend(network, broad, Schedule(first, BROAD_RATE), on_step, checkpoint)
        descend(network, settling, Schedule(steps - first, SETTLING_RATE, after=first), on_step, checkpoint)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return network
