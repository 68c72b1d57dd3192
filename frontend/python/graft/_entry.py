"""Calls one entry of a library on arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._contexts import Contexts
from ._loader import Context
from ._tensor import Array, Tensor, check_output, fit


class Entry:
    """A function of a compiled model."""

    def __init__(self, manifest: dict[str, Any], index: int, contexts: Contexts) -> None:
        record = manifest["entries"][index]
        self.name: str = record["name"]
        self.inputs = tuple(map(Tensor._from_manifest, record["inputs"]))
        self.outputs = tuple(map(Tensor._from_manifest, record["outputs"]))
        self._index = index
        self._contexts = contexts

    def __call__(
        self, /, *inputs: ArrayLike, out: Array | Sequence[Array] | None = None, **named: ArrayLike
    ) -> Any:
        """Gives a new array, or a tuple of them unless there is exactly one output.

        Inputs come in order or by name. `out` has arrays to be written and returned instead.
        """
        if named or len(inputs) != len(self.inputs):
            inputs = self._in_order(inputs, named)
        outputs = self._run(inputs, out)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _in_order(
        self, inputs: tuple[ArrayLike, ...], named: dict[str, ArrayLike]
    ) -> tuple[ArrayLike, ...]:
        names = [tensor.name for tensor in self.inputs]
        rest = names[len(inputs) :]
        if len(inputs) > len(names) or named.keys() != set(rest):
            raise TypeError(
                f"{self.name} takes the inputs {names}, but was given {len(inputs)} in order "
                f"and {list(named)} by name"
            )
        return (*inputs, *[named[name] for name in rest])

    def _run(self, values: Sequence[ArrayLike], out: Array | Sequence[Array] | None) -> list[Array]:
        arrays = arguments(values, self.inputs, out, self.outputs)
        self._contexts.call(Context.run, self._index, arrays)
        return arrays[len(values) :]


class BatchEntry(Entry):
    """Takes any number of samples, through a library with several batch sizes."""

    def __init__(self, manifest: dict[str, Any], contexts: Contexts) -> None:
        super().__init__(manifest, 0, contexts)
        self._size: int = manifest["batch_sizes"][0]
        self._has_samples = [size > 0 for size in manifest["sample_bytes"]]
        self._latest = (self._size, self.inputs, self.outputs)

    def _run(self, values: Sequence[ArrayLike], out: Array | Sequence[Array] | None) -> list[Array]:
        count, inputs, outputs = self._signature(self._count(values))
        arrays = arguments(values, inputs, out, outputs)
        self._contexts.call(Context.run_batch, count, arrays)
        return arrays[len(values) :]

    def _count(self, values: Sequence[ArrayLike]) -> int:
        place = self._has_samples.index(True)
        given, compiled = np.shape(values[place]), self.inputs[place].shape
        # A sample may have several rows.
        return given[0] * self._size // compiled[0] if len(given) == len(compiled) else 1

    def _signature(self, count: int) -> tuple[int, tuple[Tensor, ...], tuple[Tensor, ...]]:
        latest = self._latest
        if latest[0] != count:
            tensors = tuple(
                replace(tensor, shape=(tensor.shape[0] // self._size * count, *tensor.shape[1:]))
                if has_samples
                else tensor
                for tensor, has_samples in zip(
                    self.inputs + self.outputs, self._has_samples, strict=True
                )
            )
            self._latest = latest = count, tensors[: len(self.inputs)], tensors[len(self.inputs) :]
        return latest


def arguments(
    values: Sequence[ArrayLike],
    inputs: Sequence[Tensor],
    out: Array | Sequence[Array] | None,
    outputs: Sequence[Tensor],
) -> list[Array]:
    """An array for each input and then each output."""
    arrays = list(map(fit, values, inputs))
    if out is None:
        for tensor in outputs:
            arrays.append(np.empty(tensor.shape, tensor.dtype))
        return arrays
    given = out if isinstance(out, tuple | list) else [out]
    if len(given) != len(outputs):
        raise TypeError(f"out needs an array for each of {[tensor.name for tensor in outputs]}")
    for array, tensor in zip(given, outputs, strict=True):
        arrays.append(check_output(array, tensor, arrays))
    return arrays
