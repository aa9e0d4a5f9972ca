"""Turning a torch module into something that runs fast: an int8 ONNX graph, or a CUDA module."""

from __future__ import annotations

import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from recap_ros.arrays import Array
from recap_ros.errors import RecapError

_KEPT_GRAPHS = 8
_LARGE_LAYER = 2**17
_GPU_LOCK = threading.Lock()
"""A graph's buffers serve one call at a time, and nothing else may run during a capture."""


@dataclass(frozen=True)
class Deployable:
    """A module that returns a tensor or a tuple of them, and what tracing it needs.

    `free_axes` maps an input's position to its axes of varying length. Linear layers whose name in the graph
    contains one of the `exact` strings are not quantised.
    """

    module: nn.Module
    example: tuple[Tensor, ...]
    free_axes: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    exact: tuple[str, ...] = ()


def export_graph(network: Deployable, path: Path) -> None:
    """Write the network as an ONNX graph with int8 linear layers."""
    import onnx

    names = [f"input_{index}" for index in range(len(network.example))]
    axes = {names[index]: {axis: f"n{index}_{axis}" for axis in free} for index, free in network.free_axes.items()}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        traced, folded = f"{folder}/traced.onnx", f"{folder}/folded.onnx"
        module = network.module.eval()
        torch.onnx.export(
            module, network.example, traced, input_names=names, dynamic_axes=axes, opset_version=17, dynamo=False
        )
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = folded
        options.log_severity_level = 3
        onnxruntime.InferenceSession(traced, options, providers=["CPUExecutionProvider"])
        graph = onnx.load(folded)
        # The mark that the quantiser's own pre-processing leaves; without it, it logs advice on every export.
        onnx.helper.set_model_props(graph, {"onnx.quant.pre_process": "onnxruntime.quant"})
        exact = [node.name for node in graph.graph.node if any(part in node.name for part in network.exact)]
        # Seven-bit weights, because eight-bit products saturate on x86 processors without VNNI.
        quantize_dynamic(
            graph, path, ["MatMul"], True, reduce_range=True, weight_type=QuantType.QInt8, nodes_to_exclude=exact
        )


def eager_network(network: Deployable, threads: int) -> Callable[..., list[Array]]:
    """Runs a module that returns a tuple on the CPU, NumPy arrays in and out."""
    torch.set_num_threads(threads)
    module = torch.no_grad()(network.module.eval())
    return lambda *inputs: [value.numpy() for value in module(*map(torch.tensor, inputs))]


class CudaNetwork:
    """Runs a module on a GPU in half precision, NumPy arrays in and out, as one CUDA graph per input shape."""

    def __init__(self, network: Deployable, device: str) -> None:
        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise RecapError(f"device '{device}' is not available to this torch build; use 'cpu'")
        self._device = device
        self._module = network.module.to(device).eval()
        # Else every call would convert these weights again.
        for layer in self._module.modules():
            if isinstance(layer, nn.Linear) and layer.weight.numel() >= _LARGE_LAYER:
                layer.half()
        self._graph = lru_cache(maxsize=_KEPT_GRAPHS)(self._capture)

    def __call__(self, *inputs: Array) -> list[Array]:
        given = [torch.tensor(value) for value in inputs]
        with _GPU_LOCK, torch.cuda.device(self._device):
            graph, slots, outputs = self._graph(*((value.shape, value.dtype) for value in given))
            for slot, value in zip(slots, given, strict=True):
                slot.copy_(value)
            graph.replay()
            return [value.cpu().numpy() for value in outputs]

    def _capture(
        self, *inputs: tuple[torch.Size, torch.dtype]
    ) -> tuple[torch.cuda.CUDAGraph, list[Tensor], list[Tensor]]:
        slots = [torch.zeros(shape, dtype=dtype, device=self._device) for shape, dtype in inputs]
        graph = torch.cuda.CUDAGraph()
        with torch.no_grad(), torch.autocast("cuda", torch.float16, cache_enabled=False):
            self._module(*slots)  # Lets the libraries choose their kernels, which a capture does not allow.
            with torch.cuda.graph(graph):
                result = self._module(*slots)
                outputs = [value.float() for value in ((result,) if isinstance(result, Tensor) else result)]
        return graph, slots, outputs
