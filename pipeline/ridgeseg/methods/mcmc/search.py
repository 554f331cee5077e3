"""Runs chains on one image, from its evidence to a decision."""

import zlib

import numpy as np

from ridgeseg.arrays import Field, Grey, Points, Size
from ridgeseg.methods import outline
from ridgeseg.methods.decision import ChainTrace, Decision, coherence
from ridgeseg.methods.mcmc import chain
from ridgeseg.methods.mcmc.evidence import CELL, Evidence, gather
from ridgeseg.methods.parameters import ChainParameters, GeneticParameters


def scene_of(evidence: Evidence, size: Size, parameters: ChainParameters) -> chain.Scene:
    """What scores curves on an image of this size. Every number is a float, so numba compiles once."""
    return chain.Scene(
        evidence.maps,
        cell=float(CELL),
        ring_width=float(parameters.ring_width),
        width=float(size[1]),
        height=float(size[0]),
        compactness=float(parameters.compactness),
    )


def moves_of(parameters: ChainParameters) -> chain.Moves:
    """The user's parameters in the form that compiled code takes."""
    moves = chain.Moves(
        parameters.iterations, float(parameters.step), float(parameters.temperature), parameters.patience
    )
    if isinstance(parameters, GeneticParameters):
        return moves._replace(arcs=min(parameters.arcs, parameters.points), splices=parameters.splices)
    return moves


def as_curve(polygon: Points, points: int) -> Points:
    """Any polygon as a state of the chain: evenly spaced, simple, and of positive area."""
    curve = chain.resample(np.ascontiguousarray(polygon, float), points)
    return chain.remove_loops(curve if chain.signed_area(curve) > 0 else curve[::-1].copy())


def starts_of(evidence: Evidence, parameters: ChainParameters) -> Field:
    """The first curves, as (starts, points, 2) float64."""
    return np.array([as_curve(start, parameters.points) for start in evidence.starts])


def find_boundary(image: Grey, parameters: ChainParameters, seed: int) -> Decision:
    """The best closed curve found on a (height, width) uint8 image at 500 dpi, as a decision."""
    evidence = gather(image, parameters.ring_width)
    boundaries, trace = [], ChainTrace()
    if evidence.starts:
        walk = chain.run_fittest(
            starts_of(evidence, parameters),
            scene_of(evidence, image.shape, parameters),
            moves_of(parameters),
            # Seeded by the pixels, so that neither sharding nor the file's format changes a mask.
            np.random.default_rng([seed % 2**64, zlib.crc32(image.data)]),
        )
        boundaries, iterations = [walk.best], len(walk.scores) - 1
        curves = np.concatenate([walk.snapshots, [walk.best]])
        trace = ChainTrace(iterations, walk.accepted / max(iterations, 1), curves, walk.scores)
    return Decision(
        raw=lambda: outline.fill(boundaries, image.shape),
        postprocessed=lambda: outline.fill(boundaries, image.shape),  # a closed curve needs none
        confidence=coherence(evidence.maps[::3, ::3, chain.RIDGE_SHARE] > 0.2),
        stages=lambda: {
            "flattened": evidence.flattened,
            "ridge pixels": 1 - evidence.ridges,
            "background log density": evidence.maps[..., chain.BACKGROUND],
            "contrast": evidence.maps[..., chain.CONTRAST],
        },
        chain=trace,
    )
