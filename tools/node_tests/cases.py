"""ONNX's node tests, which of them a compiler of fixed shapes can pass, and their constants."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
# The only inputs that become constants, by their names in the standard. Each decides a shape or
# which computation is meant. With more, constant folding could pass a test for the back end.
STRUCTURAL_INPUTS = {
    **{f"Reduce{kind}": ["axes"] for kind in REDUCTIONS.split()},
    **{f"{kind}Window": ["size"] for kind in ("Blackman", "Hamming", "Hann")},
    "AffineGrid": ["size"],
    "CenterCropPad": ["shape"],
    "Col2Im": ["image_shape", "block_shape"],
    "ConstantOfShape": ["input"],
    "CumProd": ["axis"],
    "CumSum": ["axis"],
    "DFT": ["dft_length", "axis"],
    "Dropout": ["ratio", "training_mode"],
    "Expand": ["shape"],
    "If": ["cond"],
    "Loop": ["M", "cond"],
    "MaxUnpool": ["output_shape"],
    "MelWeightMatrix": ["num_mel_bins", "dft_length"],
    "OneHot": ["depth"],
    "Pad": ["pads", "axes"],
    "Range": ["start", "limit", "delta"],
    "Reshape": ["shape"],
    "Resize": ["roi", "scales", "sizes"],
    "STFT": ["frame_step", "frame_length"],
    "Slice": ["starts", "ends", "axes", "steps"],
    "Split": ["split"],
    "Squeeze": ["axes"],
    "Tile": ["repeats"],
    "TopK": ["K"],
    "Unpack": ["count"],
    "Unsqueeze": ["axes"],
    "Upsample": ["scales"],
}

DATA_DEPENDENT = ("Compress", "ImageDecoder", "NonMaxSuppression", "NonZero", "Unique")
# These expect the numbers of NumPy's generator, which the standard does not ask for.
RANDOM = (
    "bernoulli",
    "bernoulli_double",
    "bernoulli_seed",
    "training_dropout",
    "training_dropout_default",
    "training_dropout_default_mask",
    "training_dropout_mask",
)
TYPE_NAMES = "FLOAT DOUBLE FLOAT16 BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64"
COUNTED_TYPES = {getattr(TensorProto, name) for name in TYPE_NAMES.split()}


@functools.cache
def generated() -> dict[str, TestCase]:
    """The package computes its tests as it loads them, which takes seconds."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Of the overflows that they test.
        return {test.name.removeprefix("test_"): test for test in load_model_tests(kind="node")}


@dataclass(frozen=True)
class Case:
    name: str

    @property
    def test(self) -> TestCase:
        return generated()[self.name]

    @property
    def model(self) -> onnx.ModelProto:
        assert self.test.model
        return self.test.model

    @functools.cached_property
    def original(self) -> "Case":
        """An `_expanded` test has an operator's function body in place of the operator."""
        name = self.name.partition("_expanded")[0]
        return self if name == self.name else Case(name)

    @property
    def node(self) -> onnx.NodeProto:
        first: onnx.NodeProto = self.original.model.graph.node[0]
        return first

    @property
    def operator(self) -> str:
        return f"{self.node.domain}.{self.node.op_type}".lstrip(".")

    @property
    def exclusion(self) -> str | None:
        """Why the test does not count. It still runs, and must not be wrong or crash."""
        types = [port.type for port in (*self.model.graph.input, *self.model.graph.output)]
        if self.node.domain:
            return "outside the standard domain"
        if not all(kind.HasField("tensor_type") for kind in types):
            return "sequences or optionals"
        elements = {kind.tensor_type.elem_type for kind in types}
        if TensorProto.STRING in elements:
            return "strings"
        if self.operator in DATA_DEPENDENT:
            return "shapes that depend on data"
        if self.original.name in RANDOM:
            return "random results"
        return None if elements <= COUNTED_TYPES else "other element types"

    def array(self, side: str, index: int) -> NDArray[Any]:
        assert self.test.data_sets
        value = self.test.data_sets[0][side == "output"][index]
        return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)

    def arrays(self, side: str) -> dict[str, NDArray[Any]]:
        """The tensors of the "input" or "output" side that a .npy file can hold, by name."""
        arrays = {}
        for index, port in enumerate(getattr(self.model.graph, side)):
            element = port.type.tensor_type.elem_type
            if element in COUNTED_TYPES or element == TensorProto.BFLOAT16:
                array = self.array(side, index)
                arrays[port.name] = array if element in COUNTED_TYPES else array.astype(np.float32)
        return arrays

    def structural_inputs(self) -> set[str]:
        if self.operator not in STRUCTURAL_INPUTS:
            return set()
        schema = onnx.defs.get_schema(self.operator, self.original.model.opset_import[0].version)
        return {
            name
            for name, formal in zip(self.node.input, schema.inputs, strict=False)
            if name and formal.name in STRUCTURAL_INPUTS[self.operator]
        }

    def bound(self) -> tuple[onnx.ModelProto, dict[str, NDArray[Any]]]:
        """The model with its structural inputs as initialisers, and the inputs that are left."""
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        structural = self.structural_inputs()
        for index, port in reversed(list(enumerate(self.model.graph.input))):
            if port.name in structural:
                tensor = numpy_helper.from_array(self.array("input", index), port.name)
                model.graph.initializer.append(tensor)
                del model.graph.input[index]
        feeds = self.arrays("input")
        return model, {name: feeds[name] for name in feeds if name not in structural}


def all_cases() -> list[Case]:
    return [Case(name) for name in sorted(generated())]
