"""The jobs that give each print a mask and a row of results."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from ridgeseg import models, pictures
from ridgeseg.analysis.recipe import Claims, Recipe, Resolution
from ridgeseg.analysis.segmenting import segment_pixels
from ridgeseg.arrays import Grey, Mask
from ridgeseg.batch.run_folder import OUTPUTS, PICTURE_COLUMNS, publish_output
from ridgeseg.batch.shards import Job
from ridgeseg.catalog.manifest import IMAGE_COLUMNS
from ridgeseg.catalog.prints import Print, Row
from ridgeseg.catalog.truth import black_is_foreground
from ridgeseg.evaluation.measures import MEASURES, compare
from ridgeseg.evaluation.shape import BOX, describe
from ridgeseg.images import png
from ridgeseg.images.masks import two_levels
from ridgeseg.images.record import Pixels
from ridgeseg.methods import find_method
from ridgeseg.methods.parameters import ChainParameters

STAGES = ("read", "segment", "postprocess", "evaluate", "write", "total")
RESULT_SCHEMA = pa.schema(
    [
        *IMAGE_COLUMNS,
        *pa.schema(
            {
                **dict.fromkeys((*OUTPUTS, "method", "model", "flags"), pa.string()),
                "seen_in_training": pa.bool_(),
                **dict.fromkeys(("confidence", "foreground_fraction", *MEASURES), pa.float64()),
                **dict.fromkeys(
                    (*BOX, "crop_x", "crop_y", "blocks_foreground", "blocks_background"), pa.int32()
                ),
                "iterations": pa.int32(),
                **dict.fromkeys(("acceptance_rate", "score"), pa.float64()),
                "boundary": pa.list_(pa.field("element", pa.list_(pa.field("element", pa.float32())))),
                **{f"time_{stage}": pa.float64() for stage in STAGES},
                "stamp": pa.int64(),
            }
        ),
    ]
)


@dataclass(frozen=True)
class _MaskJob(Job):
    schema = RESULT_SCHEMA

    def mask_of(self, item: Print, pixels: Pixels, columns: Row) -> tuple[Mask, float]:
        """The mask, and the perf_counter() at which post-processing began."""
        raise NotImplementedError

    def pictures_of(
        self, grey: Grey, mask: Mask, truth: Mask | None, dpi: float, columns: Row
    ) -> dict[str, Grey]:
        return {}

    def work(self, item: Print, started: float) -> None:
        assert self.parts is not None
        dpi, pixels = item.row["dpi"], item.record.read()
        columns: Row = {}
        read = perf_counter()
        mask, decided = self.mask_of(item, pixels, columns)
        drawn = perf_counter()
        shape = describe(mask, dpi, columns.pop("uncertain", False))
        columns |= shape._asdict() | {"flags": ",".join(shape.flags)}
        truth = self.reader.truth_mask(item.truth, mask.shape) if item.truth else None
        if truth is not None:
            columns |= compare(mask, truth)
        evaluated = perf_counter()
        files = {"mask_path": png.encode_mask(mask, dpi)}
        for kind, picture in self.pictures_of(pixels.grey, mask, truth, dpi, columns).items():
            files[PICTURE_COLUMNS[kind]] = png.encode_picture(picture, dpi)
        for column, data in files.items():
            columns[column] = f"{OUTPUTS[column]}/{item.output_stem}.png"
            publish_output(self.parts.folder, columns[column], data)
        written = perf_counter()
        times = (
            read - started,
            decided - read,
            drawn - decided,
            evaluated - drawn,
            written - evaluated,
            written - started,
        )
        item.row |= columns | {f"time_{stage}": time for stage, time in zip(STAGES, times, strict=True)}


@dataclass(frozen=True)
class SegmentJob(_MaskJob):
    method: str
    model: tuple[str, bytes] | None  # carried along, so that workers need not see its file
    parameters: ChainParameters | None
    seed: int
    postprocess: bool
    pictures: tuple[str, ...]

    @property
    def effort(self) -> float:
        return find_method(self.method).effort * (1 + 2 * len(self.pictures)) + 0.006 * bool(
            self.reader.truth_root
        )

    def _recipe(self) -> Recipe:
        model = models.from_bytes(*self.model) if self.model else None
        return Recipe(find_method(self.method), model, self.parameters, self.seed, self.postprocess)

    def prepare(self) -> None:
        stripes = np.tile(np.arange(64, dtype=np.uint8) % 8 * 32, (64, 1))
        segment_pixels(Pixels(stripes), Claims(), self._recipe())

    def mask_of(self, item: Print, pixels: Pixels, columns: dict[str, Any]) -> tuple[Mask, float]:
        claims = Claims(
            Resolution(item.row["dpi"], item.row["dpi_source"]), item.known_database, item.row["latent"]
        )
        outcome = segment_pixels(pixels, claims, self._recipe())
        model, chain = outcome.model, outcome.decision.chain
        if chain:
            columns |= {"iterations": chain.iterations, "acceptance_rate": chain.acceptance_rate}
        if chain and chain.scores is not None:
            columns |= {"score": float(chain.scores[-1]), "boundary": chain.boundary}
        columns |= {
            "method": self.method,
            "model": model and model.name,
            "confidence": outcome.decision.confidence,
            "uncertain": outcome.decision.confidence < outcome.decision.uncertain_below,
            "seen_in_training": model is not None and item.row["sha256"] in model.trained_on,
        }
        if "boundary" in columns:
            scale = np.divide(pixels.grey.shape, outcome.working.shape)[::-1]
            columns["boundary"] = ((columns["boundary"] + 0.5) * scale - 0.5).tolist()
        return outcome.mask, perf_counter() - outcome.postprocess_seconds

    def pictures_of(
        self, grey: Grey, mask: Mask, truth: Mask | None, dpi: float, columns: Row
    ) -> dict[str, Grey]:
        made = {}
        if "cleaned" in self.pictures:
            made["cleaned"] = pictures.fade_background(grey, mask, dpi)
        if "crops" in self.pictures and columns["bbox_width"]:
            made["crops"], columns["crop_x"], columns["crop_y"] = pictures.crop(grey, mask, dpi)
        if "overlays" in self.pictures:
            made["overlays"] = pictures.overlay(grey, mask, truth)
        return made


@dataclass(frozen=True)
class EvaluateJob(_MaskJob):
    """The input files are another tool's masks."""

    foreground: str | None

    def mask_of(self, item: Print, pixels: Pixels, columns: Row) -> tuple[Mask, float]:
        columns |= {"method": "external", "seen_in_training": False}
        return two_levels(pixels, black_is_foreground(item.row["path"], self.foreground)), perf_counter()
