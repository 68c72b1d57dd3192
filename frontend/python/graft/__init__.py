"""Compiles and trains small vision networks, and calls them on NumPy arrays."""

from ._commands import compile, evaluate, predict, train
from ._entry import Entry
from ._loader import VERSION, Error
from ._model import Model, load
from ._session import InferenceSession, ModelMetadata, NodeArg
from ._session_options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from ._tensor import Tensor

__version__ = VERSION

__all__ = [
    "Entry",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "Tensor",
    "compile",
    "evaluate",
    "get_available_providers",
    "get_device",
    "load",
    "predict",
    "set_default_logger_severity",
    "train",
]
