"""The model of `blocknet`: an ONNX graph, with the description in its metadata."""

import os
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ridgeseg.arrays import Field, Grey, Size
from ridgeseg.errors import RidgesegError
from ridgeseg.methods.model import Model

METADATA_KEY = "ridgeseg"
ONNX_START = b"\x08"  # ONNX opens with its version field
CELL = 8
COARSEST = 32  # the network halves its grid down to cells of this many pixels
FLIPS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
ABSURD_WEIGHT = 1e6
FILTER_SIZES = range(2, 65, 2)
# Field numbers and a type code from onnx.proto.
GRAPH, INITIALIZER, DATA_TYPE, FLOAT_DATA, RAW_DATA, FLOAT = 7, 5, 2, 4, 9, 1


def padded_size(size: Size) -> Size:
    height, width = size
    return height + -height % COARSEST, width + -width % COARSEST


def network_input(image: Grey, filter_size: int) -> Grey:
    """The image at half size, extended to whole cells and by the reach of the first filters."""
    (height, width), margin = image.shape, filter_size - 2
    rows, columns = padded_size((height, width))
    borders = margin, rows - height + margin, margin, columns - width + margin
    padded = cv2.copyMakeBorder(image, *borders, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def positions(cells: Size) -> Field:
    """Where each cell of a grid lies, from -1 to 1 down and across: float32 of (1, 2, rows, columns)."""
    down, across = ((np.arange(count, dtype=np.float32) + 0.5) * (2 / count) - 1 for count in cells)
    return np.stack(np.meshgrid(down, across, indexing="ij"))[None]


class NetworkModel(Model):
    """A network that onnxruntime runs, which is loaded when first used."""

    def stored_description(self) -> str:
        return self.session.get_modelmeta().custom_metadata_map[METADATA_KEY]

    def check(self, description: dict[str, Any]) -> None:
        if not isinstance(shape := description.get("shape"), dict) or "filter_size" not in shape:
            raise self._damaged("it does not give the network's shape")
        # Running the network would not tell, because rectifiers and eight bits turn anything into a number.
        if not all((np.abs(weights) < ABSURD_WEIGHT).all() for weights in _float_weights(self.data)):
            raise self._damaged("some of its weights are NaN or infinite, or absurdly large")
        views, probe = description.get("views", 1), np.eye(2 * COARSEST, dtype=np.uint8) * 255
        if shape["filter_size"] not in FILTER_SIZES or views not in range(1, len(FLIPS) + 1):
            raise self._damaged("its description is of no network that ridgeseg trains")
        try:
            logits = self._run(probe, shape, views)
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise self._damaged("its weights do not fit together") from error
        if logits.shape != (shape.get("outputs", 1), len(probe) // CELL, len(probe) // CELL):
            raise self._damaged("its weights do not fit its description")
        if not np.isfinite(logits).all():
            raise self._damaged("its weights are so large that they overflow")

    def _damaged(self, why: str) -> RidgesegError:
        return RidgesegError(f"{self.name} is damaged: {why}. Copy or train it again")

    @cached_property
    def session(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # only heeded before the import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # parallelism comes from workers
        options.enable_mem_pattern = False  # it keeps a plan and a buffer for each size of image
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.data, options, providers=["CPUExecutionProvider"])

    def logits(self, image: Grey, views: int | None = None) -> Field:
        """Run the network.

        Args:
            image: uint8 of (height, width), at 500 dpi.
            views: How many mirrored views to average, from 1 to 4; by default the model's own number.

        Returns:
            float32 of (outputs, rows, columns), for every 8x8 block that the image reaches.
        """
        logits = self._run(image, self.description["shape"], views or self.description.get("views", 1))
        return logits[:, : -(-image.shape[0] // CELL), : -(-image.shape[1] // CELL)]

    def _run(self, image: Grey, shape: dict[str, Any], views: int) -> Field:
        half, inputs = network_input(image, shape["filter_size"]), {}
        if shape.get("position"):
            height, width = padded_size(image.shape)
            inputs["position"] = positions((height // COARSEST, width // COARSEST))
        seen = []
        for down, across in FLIPS[:views]:
            inputs["half"] = half[None, None, ::down, ::across].astype(np.float32)
            seen.append(self.session.run(None, inputs)[0][0, :, ::down, ::across])
        return seen[0] if views == 1 else np.mean(seen, 0)


def _float_weights(data: bytes) -> list[Field]:
    """The float tensors of an ONNX file, read without the onnx package, which only training needs."""
    from google.protobuf.empty_pb2 import Empty  # type: ignore[import-untyped, unused-ignore]
    from google.protobuf.unknown_fields import UnknownFieldSet  # type: ignore[import-untyped, unused-ignore]

    def field(message: bytes, *numbers: int) -> list[Any]:
        return [f.data for f in UnknownFieldSet(Empty.FromString(message)) if f.field_number in numbers]

    return [
        np.frombuffer(values, "<f4")
        for graph in field(data, GRAPH)
        for tensor in field(graph, INITIALIZER)
        if field(tensor, DATA_TYPE) == [FLOAT]
        for values in field(tensor, FLOAT_DATA, RAW_DATA)
        if isinstance(values, bytes)
    ]
