"""Writes a PyTorch module as ONNX. Only a caller who has such a module imports this."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.onnx import TrainingMode


def export(
    module: torch.nn.Module, example: Any, file: Path, *, opens_batch: bool, to_train: bool
) -> None:
    """`to_train` keeps batch norm and dropout, which the exporter would otherwise fold away."""
    inputs = example_inputs(module, example)
    with evaluating(module, keeps_dropout=to_train), warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Of this, the quicker exporter.
        with torch.no_grad():
            outputs = output_names(module(*inputs))
        names = input_names(module, inputs)
        torch.onnx.export(
            module,
            inputs,
            str(file),
            input_names=names,
            output_names=[name for name in outputs if name not in names],
            dynamic_axes={name: {0: "batch"} for name in names} if opens_batch else None,
            dynamo=False,
            do_constant_folding=not to_train,
            training=TrainingMode.PRESERVE if to_train else TrainingMode.EVAL,
        )


def example_inputs(module: torch.nn.Module, example: Any) -> tuple[Any, ...]:
    values = example if isinstance(example, tuple | list) else [example]
    if all(value is None or isinstance(value, int) for value in values):  # None, or a shape.
        raise TypeError(
            "a torch.nn.Module needs example inputs, such as example=torch.zeros(1, 3, 224, 224)"
        )

    def as_tensor(array: np.ndarray[Any, Any]) -> torch.Tensor:
        # NumPy makes doubles unless told otherwise, and few modules take them.
        narrows = array.dtype == np.float64 and not any(
            weight.dtype == torch.float64 for weight in module.parameters()
        )
        return torch.tensor(array, dtype=torch.float32 if narrows else None)

    return tuple(as_tensor(value) if isinstance(value, np.ndarray) else value for value in values)


@contextmanager
def evaluating(module: torch.nn.Module, *, keeps_dropout: bool) -> Iterator[None]:
    """Leaves each layer in the mode that it had."""
    modes = {layer: layer.training for layer in module.modules()}
    module.eval()
    for layer in modes:
        if keeps_dropout and isinstance(layer, torch.nn.Dropout):
            layer.train()
    try:
        yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def input_names(module: torch.nn.Module, inputs: tuple[Any, ...]) -> list[str]:
    """Those of `forward`'s parameters, where each of them is one tensor."""
    if not isinstance(module, torch.jit.ScriptModule):
        bound = inspect.signature(module.forward).bind(*inputs).arguments
        if all(isinstance(value, torch.Tensor) for value in bound.values()):
            return list(bound)
    return [f"input_{index}" for index in range(len(inputs))]


def output_names(result: Any) -> list[str]:
    if isinstance(result, torch.Tensor):
        return ["output"]
    if isinstance(result, Mapping) and all(isinstance(x, torch.Tensor) for x in result.values()):
        return [str(key) for key in result]
    return [f"output_{index}" for index in range(len(result))]
