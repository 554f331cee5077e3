"""A trained model as methods see it: the bytes of its file, and what they describe."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ridgeseg.arrays import Field
from ridgeseg.errors import RidgesegError

FORMAT_VERSION = 1
METADATA_KEY = "ridgeseg"


@dataclass(frozen=True, eq=False)
class Model:
    """JSON for the linear classifiers; for blocknet, ONNX with the same JSON in its metadata."""

    name: str
    data: bytes

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def is_network(self) -> bool:
        return self.data.startswith(b"\x08")  # ONNX opens with its version field

    @cached_property
    def description(self) -> dict[str, Any]:
        try:
            text = (
                self.session.get_modelmeta().custom_metadata_map[METADATA_KEY]
                if self.is_network
                else self.data
            )
            description: dict[str, Any] = json.loads(text)
            version, _ = description["format_version"], description["method"]
            if version <= FORMAT_VERSION and not self.is_network:
                np.array(description["weights"], float).reshape(4).astype(np.float32)
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise RidgesegError(f"{self.name} is not a ridgeseg model file") from error
        if version > FORMAT_VERSION:
            raise RidgesegError(f"{self.name} comes from a newer ridgeseg; upgrade to use it")
        return description

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """SHA-256 of each training image's file."""
        return frozenset(self.description.get("trained_on", ()))

    @cached_property
    def session(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # only heeded before the import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # parallelism comes from workers
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.data, options, providers=["CPUExecutionProvider"])

    def weigh(self, features: Field) -> Field:
        """w . (features, 1) for features of shape (3, rows, columns)."""
        first, second, third, bias = self.description["weights"]
        values: Field = first * features[0] + second * features[1] + third * features[2] + bias
        return values
