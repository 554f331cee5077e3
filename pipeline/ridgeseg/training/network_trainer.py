"""`train` for blocknet. PyTorch is imported only to fit, so workers do not need it."""

import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ridgeseg import models
from ridgeseg.arrays import Grey, Mask
from ridgeseg.errors import RidgesegError
from ridgeseg.methods.model import describe_model
from ridgeseg.training.protocol import Fitted, Lesson, Sample, Trainer, TrainingOptions

TUNING_STEPS, LATENT_TUNING_STEPS, SCRATCH_STEPS = 1200, 400, 54_000


class NetworkTrainer(Trainer):
    """Trains `blocknet`."""

    most_files = 4000  # it holds its images in memory

    def check(self, options: TrainingOptions) -> None:
        if options.steps is not None and options.steps < 1:
            raise RidgesegError("--steps must be at least 1")
        if not (find_spec("torch") and find_spec("onnx")):
            raise RidgesegError(
                "training blocknet needs PyTorch and onnx: install ridgeseg with its train extra"
            )

    def sample(self, image: Grey, truth: Mask, options: TrainingOptions, files: int) -> Sample:
        return Sample(image, truth)

    def fit(
        self,
        lessons: list[Lesson],
        options: TrainingOptions,
        checkpoints: Path | None,
        progress: Callable[[int, int], None],
    ) -> Fitted:
        from ridgeseg.training.curriculum import fit_network

        start = options.start
        if not start and not options.from_scratch:
            start = models.default_for("blocknet", latent=all(lesson.latent for lesson in lessons))
        before = start.description if start else {}
        inherited: dict[str, Any] = {key: before[key] for key in ("views", "one_patch") if key in before}
        usual = LATENT_TUNING_STEPS if inherited.get("one_patch") else TUNING_STEPS
        total, examples = options.steps or (usual if start else SCRATCH_STEPS), [x.sample for x in lessons]
        # Named for everything that shapes it, so that only the same command resumes from it.
        digest = hashlib.sha256(repr((start and start.checksum, total, options.seed)).encode())
        for image, mask in examples:
            digest.update(image.tobytes() + mask.tobytes())
        checkpoint = checkpoints and checkpoints / f".{digest.hexdigest()[:16]}.checkpoint"
        hashes = {lesson.sha256 for lesson in lessons}.union(before.get("trained_on", ()))
        facts: dict[str, Any] = {"started_from": start and start.name, "steps": total, **inherited}
        description = describe_model("blocknet", hashes, **facts)
        data = fit_network(
            examples,
            start,
            total,
            options.seed,
            description,
            lambda step, _: progress(step, total),
            checkpoint=checkpoint,
        )
        return Fitted(data, start)


TRAINER = NetworkTrainer()
