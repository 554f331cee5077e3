"""Gradient descent for blocknet: batches, the loss, the schedule and checkpoints."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from dask.system import CPU_COUNT
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ridgeseg.arrays import Grey, Mask, Points, Rng, Size
from ridgeseg.methods.network_model import CELL, network_input, padded_size
from ridgeseg.training.muon import Muon
from ridgeseg.training.network import OUTER_LAYERS, Network

log = logging.getLogger(__name__)

LOSS_CELL = 4  # logits are enlarged to cells of this many pixels, so outlines are finer than a block
ROUND_STEPS = 50
LOG_STEPS, CHECKPOINT_STEPS = 100, 500
MOST_DRAWING_THREADS = 8
PLATEAU = 0.4  # the share of training that is done at the full rate
TWIN_WEIGHT = 7.0


class Batch(NamedTuple):
    """Images of one size as the network takes them, with their labels.

    The last few may be twins: the first few, warped by `twin_matrices`.
    """

    inputs: NDArray[np.uint8]  # (n, height, width), from `network_input`
    targets: NDArray[np.uint8]  # (n, outputs, rows, columns), each cell's foreground out of 255
    size: Size  # of the images at 500 dpi, before padding
    twin_matrices: Sequence[Points] = ()

    @classmethod
    def of(cls, examples: Sequence[Sequence[Grey | Mask]], filter_size: int) -> "Batch":
        """From 500 dpi images, each followed by a mask for one or more of the network's outputs."""
        inputs = [network_input(image, filter_size) for image, *_ in examples]
        targets = [[_cell_shares(mask) for mask in masks] for _, *masks in examples]
        return cls(np.array(inputs), np.array(targets), examples[0][0].shape)


# Draws ROUND_STEPS batches, given a generator and the share of training that is done.
RoundSource = Callable[[Rng, float], list[Batch]]


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to learn, and the seed of every random draw."""

    steps: int
    rate: float
    weight_decay: float
    seed: int

    def rate_at(self, step: int) -> float:
        """A short rise, a plateau, then a long fall to zero."""
        rise, fall = (step + 1) / min(100, self.steps / 10), (1 - step / self.steps) / (1 - PLATEAU)
        return self.rate * min(1.0, rise, fall)


def _cell_shares(mask: Mask) -> Grey:
    (height, width), (rows, columns) = mask.shape, padded_size(mask.shape)
    padded = cv2.copyMakeBorder(mask, 0, rows - height, 0, columns - width, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, (columns // LOSS_CELL, rows // LOSS_CELL), interpolation=cv2.INTER_AREA)


def drawn_batches(source: RoundSource, schedule: Schedule, first_step: int) -> Generator[Batch]:
    """The batches from `first_step` to the end, drawn ahead by other threads.

    Each round has a generator of its own, seeded by its place in the run. A batch is therefore the
    same whatever the number of threads, and wherever the run was resumed.
    """

    def draw(start: int) -> list[Batch]:
        batches = source(np.random.default_rng([schedule.seed, 1 + start]), start / schedule.steps)
        return batches[max(0, first_step - start) : schedule.steps - start]

    threads = int(np.clip(CPU_COUNT - 1, 1, MOST_DRAWING_THREADS))
    pool = ThreadPoolExecutor(threads, "scenes")
    ahead: deque[Future[list[Batch]]] = deque()
    try:
        for start in range(first_step - first_step % ROUND_STEPS, schedule.steps, ROUND_STEPS):
            ahead.append(pool.submit(draw, start))
            if len(ahead) > threads:
                yield from ahead.popleft().result()
        for last in ahead:
            yield from last.result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _enlarging(blocks: int) -> Tensor:
    """Linear interpolation from blocks to loss cells as a matrix, whose gradient is ten times quicker."""
    return functional.interpolate(torch.eye(blocks)[None], scale_factor=CELL / LOSS_CELL, mode="linear")[0]


def _loss(logits: Tensor, batch: Batch) -> Tensor:
    targets = torch.from_numpy(batch.targets).to(logits.device) / 255
    real = targets.new_zeros(targets.shape[2:])  # cells that are not padding
    real[: -(-batch.size[0] // LOSS_CELL), : -(-batch.size[1] // LOSS_CELL)] = 1
    down, across = (_enlarging(count).to(logits.device) for count in logits.shape[2:])
    logits = down.T @ (logits[:, : targets.shape[1]].float() @ across)
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    # The second term is the expected pixel error itself, which odd labels cannot blow up.
    loss = ((entropy + (logits.sigmoid() - targets).abs()) * real).sum()
    if batch.twin_matrices:
        loss = loss + TWIN_WEIGHT * _twin_disagreement(logits, real, batch.twin_matrices)
    return loss / logits.numel()


def _twin_disagreement(logits: Tensor, real: Tensor, matrices: Sequence[Points]) -> Tensor:
    """Penalising this steadies masks under rotation, and discourages learning labels by heart."""
    count, (rows, columns) = len(matrices), real.shape
    y, x = torch.meshgrid(
        *(LOSS_CELL * (torch.arange(n) + 0.5) - 0.5 for n in (rows, columns)), indexing="ij"
    )
    centres = torch.stack([x, y, torch.ones_like(x)], -1)
    moved = torch.einsum("hwc,kdc->khwd", centres, torch.from_numpy(np.array(matrices, np.float32)))
    grid = (2 * (moved + 0.5) / (LOSS_CELL * torch.tensor([columns, rows])) - 1).to(logits.device)
    twins = functional.grid_sample(logits[-count:], grid, padding_mode="border", align_corners=False)
    in_both = real * functional.grid_sample(
        real.expand(count, 1, -1, -1), grid, "nearest", align_corners=False
    )
    return ((twins.sigmoid() - logits[:count].sigmoid()).abs() * in_both).sum()


class _Learner:
    """A network with its optimisers, on the GPU if there is one."""

    def __init__(self, network: Network, schedule: Schedule) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = network.train().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Without hardware support, bfloat16 is far slower than float32.
        on_gpu = self.device.type == "cuda"
        supported = torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
        self.bfloat16 = supported and bool(network.norms)
        # Muon needs fewer steps than Adam on hidden layers.
        hidden: list[Any] = [c.weight for name, c in network.convs.items() if name not in OUTER_LAYERS]
        others = [p for p in network.parameters() if all(p is not weight for weight in hidden)]
        self.optimisers = [
            Muon(hidden, schedule.rate, schedule.weight_decay),
            torch.optim.AdamW(others, schedule.rate, (0.9, 0.98), weight_decay=0, fused=True),
        ]
        self.parts: list[Network | torch.optim.Optimizer] = [network, *self.optimisers]

    def learn(self, batch: Batch, rate: float) -> float:
        """Take one step, and return the batch's loss."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            logits = self.network(torch.from_numpy(batch.inputs)[:, None].to(self.device))
        loss = _loss(logits, batch)
        self.network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.5, foreach=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        return loss.item()

    def save(self, checkpoint: Path, done: int) -> None:
        unfinished = checkpoint.with_name(f"{checkpoint.name}.part")
        torch.save([done, *(part.state_dict() for part in self.parts)], unfinished)
        unfinished.replace(checkpoint)

    def restore(self, checkpoint: Path) -> int:
        """Load what `save` wrote, and return the number of steps that were done."""
        done, *states = torch.load(checkpoint, self.device, weights_only=True)
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
        return int(done)


@contextmanager
def _half_the_cores() -> Iterator[None]:
    """The others draw scenes. PyTorch's threads spin while they wait, so too many make it crawl."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(before, max(1, CPU_COUNT // 2)))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def descend(
    network: Network,
    source: RoundSource,
    schedule: Schedule,
    on_step: Callable[[int, float], None],
    checkpoint: Path | None = None,
) -> None:
    """Train a network in place.

    Args:
        network: It ends on the CPU, ready to evaluate.
        source: Draws the batches. Several threads call it at once.
        schedule: Steps, rate and seed.
        on_step: Told the number of steps done, and the last one's loss.
        checkpoint: A file to save progress in, and to go on from if it exists.
    """
    learner = _Learner(network, schedule)
    resumed = learner.restore(checkpoint) if checkpoint and checkpoint.exists() else 0
    log.info("training on %s from step %d of %d", learner.device, resumed, schedule.steps)
    losses: deque[float] = deque(maxlen=LOG_STEPS)
    started = time.monotonic()
    with _half_the_cores(), closing(drawn_batches(source, schedule, resumed)) as batches:
        for done, batch in enumerate(batches, resumed + 1):
            losses.append(learner.learn(batch, schedule.rate_at(done - 1)))
            if checkpoint and done % CHECKPOINT_STEPS == 0:
                learner.save(checkpoint, done)
            if done % LOG_STEPS == 0 or done == schedule.steps:
                seconds = time.monotonic() - started
                log.info("step %d of %d, loss %.4f, %.0f s", done, schedule.steps, np.mean(losses), seconds)
            on_step(done, losses[-1])
    network.cpu().eval()
