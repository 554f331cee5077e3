"""The blocknet network in PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ridgeseg.methods.network_model import positions

HEAD_WIDTH = 16
TONE_CHANNELS = 2
TONE_STEP = 16.0  # grey levels per unit of the two tone features, before the logarithm
MID_GREY = 128
OUTER_LAYERS = ("position", "logit")  # too narrow for batch norm, or for Muon


@dataclass(frozen=True)
class Shape:
    """Sizes of a network. Widths are multiples of 16, which onnxruntime's kernels round up to."""

    filters: int = 16
    filter_size: int = 6
    widths: tuple[int, int, int] = (16, 48, 64)  # on the 1/8, 1/16 and 1/32 grids
    dilations: tuple[int, ...] = (1, 2, 4, 1)
    outputs: int = 1  # a second one marks every readable print of a lift, whether meant or not
    position: bool = False  # whether the coarsest grid is told where in the picture each cell lies


class Network(nn.Module):
    """Half-size grey levels (0 to 255) in, one logit per 8x8 block of the 500 dpi image out.

    Nothing is pooled over the whole image, so the page round a print cannot change its mask.
    """

    def __init__(self, shape: Shape, batch_norm: bool = True) -> None:
        super().__init__()
        self.shape = shape
        size = shape.filter_size
        self.filters = nn.Parameter(_oriented_waves(shape.filters - TONE_CHANNELS, size))
        fine, middle, coarse = shape.widths
        layers = {  # inputs, outputs, kernel, stride, dilation
            "fine1": (shape.filters, fine, 3, 1, 1),
            "fine2": (fine, fine, 3, 1, 1),
            "middle1": (fine, middle, 3, 2, 1),
            "middle2": (middle, middle, 3, 1, 1),
            "coarse": (middle, coarse, 3, 2, 1),
            **{f"context{i}": (coarse, coarse, 3, 1, d) for i, d in enumerate(shape.dilations)},
            "to_middle": (coarse, middle, 1, 1, 1),
            "middle3": (middle, middle, 3, 1, 1),
            "to_fine": (middle, fine, 1, 1, 1),
            "fine3": (fine, HEAD_WIDTH, 3, 1, 1),
            "logit": (HEAD_WIDTH, shape.outputs, 1, 1, 1),
        }
        if shape.position:
            layers["position"] = (2, coarse, 1, 1, 1)
        self.convs = nn.ModuleDict(
            {
                name: nn.Conv2d(i, o, k, s, d * (k // 2), d, bias=not batch_norm or name in OUTER_LAYERS)
                for name, (i, o, k, s, d) in layers.items()
            }
        )
        self.norms = nn.ModuleDict(
            {n: nn.BatchNorm2d(v[1]) for n, v in layers.items() if batch_norm and n not in OUTER_LAYERS}
        )

    def stem(self) -> tuple[Tensor, Tensor]:
        """Weights and biases of the block features: zero-mean filters, lightness and darkness."""
        size = self.shape.filter_size
        box = functional.pad(self.filters.new_full((1, 1, 2, 2), 0.25 / TONE_STEP), [size // 2 - 1] * 4)
        zero_mean = self.filters - self.filters.mean((2, 3), keepdim=True)
        bias = self.filters.new_zeros(self.shape.filters)
        bias[-1] = 255 / TONE_STEP
        return torch.cat([zero_mean, box, -box]), bias

    def forward(self, half: Tensor) -> Tensor:
        features = self.block_features(half)
        return wire(self, features, position_input(features), self.shape)

    def block_features(self, half: Tensor) -> Tensor:
        """The logarithm of each filter's mean rectified response at the four corners of a block.

        A model file does this with a strided convolution and a pooling. Folding each block's pixels
        into channels gives the same numbers, and trains about three times as fast.
        """

        def folded(x: Tensor) -> Tensor:
            return functional.pixel_unshuffle(x, 4).contiguous(memory_format=torch.channels_last)

        weight, bias = self.stem()
        bias = bias + MID_GREY * weight.detach().sum((1, 2, 3))  # centred grey levels lose less in bfloat16
        blocks = folded(half).float() - MID_GREY
        first, *others = (
            functional.conv2d(blocks, folded(functional.pad(weight, (x, 2 - x, y, 2 - y))), bias).relu_()
            for y in (0, 2)
            for x in (0, 2)
        )
        return (sum(others, first) / 4).log1p()

    def conv(self, name: str, x: Tensor, relu: bool = True) -> Tensor:
        x = self.convs[name](x)
        if name in self.norms:
            x = self.norms[name](x)
        return x.relu_() if relu else x

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return (a + b).relu_()

    def enlarge(self, x: Tensor) -> Tensor:
        return functional.interpolate(x, scale_factor=2.0)


def position_input(features: Tensor) -> Tensor:
    """Where each cell of the coarsest grid lies, for block features of this size."""
    return torch.from_numpy(positions((features.shape[2] // 4, features.shape[3] // 4))).to(features.device)


def wire(ops: Any, features: Any, position: Any, shape: Shape) -> Any:
    """The U-Net's wiring, shared by the PyTorch module and the ONNX writer."""
    fine = ops.conv("fine2", ops.conv("fine1", features))
    middle = ops.conv("middle2", ops.conv("middle1", fine))
    x = ops.conv("coarse", middle)
    if shape.position:
        x = ops.add(ops.conv("position", position, relu=False), x)
    for i in range(len(shape.dilations)):
        x = ops.add(ops.conv(f"context{i}", x, relu=False), x)
    x = ops.conv("middle3", ops.add(ops.enlarge(ops.conv("to_middle", x, relu=False)), middle))
    x = ops.conv("fine3", ops.add(ops.enlarge(ops.conv("to_fine", x, relu=False)), fine))
    return ops.conv("logit", x, relu=False)


def _oriented_waves(count: int, size: int) -> Tensor:
    """Gabor-like first filters, so that training starts out able to see ridges."""
    y, x = np.mgrid[:size, :size] - (size - 1) / 2
    window = np.exp(-(x * x + y * y) / (2 * (size / 3.5) ** 2))
    waves = []
    for i in range(count):
        angle, period = np.pi * i / count, (4.5, 3.2, 6.5)[i % 3]
        wave = window * np.cos(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period + i)
        waves.append(wave / np.linalg.norm(wave))
    return torch.tensor(np.array(waves)[:, None], dtype=torch.float32)
