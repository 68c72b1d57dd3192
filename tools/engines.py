"""Graft's libraries and their peers, each set up so that one call costs as little as it can.

Each peer is loaded only when it is asked for.
"""

import ctypes
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from measuring import Arrays, graft

# Both peers report their use to their makers unless stopped before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def peer_versions() -> dict[str, str]:
    return {"ONNX Runtime": version("onnxruntime"), "OpenVINO": version("openvino")}


@dataclass
class Engine:
    run: Callable[[], object]
    outputs: Arrays
    """Each `run` writes into these."""


def weight_bytes(model: Path) -> int:
    """As the ONNX file holds them, before any padding that a library adds."""
    import onnx

    tensors = onnx.load(model).graph.initializer
    return sum(onnx.numpy_helper.to_array(tensor).nbytes for tensor in tensors)


def zeros_for(tensors: list[dict[str, Any]]) -> Arrays:
    """An array for each of a manifest's tensors, whose types are spelt as in `f32`."""

    def dtype(name: str) -> str:
        return name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}"

    return {tensor["name"]: np.zeros(tensor["shape"], dtype(tensor["dtype"])) for tensor in tensors}


class Library:
    """What `graft compile --name model` wrote into `folder`.

    It is loaded as a C program would load it, so no figure includes the Python package's work.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "libmodel.so"
        self.manifest = json.loads((folder / "model.json").read_text())

    def new_outputs(self) -> Arrays:
        return zeros_for(self.manifest["entries"][0]["outputs"])

    def random_inputs(self, seed: int = 0) -> Arrays:
        inputs = zeros_for(self.manifest["entries"][0]["inputs"])
        generator = np.random.default_rng(seed)
        for array in inputs.values():
            if array.dtype.kind == "f":
                array[...] = generator.standard_normal(array.shape)
        return inputs

    @contextmanager
    def engine(self, inputs: Arrays, threads: int) -> Iterator[Engine]:
        try:
            library = ctypes.CDLL(str(self.path))
        except OSError:
            sys.exit(f"this machine cannot run a library for {self.manifest['target']}")
        library.model_error_string.restype = ctypes.c_char_p
        context = ctypes.c_void_p()
        if status := library.model_create(ctypes.byref(context), threads, None):
            sys.exit(library.model_error_string(status).decode())
        outputs = self.new_outputs()
        pointers = [ctypes.c_void_p(a.ctypes.data) for a in (*inputs.values(), *outputs.values())]
        try:
            yield Engine(partial(library.model_run, context, *pointers), outputs)
        finally:
            library.model_destroy(context)


def compile_library(
    model: Path, folder: Path, options: Sequence[str], cache: Path | None = None
) -> Library:
    graft("compile", model, "-o", folder, "--name", "model", *options, cache=cache)
    return Library(folder)


def onnxruntime_engine(
    model: Path, inputs: Arrays, outputs: Arrays, threads: int, dims: dict[str, int]
) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    for symbol, size in dims.items():
        options.add_free_dimension_override_by_name(symbol, size)
    session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    for name, array in outputs.items():
        binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    return Engine(partial(session.run_with_iobinding, binding), outputs)


def openvino_engine(
    model: Path, inputs: Arrays, outputs: Arrays, threads: int, precision: str = "f32"
) -> Engine:
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: list(array.shape) for name, array in inputs.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": precision,  # Otherwise it picks bf16 where it can.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    for name, array in (inputs | outputs).items():
        request.set_tensor(name, openvino.Tensor(array, shared_memory=True))
    return Engine(partial(request.infer, share_outputs=True), outputs)
