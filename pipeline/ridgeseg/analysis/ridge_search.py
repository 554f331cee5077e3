"""Finds friction ridges at any scale, and the resolution that their spacing suggests.

The networks say where there are ridges, which a spectrum cannot tell from print or weave. The spectrum
says how far apart they are, which the networks hardly mind.
"""

import math
from collections.abc import Iterator
from itertools import product
from statistics import median
from typing import cast

import cv2
import numpy as np

from ridgeseg import models
from ridgeseg.analysis.spectrum import CLEAR_FROM, PATCH, USUAL_PERIOD, Wave, are_ruled, strongest_wave
from ridgeseg.arrays import WORKING_DPI, Field, Grey, Mask
from ridgeseg.images.resolution import halved, working_size
from ridgeseg.methods.blocknet import block_logits, decide
from ridgeseg.methods.network_model import CELL, NetworkModel
from ridgeseg.methods.protocol import Setup

LOW_DPI, HIGHEST_DPI = (250, 125), 4000  # scales are tried in octaves
MOST_ENLARGED_PIXELS = 32_000_000  # a sheet of legal paper at 500 dpi
READABLE = (5.8, 15.0)  # periods that count at one scale: a little over an octave
TILE, TILES_SEEN = 832, 2  # the networks see only the most promising parts of a large view
ENLARGED_CLEAR_FROM = 2 * CLEAR_FROM  # enlarging smooths any texture into waves
PATCHES_READ = 16  # in each tile
LEAST_WAVES, PLENTY_OF_WAVES = 4, 8
PLAINLY_SURER = 0.02


def estimate_dpi(grey: Grey, least_waves: int = LEAST_WAVES) -> float | None:
    """The resolution at which the image's ridges would have the usual spacing; None if it shows none.

    A scale at which fewer than `least_waves` patches look like ridges has no say.
    """
    votes: list[float] = []
    for dpi, view in _views(grey):
        waves = _ridge_waves(view, ENLARGED_CLEAR_FROM if dpi < WORKING_DPI else 0, least_waves)
        votes += [dpi * wave.period / USUAL_PERIOD for wave in waves]
        if len(votes) >= PLENTY_OF_WAVES and median(votes) > 0.8 * dpi:
            break  # finer views would add only pores and harmonics
    return median(votes) if votes else None


def is_clearer_halved(grey: Grey) -> bool:
    """Whether the general network is plainly surer of a picture's mask at half its size."""
    setup = Setup(cast(NetworkModel, models.load("blocknet", models.GENERAL)), None, 0)
    return decide(halved(grey), setup).confidence > decide(grey, setup).confidence + PLAINLY_SURER


def shows_ridges(image: Grey, mask: Mask) -> bool:
    """Whether part of a 500 dpi image has the waves of ridges, which smudges and text lack."""
    half = PATCH // 2
    centres = np.argwhere(mask[half:-half:half, half:-half:half])
    found = (_readable_wave(image, row * half, column * half) for row, column in centres)
    waves = [wave for wave in found if wave and wave.clarity >= CLEAR_FROM]
    return len(waves) >= LEAST_WAVES and not are_ruled(waves)


def _ridge_waves(view: Grey, least_clarity: float, least_waves: int) -> list[Wave]:
    """The waves of the patches that look most like ridges at 500 dpi; empty if too few do."""
    if min(view.shape) < PATCH:
        return []
    waves = [wave for tile in _promising_tiles(view) for wave in _waves_on_ridges(tile)]
    waves = [wave for wave in waves if wave.clarity >= least_clarity]
    return [] if len(waves) < least_waves or are_ruled(waves) else waves


def _views(grey: Grey) -> Iterator[tuple[float, Grey]]:
    """Each resolution to try, with the image brought from it to 500 dpi; the smallest view first."""
    pyramid = [(WORKING_DPI, grey)]
    while pyramid[-1][0] < HIGHEST_DPI and min(pyramid[-1][1].shape) >= 2 * PATCH:
        dpi, view = pyramid[-1]
        pyramid.append((2 * dpi, halved(view)))
    yield from reversed(pyramid)
    for dpi in LOW_DPI:
        size = working_size(grey.shape, dpi)
        if math.prod(size) <= MOST_ENLARGED_PIXELS:
            yield dpi, cv2.resize(grey, size[::-1], interpolation=cv2.INTER_CUBIC)


def _promising_tiles(view: Grey) -> list[Grey]:
    rows, columns = (-(-side // TILE) for side in view.shape)
    tiles = [tile for strip in np.array_split(view, rows) for tile in np.array_split(strip, columns, axis=1)]
    step = PATCH if len(tiles) <= 4 else 2 * PATCH
    promises = [_promise(tile, step) for tile in tiles]
    best = sorted(range(len(tiles)), key=promises.__getitem__, reverse=True)[:TILES_SEEN]
    return [tiles[index] for index in best if promises[index] > 0]


def _promise(tile: Grey, step: int) -> float:
    """How much of a tile, sampled every `step` pixels, has waves that could be ridges."""
    tops, lefts = (range(0, side - PATCH + 1, step) for side in tile.shape)
    found = (_readable_wave(tile, top, left) for top, left in product(tops, lefts))
    return sum(wave.clarity for wave in found if wave and wave.clarity >= CLEAR_FROM and not wave.on_axis)


def _readable_wave(tile: Grey, top: int, left: int) -> Wave | None:
    wave = strongest_wave(tile[top : top + PATCH, left : left + PATCH])
    return wave if wave and READABLE[0] < wave.period < READABLE[1] else None


def _waves_on_ridges(tile: Grey) -> list[Wave]:
    """Of half-overlapping patches, read those that the networks are surest of."""
    step, cells = PATCH // 2, PATCH // 2 // CELL
    rows, columns = ((side - PATCH) // step + 1 for side in tile.shape)
    centres = cv2.blur(_ridge_logits(tile), (cells, cells))[cells::cells, cells::cells][:rows, :columns]
    surest = np.unravel_index(np.argsort(-centres, axis=None, kind="stable")[:PATCHES_READ], centres.shape)
    places = [(row, column) for row, column in zip(*surest, strict=True) if centres[row, column] > 0]
    found = (_readable_wave(tile, row * step, column * step) for row, column in places)
    return [wave for wave in found if wave]


def _ridge_logits(tile: Grey) -> Field:
    """The two networks together. The general one misses faint latents, so only its "yes" counts."""
    names = models.GENERAL, models.LATENT
    general, latent = (cast(NetworkModel, models.load("blocknet", name)) for name in names)
    logits: Field = block_logits(tile, latent, views=1) + block_logits(tile, general, views=1).clip(0, None)
    return logits
