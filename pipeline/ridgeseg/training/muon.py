"""The Muon optimiser (Jordan and others, 2024) for convolutions: momentum, made orthogonal.

PyTorch's own takes only matrices and always works in bfloat16, which costs a third of each step on
processors without hardware for it.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
ITERATIONS = 4
POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # odd powers 1, 3 and 5; it drives singular values towards 1
ADAM_STEP_SIZE = 0.2  # the usual root mean square of Adam's steps, so that one rate suits both


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular vectors kept, and its singular values brought near 1."""
    first, third, fifth = POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        square = matrix @ matrix.T
        matrix = first * matrix + (third * square + fifth * square @ square) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    """Treats each weight as a matrix with one row for each output."""

    def __init__(self, weights: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            step = orthogonalised(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
            size = group["lr"] * ADAM_STEP_SIZE * math.sqrt(max(step.shape))
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step.view(weight.shape), alpha=size)
