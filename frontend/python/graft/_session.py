"""ONNX Runtime's `InferenceSession`, over a compiled library for each set of input shapes."""

import threading
import warnings
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._entry import Entry
from ._forks import WATCHED
from ._loader import Error
from ._onnx_file import OnnxFile
from ._session_options import PROVIDER, RunOptions, SessionOptions
from ._sources import FilePath
from ._tensor import Array, Shape

if TYPE_CHECKING:
    import onnx

REAL_TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float", "f64": "double"}


@dataclass
class NodeArg:
    """An input or output, as the file declares it."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    custom_metadata_map: dict[str, str]


def node_arg(port: dict[str, Any]) -> NodeArg:
    dtype = port["dtype"] or "undefined"
    if dtype[1:].isdigit() and dtype not in REAL_TYPES:
        dtype = {"i": "int", "u": "uint"}[dtype[0]] + dtype[1:]
    return NodeArg(
        port["name"], f"tensor({REAL_TYPES.get(dtype, dtype)})", list(port["shape"] or [])
    )


class InferenceSession:
    """Compiles at once if the file's shapes are fixed, and otherwise when `run` meets new ones.

    It keeps the `max_shapes` libraries that were used last. Further keywords are `compile`'s.
    """

    def __init__(
        self,
        path_or_bytes: "FilePath | bytes | onnx.ModelProto",
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[Any, Any]]] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        disabled_optimizers: object = None,
        max_shapes: int = 16,
        **options: Any,
    ) -> None:
        if max_shapes < 1:
            raise ValueError(f"max_shapes must be at least 1, not {max_shapes}")
        self.set_providers(providers)
        self._session_options = sess_options or SessionOptions()
        threads = self._session_options.intra_op_num_threads
        self._options = {"threads": threads, "quiet": True, **options}
        self._file = OnnxFile(path_or_bytes)
        self._inputs: list[dict[str, Any]] = self._file.declared["inputs"]
        self._input_names = [port["name"] for port in self._inputs]
        self._output_places = {arg.name: place for place, arg in enumerate(self.get_outputs())}
        self._max_shapes = max_shapes
        self._entries: OrderedDict[tuple[Shape, ...], Entry] = OrderedDict()
        self._compiling = threading.Lock()
        WATCHED.add(self)

        declared = tuple(tuple(port["dims"]) for port in self._inputs)
        if all(isinstance(size, int) for shape in declared for size in shape):
            self._compile(declared)
            self._file.contents.clear()  # No other shapes can come.

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """New arrays for the named outputs, or for all of them."""
        try:
            values = [input_feed[name] for name in self._input_names]
        except KeyError:
            values = []
        if not len(values) == len(input_feed) == len(self._input_names):
            raise Error(f"the model takes the inputs {self._input_names}, not {list(input_feed)}")
        shapes = tuple(map(np.shape, values))
        try:
            self._entries.move_to_end(shapes)
            entry = self._entries[shapes]
        except KeyError:
            entry = None
        outputs = (entry or self._compile(shapes))._run(values, None)
        if not output_names:
            return outputs
        try:
            return [outputs[self._output_places[name]] for name in output_names]
        except KeyError as name:
            raise Error(f"there is no output {name}, only {list(self._output_places)}") from None

    def get_inputs(self) -> list[NodeArg]:
        return list(map(node_arg, self._inputs))

    def get_outputs(self) -> list[NodeArg]:
        return list(map(node_arg, self._file.declared["outputs"]))

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: weights are compiled in."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(dict(self._file.declared["metadata"]))

    def get_session_options(self) -> SessionOptions:
        return self._session_options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, Mapping[Any, Any]]] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        """Warns of any but the processor's, as ONNX Runtime does of those that it lacks."""
        for provider in providers or []:
            if (name := provider if isinstance(provider, str) else provider[0]) != PROVIDER:
                warnings.warn(f"{name} is not available; {PROVIDER} is used", stacklevel=2)

    def _compile(self, shapes: tuple[Shape, ...]) -> Entry:
        dims = self._dims_of(shapes)
        with self._compiling:
            if shapes not in self._entries:
                model = self._file.compile(dims, self._options)
                if len(self._entries) == self._max_shapes:
                    self._entries.popitem(last=False)
                self._entries[shapes] = model.entries["run"]
            return self._entries[shapes]

    def _dims_of(self, shapes: tuple[Shape, ...]) -> dict[str, int]:
        dims: dict[str, int] = {}
        for port, shape in zip(self._inputs, shapes, strict=True):
            wanted = [
                dims.setdefault(dim, size) if isinstance(dim, str) else dim
                for dim, size in zip(port["dims"], shape, strict=False)
            ]
            if len(shape) != len(port["dims"]) or tuple(wanted) != shape:
                known = "".join(f", with {dim}={dims[dim]}" for dim in port["dims"] if dim in dims)
                raise Error(
                    f"the array has shape {shape}, but '{port['name']}' needs "
                    f"{tuple(port['dims'])}{known}"
                )
        return dims

    def _after_fork(self) -> None:
        self._compiling = threading.Lock()
