"""The model of `blocknet`: an ONNX graph, with the description in its metadata."""

import os
from functools import cached_property
from typing import Any

from ridgeseg.errors import RidgesegError
from ridgeseg.methods.model import Model

METADATA_KEY = "ridgeseg"
ONNX_START = b"\x08"  # ONNX opens with its version field


class NetworkModel(Model):
    def stored_description(self) -> str:
        return self.session.get_modelmeta().custom_metadata_map[METADATA_KEY]

    def check(self, description: dict[str, Any]) -> None:
        if "filter_size" not in description.get("shape", {}):
            raise RidgesegError(f"{self.name} is damaged: it does not give the network's shape")

    @cached_property
    def session(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # only heeded before the import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # parallelism comes from workers
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.data, options, providers=["CPUExecutionProvider"])
