"""Gradient descent for blocknet: batches, the loss, the schedule and checkpoints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ridgeseg.arrays import Grey, Mask, Points
from ridgeseg.methods.network_model import network_input, padded_size
from ridgeseg.storage import open_folder
from ridgeseg.training.network import Network


class Batch(NamedTuple):
    """Images of one size. The last few may be twins: the first few, warped by `twin_matrices`."""

    examples: list[tuple[Grey, Mask]]
    twin_matrices: Sequence[Points] = ()


BatchSource = Callable[[float], Batch]  # given the share of training that is done

LOSS_CELL = 4  # logits are enlarged to cells of this many pixels, so outlines are finer than a block
CHECKPOINT_STEPS = 500
TWIN_WEIGHT = 7.0


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    weight_decay: float = 0.03
    after: int = 0  # steps of earlier stages, which share the checkpoint

    def share(self, step: int) -> float:
        """Of the full rate: a short rise, a plateau, then a long fall to zero."""
        done = step / self.steps
        return min(1.0, (step + 1) / min(100, self.steps / 10), (1 - done) / 0.7)


def _tensors(batch: list[tuple[Grey, Mask]], filter_size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs padded just as in segmenting, each cell's share of foreground, and the real cells."""
    height, width = batch[0][0].shape
    rows, columns = (side // LOSS_CELL for side in padded_size((height, width)))
    targets = []
    for _, mask in batch:
        extra = (0, rows * LOSS_CELL - height, 0, columns * LOSS_CELL - width)
        padded = cv2.copyMakeBorder(mask, *extra, cv2.BORDER_REPLICATE)
        targets.append(cv2.resize(padded, (columns, rows), interpolation=cv2.INTER_AREA))
    real = torch.zeros(rows, columns)
    real[: -(-height // LOSS_CELL), : -(-width // LOSS_CELL)] = 1
    inputs = np.stack([network_input(image, filter_size) for image, _ in batch]).astype(np.float32)
    return torch.from_numpy(inputs)[:, None], torch.from_numpy(np.stack(targets))[:, None] / 255, real


def _loss(logits: Tensor, targets: Tensor, real: Tensor, twin_matrices: Sequence[Points]) -> Tensor:
    logits = functional.interpolate(logits.float(), size=real.shape, mode="bilinear")
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    # The second term is the expected pixel error itself, which odd labels cannot blow up.
    loss = ((entropy + (logits.sigmoid() - targets).abs()) * real).sum()
    if twin_matrices:
        loss = loss + TWIN_WEIGHT * _twin_disagreement(logits, real, twin_matrices)
    return loss / logits.numel()


def _twin_disagreement(logits: Tensor, real: Tensor, matrices: Sequence[Points]) -> Tensor:
    """Penalising this steadies masks under rotation, and discourages learning labels by heart."""
    count, (rows, columns) = len(matrices), real.shape
    y, x = torch.meshgrid(
        *(LOSS_CELL * (torch.arange(n) + 0.5) - 0.5 for n in (rows, columns)), indexing="ij"
    )
    centres = torch.stack([x, y, torch.ones_like(x)], -1)
    moved = torch.einsum("hwc,kdc->khwd", centres, torch.from_numpy(np.array(matrices, np.float32)))
    grid = 2 * (moved + 0.5) / (LOSS_CELL * torch.tensor([columns, rows])) - 1
    twins = functional.grid_sample(logits[-count:], grid, padding_mode="border", align_corners=False)
    in_both = real * functional.grid_sample(
        real.expand(count, 1, -1, -1), grid, "nearest", align_corners=False
    )
    return ((twins.sigmoid() - logits[:count].sigmoid()).abs() * in_both).sum()


def _rows(weight: Tensor) -> Tensor:
    """A channels-last convolution's weights as a matrix that shares their memory."""
    return weight.permute(0, 2, 3, 1).flatten(1)


def descend(
    network: Network,
    batches: BatchSource,
    schedule: Schedule,
    on_step: Callable[[int, float], None],
    checkpoint: Path | None = None,
) -> None:
    """Train in place, going on from `checkpoint` if that file exists."""
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Muon needs fewer steps than Adam on hidden layers, but takes only matrices.
    hidden = [p for name, p in network.convs.named_parameters() if p.ndim == 4 and "logit" not in name]
    matrices = [_rows(weight.data) for weight in hidden]
    others = [p for p in network.parameters() if all(p is not weight for weight in hidden)]
    optimisers = [
        torch.optim.Muon(matrices, schedule.rate, schedule.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, schedule.rate, (0.9, 0.98), weight_decay=0),
    ]
    parts: list[Network | torch.optim.Optimizer] = [network, *optimisers]
    done = 0
    if checkpoint and checkpoint.exists():
        done, *states = torch.load(checkpoint, weights_only=True)
        if done > schedule.after:  # an earlier stage's is already in the network
            for part, state in zip(parts, states, strict=True):
                part.load_state_dict(state)
    # Without hardware support, bfloat16 is far slower than float32.
    bfloat16 = torch.cpu._is_avx512_bf16_supported() and bool(network.norms)
    for step in range(max(0, done - schedule.after), schedule.steps):
        batch = batches(step / schedule.steps)
        inputs, targets, real = _tensors(batch.examples, network.shape.filter_size)
        with torch.autocast("cpu", enabled=bfloat16):
            logits = network(inputs)
        loss = _loss(logits, targets, real, batch.twin_matrices)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        for matrix, weight in zip(matrices, hidden, strict=True):
            assert weight.grad is not None
            matrix.grad = _rows(weight.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate * schedule.share(step)
            optimiser.step()
        done = schedule.after + step + 1
        on_step(done, loss.item())
        if checkpoint and done % CHECKPOINT_STEPS == 0:
            with open_folder(checkpoint.parent).writing(checkpoint.name) as file:
                torch.save([done, *(part.state_dict() for part in parts)], file)
    network.eval()
