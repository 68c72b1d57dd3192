"""The tensors of a library, and how arrays are fitted to them."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._loader import Error

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]


def dtype_of(name: str) -> np.dtype[Any]:
    """`name` is spelt as in a manifest, such as `f32`."""
    if name == "bf16":
        try:
            import_module("ml_dtypes")  # It gives NumPy this type.
        except ImportError:
            raise Error("a bfloat16 tensor needs the package ml_dtypes; install it") from None
        return np.dtype("bfloat16")
    return np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")


def is_whole(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"


def is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def is_dense(array: Array) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned


@dataclass(frozen=True, slots=True)
class Tensor:
    """An input, an output or a state of a compiled model."""

    name: str
    dtype: np.dtype[Any]
    shape: Shape

    @classmethod
    def _from_manifest(cls, record: dict[str, Any]) -> Self:
        return cls(record["name"], dtype_of(record["dtype"]), tuple(record["shape"]))


def fit(value: ArrayLike, tensor: Tensor) -> Array:
    """The value itself if the library can read it, and otherwise a copy, by `graft run`'s rules."""
    array = np.asarray(value)
    if array.shape != tensor.shape:
        array = fit_shape(array, tensor)
    if array.dtype != tensor.dtype:
        array = fit_elements(array, tensor, is_typed=hasattr(value, "dtype"))
    return array if is_dense(array) else array.copy(order="C")


def fit_shape(array: Array, tensor: Tensor) -> Array:
    batched = (1, *array.shape)
    if batched == tensor.shape:
        return array.reshape(batched)
    misordered = sorted(tensor.shape) in (sorted(array.shape), sorted(batched))
    advice = "; transpose its axes into that order" if misordered else ""
    raise Error(
        f"the array has shape {array.shape}, but '{tensor.name}' needs {tensor.shape}{advice}"
    )


def fit_elements(array: Array, tensor: Tensor, *, is_typed: bool) -> Array:
    """An array of integers for a real tensor is usually pixels that have not been normalised."""
    given, wanted = array.dtype, tensor.dtype
    if is_real(wanted) and (is_real(given) or (is_whole(given) and not is_typed)):
        return array.astype(wanted, order="C")
    if is_whole(wanted) and is_whole(given):
        converted = array.astype(wanted, order="C")
        if np.array_equal(converted, array):
            return converted
    raise Error(
        f"the array holds {given}, but '{tensor.name}' needs {wanted}; convert it with astype, "
        "scaled as the model expects"
    )


def check_output(array: object, tensor: Tensor, others: list[Array]) -> Array:
    """An array of the caller's for the library to write, beside the call's `others`."""
    if not (
        isinstance(array, np.ndarray)
        and (array.dtype, array.shape) == (tensor.dtype, tensor.shape)
        and is_dense(array)
        and array.flags.writeable
    ):
        raise Error(
            f"out: '{tensor.name}' needs a writeable, aligned, C-contiguous array of "
            f"{tensor.dtype} with shape {tensor.shape}"
        )
    for other in others:
        if np.may_share_memory(array, other):
            raise Error(f"out: the array for '{tensor.name}' overlaps another of the call")
    return array
