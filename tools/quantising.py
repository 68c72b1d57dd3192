"""Quantised ONNX files, as ONNX Runtime's quantiser writes them."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from onnxruntime import quantization

from manifests import Arrays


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
