"""Quantised ONNX files, as ONNX Runtime's quantiser writes them."""

import logging
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from measuring import Arrays

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when ONNX Runtime loads.
import onnxruntime
from onnxruntime import quantization


class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Iterable[Arrays]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Arrays | None:
        return next(self.feeds, None)


def quantise(model: Path, output: Path, feeds: Iterable[Arrays], **options: Any) -> Path:
    """By default QDQ, with unsigned activations and weights by channel, which suit x86 best."""
    logging.getLogger().setLevel(logging.ERROR)  # It gives advice on the root logger.
    settings = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8} | options
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder) / "prepared.onnx"
        quantization.quant_pre_process(model, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(prepared, output, Samples(feeds), **settings)
    return output


def plain_session(model: Path) -> onnxruntime.InferenceSession:
    """It computes each node as the standard defines it, and fuses none."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
