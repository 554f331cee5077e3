"""The stage of `evaluate`: the input files are another tool's masks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ridgeseg.arrays import Grey
from ridgeseg.batch.stage import Bench
from ridgeseg.catalog.naming import folded, stem_of
from ridgeseg.catalog.plan import Planned, TruthUsed, real_name
from ridgeseg.catalog.truth import black_is_foreground, unmarked_stem
from ridgeseg.catalog.walk import files_under
from ridgeseg.columns import digest_of
from ridgeseg.errors import BadImage
from ridgeseg.evaluation.statistics import EXTERNAL
from ridgeseg.evaluation.summary import NO_MASK
from ridgeseg.images.formats import open_records
from ridgeseg.images.masks import two_levels
from ridgeseg.images.record import Pixels
from ridgeseg.images.suffixes import IMAGE_SUFFIXES
from ridgeseg.runs.results import Result, Score, Segmentation
from ridgeseg.stages.finishing import Masked
from ridgeseg.stages.mask_stage import Computed, MaskStage
from ridgeseg.stages.prints import Print, read_file
from ridgeseg.storage import Folder


@dataclass(frozen=True)
class EvaluateStage(MaskStage):
    """Takes each input file as a mask, and scores it."""

    foreground: str | None
    images: Folder | None  # the prints that the masks are of, to draw overlays on

    @cached_property
    def key(self) -> int:
        return digest_of(self.method_key, self.finishing.kinds, self.images and self.images.location)

    @cached_property
    def _image_names(self) -> dict[str, str]:
        """By the stem of a mask that would belong to it: `a` or `a.tif`, for `a.tif`."""
        names = (
            sorted(entry.name for entry in files_under(self.images, IMAGE_SUFFIXES)) if self.images else []
        )
        return {key: name for name in names for key in (folded(stem_of(name)), folded(name))}

    def backdrop(self, item: Print) -> Grey:
        """The print; without a folder of them, the mask itself."""
        if self.images is None:
            return item.pixels.grey
        stem = folded(stem_of(real_name(item.path, item.facts.path_bytes)))
        name, record = self._image_names.get(stem) or self._image_names.get(unmarked_stem(item.path)), 1
        container, _, number = stem.rpartition("/")
        if name is None and number.isdecimal():
            name, record = self._image_names.get(container), int(number)
        records = open_records(read_file(self.images, name))[record - 1 : record] if name else []
        if not records or records[0].size != item.record.size:
            raise BadImage("--images holds no print of this mask's name and size")
        return records[0].read().grey

    def compute(self, item: Print, pixels: Pixels) -> Computed:
        mask = two_levels(pixels, black_is_foreground(item.path, self.foreground))
        return Computed(Masked(item.facts, Segmentation(method=EXTERNAL, seen_in_training=False), mask))

    def work(self, inputs: Sequence[Planned], earlier: Sequence[Result], bench: Bench) -> Iterator[Result]:
        if not inputs[0].lacks_mask:
            return super().work(inputs, earlier, bench)
        score = Score(TruthUsed.of(inputs[0].truths[0], None))
        return (replace(row, score=score) for row in self.failed(inputs, NO_MASK))
