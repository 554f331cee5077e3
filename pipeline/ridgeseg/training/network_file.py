"""A network's model file: an ONNX graph that computes in eight bits, and the way back to PyTorch.

Only the block features are computed in floating point, and their sums are exact. Processors
therefore agree on every logit, whatever order they add in.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ridgeseg.methods.network_model import METADATA_KEY
from ridgeseg.training.network import TONE_CHANNELS, Network, Shape, position_input, wire

ONNX_OPSET, ONNX_IR = 17, 8
LARGEST_WEIGHT = 63  # seven bits, because AVX2 adds pairs of products in 16 bits, and would saturate
SMALLEST_SCALE = 1e-6  # keeps a dead channel's bias within 32 bits
FILTER_STEP = 2.0**-10  # sums of such weights times grey levels need no rounding in float32
CLIPPED_SHARE = 1e-5  # of a layer's values, which may lie beyond its range
SUREST_LOGIT = 12.0
CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


class _Layer(NamedTuple):
    """A uint8 tensor of the graph, and the real values that it stands for on some sample images."""

    name: str
    scale: str  # the names of the constants in: real value = (stored value - zero) * scale
    zero: str
    samples: list[Tensor]

    @property
    def inputs(self) -> tuple[str, str, str]:
        return self.name, self.scale, self.zero


class _GraphWriter:
    """Writes the operations of `wire` as ONNX nodes. Each layer's range is what the samples reach."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, name: str, values: Any, dtype: type) -> str:
        self.constants[name] = np.asarray(values).astype(dtype)
        return name

    def range_of(self, samples: list[Tensor]) -> tuple[str, str]:
        """The scale and zero that spread 256 levels over the samples. A zero of 0 also rectifies."""
        values = torch.cat([sample.flatten() for sample in samples]).numpy()
        low, high = np.quantile(values, [CLIPPED_SHARE, 1 - CLIPPED_SHARE])
        low, high = min(low, 0), max(high, SMALLEST_SCALE)
        scale, name = (high - low) / 255, f"layer{len(self.nodes)}"
        return (
            self.constant(f"{name}.scale", scale, np.float32),
            self.constant(f"{name}.zero", round(-low / scale), np.uint8),
        )

    def quantised(self, name: str, samples: list[Tensor]) -> _Layer:
        levels = self.range_of(samples)
        return _Layer(self.node("QuantizeLinear", name, *levels), *levels, samples)

    def block_features(self, name: str) -> str:
        weight, bias = self.network.stem()
        weight = (weight / FILTER_STEP).round() * FILTER_STEP
        filters = (
            self.constant("stem.weight", weight, np.float32),
            self.constant("stem.bias", bias, np.float32),
        )
        x = self.node("Relu", self.node("Conv", name, *filters, strides=[2, 2]))
        x = self.node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
        return self.node("Log", self.node("Add", x, self.constant("one", [1], np.float32)))

    def conv(self, name: str, x: _Layer, relu: bool = True) -> _Layer:
        conv: Any = self.network.convs[name]
        if name in self.network.norms:
            conv = fuse_conv_bn_eval(conv, self.network.norms[name])  # type: ignore[arg-type]
        samples = [self.network.conv(name, sample, relu) for sample in x.samples]
        if name == "logit":
            samples = [sample.clamp(-SUREST_LOGIT, SUREST_LOGIT) for sample in samples]
        weight, bias = conv.weight.detach().numpy(), conv.bias.detach().numpy()
        scales = np.maximum(np.abs(weight).max((1, 2, 3)) / LARGEST_WEIGHT, SMALLEST_SCALE)
        bias_scales = scales * self.constants[x.scale]
        self.constant(f"convs.{name}.bias.scale", bias_scales, np.float32)  # for `from_onnx`
        weights = (
            self.constant(f"convs.{name}.weight", (weight.T / scales).T.round(), np.int8),
            self.constant(f"convs.{name}.weight.scale", scales, np.float32),
            self.constant(f"convs.{name}.weight.zero", np.zeros(len(scales)), np.int8),
        )
        biases = self.constant(f"convs.{name}.bias", (bias / bias_scales).round(), np.int32)
        levels = self.range_of(samples)
        geometry = {"strides": conv.stride, "pads": conv.padding * 2, "dilations": conv.dilation}
        return _Layer(
            self.node("QLinearConv", *x.inputs, *weights, *levels, biases, **geometry), *levels, samples
        )

    def add(self, a: _Layer, b: _Layer) -> _Layer:
        """ONNX has no eight-bit sum, but onnxruntime makes one of these four nodes."""
        total = self.node("Add", *(self.node("DequantizeLinear", *term.inputs) for term in (a, b)))
        return self.quantised(total, list(map(self.network.add, a.samples, b.samples)))

    def enlarge(self, x: _Layer) -> _Layer:
        """Each cell twice across and twice down. On bytes, `Resize` takes ten times as long as this."""
        cells = self.node("Transpose", x.name, perm=CHANNELS_LAST)
        size = self.node("Mul", self.node("Shape", cells), self.constant("twice", [1, 2, 2, 1], np.int64))
        for axis in (3, 2):
            cells = self.node("Concat", cells, cells, axis=axis)
        name = self.node("Transpose", self.node("Reshape", cells, size), perm=CHANNELS_FIRST)
        return _Layer(name, x.scale, x.zero, list(map(self.network.enlarge, x.samples)))


def _picture(name: str, channels: int, height: str, width: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, height, width])


@torch.no_grad()
def to_onnx(network: Network, inputs: Sequence[NDArray[np.uint8]], description: dict[str, Any]) -> bytes:
    """A network's model file.

    Args:
        network: Its batch norms are folded into the file's weights.
        inputs: Batches of (n, height, width) from `network_input`, like those that it was trained on.
        description: Stored as JSON in the file's metadata, with the network's shape.
    """
    graph, shape = _GraphWriter(network.eval()), network.shape
    samples = [network.block_features(torch.from_numpy(batch)[:, None]) for batch in inputs]
    features, position = graph.quantised(graph.block_features("half"), samples), None
    pictures = [_picture("half", 1, "height", "width")]
    if shape.position:
        position = graph.quantised("position", [position_input(sample) for sample in samples])
        pictures.append(_picture("position", 2, "coarse_rows", "coarse_columns"))
    logits = wire(graph, features, position, shape)
    output = _picture(graph.node("DequantizeLinear", *logits.inputs), shape.outputs, "rows", "columns")
    constants = [numpy_helper.from_array(values, name) for name, values in graph.constants.items()]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "blocknet", pictures, [output], constants),
        opset_imports=[helper.make_opsetid("", ONNX_OPSET)],
        ir_version=ONNX_IR,
    )
    helper.set_model_props(model, {METADATA_KEY: json.dumps(description | {"shape": asdict(shape)})})
    return bytes(model.SerializeToString())


def from_onnx(data: bytes) -> Network:
    """The trainable network of a model file, in eight bits or floating point. Batch norms stay folded."""
    model = onnx.load_from_string(data)
    description = json.loads({p.key: p.value for p in model.metadata_props}[METADATA_KEY])
    network = Network(Shape(**description["shape"]), batch_norm=False)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    stored["filters"] = stored["stem.weight"][:-TONE_CHANNELS]

    def real(name: str) -> Tensor:
        return torch.tensor((stored[name].T * stored.get(f"{name}.scale", 1)).T, dtype=torch.float32)

    network.load_state_dict({name: real(name) for name in network.state_dict()})
    return network
