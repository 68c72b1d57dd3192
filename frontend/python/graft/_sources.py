"""Turns each kind of model into a MODEL that the program takes."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import onnx
    import torch

FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "FilePath | bytes | onnx.ModelProto | torch.nn.Module"


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: there can be no instance of a class whose module is not loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def spell_path(path: FilePath) -> str:
    """`Path("./dcfen")` forgets its dot, and must not become the built-in of that name."""
    return path if isinstance(path, str) else os.path.join(os.curdir, path)  # noqa: PTH118


def spell_model(
    model: Any, example: Any, options: Mapping[str, Any], scratch: Path, *, to_train: bool = False
) -> str:
    """A model that is in memory is written to `scratch`."""
    file = scratch / "model.onnx"
    if is_instance(model, "torch.nn", "Module"):
        from ._torch_export import export

        dims = options.get("dim")
        opens_batch = isinstance(dims, Mapping) and "batch" in dims
        export(model, example, file, opens_batch=opens_batch, to_train=to_train)
        return str(file)
    if not isinstance(model, str | os.PathLike):
        file.write_bytes(serialised(model))
        model = str(file)
    if example is not None:
        raise TypeError("example inputs are only for a torch.nn.Module; dim= sets open sizes")
    return spell_path(model)


def serialised(model: Any) -> bytes:
    if is_instance(model, "onnx", "ModelProto"):
        model = model.SerializeToString()
    if not isinstance(model, bytes):
        raise TypeError(
            f"a model is a path, an ONNX model, its bytes or a torch.nn.Module, not {type(model)}"
        )
    return model
