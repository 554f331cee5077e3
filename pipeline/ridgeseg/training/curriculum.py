"""Recipes for blocknet: from scratch on scenes or on latent composites, and fine-tuning."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from ridgeseg.arrays import Field, Rng, as_grey
from ridgeseg.methods.model import Model
from ridgeseg.methods.network_model import COARSEST
from ridgeseg.synthetic import fields
from ridgeseg.synthetic.clutter import TRAINING_KINDS
from ridgeseg.synthetic.fields import between
from ridgeseg.synthetic.flawless import flawless_print
from ridgeseg.synthetic.latents import LATENT_SIZE, Latents, Lift
from ridgeseg.training.descent import LOSS_CELL, ROUND_STEPS, Batch, RoundSource, Schedule, descend
from ridgeseg.training.hard_scenes import TWO_FINGERS_WIDE, decoy, filled, flawless, pale_neighbour, ribbed
from ridgeseg.training.network import Network, Shape
from ridgeseg.training.network_file import from_onnx, to_onnx
from ridgeseg.training.scenes import Example, Scenes, Stock

LATENT_SHAPE = Shape(32, 10, (32, 48, 64), dilations=(1, 2, 4, 8, 1), outputs=2, position=True)
SCRATCH_RATE, SCRATCH_DECAY, TUNING_RATE = 0.003, 0.03, 0.0003
SETTLING_FROM = 0.4  # the share of training from scratch after which plain prints get twins
FLAWLESS_CHANCE = 0.35  # that a batch of scenes holds a flawless print, and its ribbed counterpart
LATENTS_PER_BATCH = 5
RANGING_BATCHES = 16  # show how far each layer's eight bits must reach
# Drawing a scene costs as much as learning from it, so each is shown several times, flipped and toned.
FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
COMPOSITE_SHOWINGS = 4


class Mix(NamedTuple):
    """What a batch of scenes holds."""

    plain: int  # prints nearly as their sensor gave them, which is what most users have
    varied: int
    twins: int  # how many of the plain prints come again turned, and must get the same mask
    hard_chance: float  # that a varied scene gives way to a hard one, for each kind of those
    filled_chance: float = 0  # likewise, for ridges that fill the picture
    ghosts: int = 0  # further scenes of a print with its ghost


BROAD, SETTLING, TUNING = Mix(3, 9, 0, 0.35), Mix(4, 6, 4, 0.35), Mix(6, 3, 5, 0.25, 0.5, 2)


def _stock(steps: int) -> int:
    """Generated material takes time to make, so short runs get little."""
    return min(60, 1 + steps // 150)


def _toned(rng: Rng, image: Field, inverted: float) -> Field:
    """The image with another gamma, and as a negative with the probability `inverted`."""
    levels = np.linspace(0, 1, 256) ** between(rng, 0.75, 1.35)
    return cv2.LUT(image, as_grey(255 * (1 - levels if rng.random() < inverted else levels)))


def _scene_round(stock: Stock, filter_size: int, tuning: bool, rng: Rng, done: float) -> list[Batch]:
    from_scratch = SETTLING if done >= SETTLING_FROM else BROAD
    mix = TUNING if tuning else from_scratch
    plain_scenes, varied_scenes = Scenes(rng, stock, variety=0.1), Scenes(rng, stock, variety=1)
    batches: list[Batch] = []
    while len(batches) < ROUND_STEPS:
        size = varied_scenes.batch_size()
        varied = [varied_scenes.draw(size) for _ in range(mix.varied)]
        for index, draw in enumerate((decoy, pale_neighbour)):
            if rng.random() < mix.hard_chance:
                varied[index] = draw(varied_scenes, size)
        if size[1] >= TWO_FINGERS_WIDE:  # few batches have the room
            varied[1] = pale_neighbour(varied_scenes, size)
        if mix.filled_chance and rng.random() < mix.filled_chance:
            varied[2] = filled(varied_scenes, size)
        if rng.random() < FLAWLESS_CHANCE:
            varied[-2:] = flawless(varied_scenes, size), ribbed(varied_scenes, size)
        for _ in range(mix.ghosts):
            grey, mask = varied_scenes.with_ghost(size)
            varied.append((varied_scenes.exposed(grey), mask))
        for down, across in FLIPS[: ROUND_STEPS - len(batches)]:
            plain = [plain_scenes.draw(size) for _ in range(mix.plain)]
            flipped = [
                (_toned(rng, image, inverted=0.15)[::down, ::across], mask[::down, ::across])
                for image, mask in varied
            ]
            twins = [plain_scenes.twin(example) for example in plain[: mix.twins]]
            batch = Batch.of([*plain, *flipped, *(twin for twin, _ in twins)], filter_size)
            batches.append(batch._replace(twin_matrices=[matrix for _, matrix in twins]))
    return [batches[index] for index in rng.permutation(ROUND_STEPS)]


def _reframed(rng: Rng, pool: Batch, picks: Sequence[int]) -> Batch:
    """Some of a pool of latents, each mirrored or not, toned, and cropped to one random size."""
    most_cut = 12 if rng.random() < 0.15 else 5  # in the network's coarsest cells
    cut = COARSEST * rng.integers(most_cut + 1, size=2)
    inputs, targets = [], []
    for index in picks:
        top, left = LOSS_CELL * (cut * rng.uniform(0.2, 0.8, 2) / LOSS_CELL).astype(int)
        across = rng.choice([1, -1])
        image, labels = (
            array[..., top // cell :, left // cell :][
                ..., : array.shape[-2] - cut[0] // cell, : array.shape[-1] - cut[1] // cell
            ]
            for array, cell in ((pool.inputs[index], 2), (pool.targets[index], LOSS_CELL))
        )
        inputs.append(_toned(rng, image, inverted=0.02)[:, ::across])
        targets.append(labels[..., ::across])
    return Batch(np.stack(inputs), np.stack(targets), (pool.size[0] - cut[0], pool.size[1] - cut[1]))


def _latent_round(
    draw: Callable[[Rng], Sequence[Field]], filter_size: int, rng: Rng, _: float
) -> list[Batch]:
    shown = ROUND_STEPS * LATENTS_PER_BATCH
    count = -(-shown // COMPOSITE_SHOWINGS)
    pool = Batch.of([draw(rng) for _ in range(count)], filter_size)
    order = np.concatenate([rng.permutation(count) for _ in range(COMPOSITE_SHOWINGS)])[:shown]
    return [_reframed(rng, pool, picks) for picks in order.reshape(ROUND_STEPS, -1)]


def _marked_latent(examples: Sequence[Example], rng: Rng) -> Example:
    """Real latents bring their own clutter, so they are only moved and turned."""
    image, mask = examples[int(rng.integers(len(examples)))]
    centre = fields.anywhere(rng, LATENT_SIZE, 0.45)
    matrix = fields.placement(image.shape, centre, rng.normal(0, 12), between(rng, 0.9, 1.1), False)
    moved = fields.warp(image, matrix, LATENT_SIZE, cv2.BORDER_REPLICATE)
    return moved, fields.warp(mask, matrix, LATENT_SIZE)


def _composite(latents: Latents, prints: Sequence[Example], rng: Rng) -> Lift:
    kind = rng.random()
    if kind < 0.04:  # some files tagged as latent hold clean prints
        image, mask = _marked_latent(prints, rng)
        return Lift(image, mask, mask)
    if kind > 0.92:
        radii = rng.uniform(100, 170), rng.uniform(130, 210)
        image, mask = flawless_print(rng, LATENT_SIZE, fields.anywhere(rng, LATENT_SIZE, 0.45), radii)
        return Lift(image, mask, mask)
    return latents.draw(rng, with_print=kind > 0.09)


def fit_network(
    examples: Sequence[Example],
    start: Model | None,
    steps: int,
    seed: int,
    description: dict[str, Any],
    on_step: Callable[[int, float], None] = lambda step, loss: None,
    composites: bool = False,
    checkpoint: Path | None = None,
) -> bytes:
    """Train a network.

    Args:
        examples: Prints at 500 dpi with their masks, both uint8 of (height, width).
        start: The model to fine-tune, or None to train from scratch.
        steps: The number of batches to learn from.
        seed: Decides the first weights and every random draw.
        description: What the model file says of itself.
        on_step: Told the number of steps done, and the last one's loss.
        composites: Train for latents, on composites to which the examples only lend their ridges.
        checkpoint: A file to save progress in and to resume from. It is removed at the end.

    Returns:
        The model file.
    """
    seed %= 2**63
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = from_onnx(start.data) if start else Network(LATENT_SHAPE if composites else Shape())
    filter_size = network.shape.filter_size
    source: RoundSource
    if composites:
        latents = Latents(rng, examples, TRAINING_KINDS, _stock(steps))
        source = partial(_latent_round, partial(_composite, latents, examples), filter_size)
    elif start and start.description.get("one_patch"):
        source = partial(_latent_round, partial(_marked_latent, examples), filter_size)
    else:
        stock = Stock.of(rng, examples, _stock(steps))
        source = partial(_scene_round, stock, filter_size, start is not None)
    rate, decay = (TUNING_RATE, 0) if start else (SCRATCH_RATE, SCRATCH_DECAY)
    descend(network, source, Schedule(steps, rate, decay, seed), on_step, checkpoint)
    data = to_onnx(network, [batch.inputs for batch in source(rng, 1)[:RANGING_BATCHES]], description)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return data
