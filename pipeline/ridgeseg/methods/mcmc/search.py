"""Runs the chain on one image, from its evidence to a decision."""

import zlib
from typing import Any

import numpy as np

from ridgeseg.arrays import Grey, Points, Size
from ridgeseg.methods import outline
from ridgeseg.methods.decision import ChainTrace, Decision, coherence
from ridgeseg.methods.mcmc import chain
from ridgeseg.methods.mcmc.evidence import CELL, Evidence, gather
from ridgeseg.methods.parameters import ChainParameters


def scene_of(evidence: Evidence, size: Size, parameters: ChainParameters) -> tuple[Any, ...]:
    """Everything that a curve's score depends on."""
    numbers = CELL, parameters.ring_width, size[1], size[0], parameters.compactness
    return evidence.maps, *map(float, numbers)


def as_curve(polygon: Points, points: int) -> Points:
    """Any polygon as a state of the chain: evenly spaced, simple, and of positive area."""
    curve = chain.resample(np.ascontiguousarray(polygon, float), points)
    return chain.remove_loops(curve if chain.signed_area(curve) > 0 else curve[::-1].copy())


def find_boundary(image: Grey, parameters: ChainParameters, seed: int) -> Decision:
    evidence = gather(image, parameters.ring_width)
    boundaries, trace = [], ChainTrace()
    if evidence.start is not None:
        curve, snapshots, scores, accepted = chain.run(
            as_curve(evidence.start, parameters.points),
            scene_of(evidence, image.shape, parameters),
            parameters.plan(),
            # Seeded by the pixels, so that neither sharding nor the file's format changes a mask.
            np.random.default_rng([seed % 2**64, zlib.crc32(image.data)]),
        )
        boundaries, iterations = [curve], len(scores) - 1
        trace = ChainTrace(
            iterations, accepted / max(iterations, 1), np.concatenate([snapshots, [curve]]), scores
        )
    return Decision(
        raw=lambda: outline.fill(boundaries, image.shape),
        postprocessed=lambda: outline.fill(boundaries, image.shape),  # a closed curve needs none
        confidence=coherence(evidence.maps[::3, ::3, 1] > 0.2),
        stages=lambda: {
            "flattened": evidence.flattened,
            "ridge pixels": 1 - evidence.ridges,
            "background log density": evidence.maps[..., 0],
        },
        chain=trace,
    )
