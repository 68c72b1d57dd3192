#!/usr/bin/env python3
"""Measures how `graft compile` grows with a model's nodes and with its weights.

Each kind of model is compiled at two sizes, with an empty cache. The exit status is 1 if processor
time or peak memory grows more than half as fast again as the model does.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from measuring import GRAFT, Row, markdown, positive, processor_name

ALLOWANCE = 1.5
FLOATS_IN_MEGABYTE = 250_000


class Model:
    """An ONNX graph under construction, whose output is its last node's."""

    def __init__(self, *shape: int) -> None:
        self.input = "x"
        port = helper.make_tensor_value_info(self.input, TensorProto.FLOAT, shape)
        self.proto = helper.make_model(
            helper.make_graph([], "model", [port], []), opset_imports=[helper.make_opsetid("", 21)]
        )
        self.random = np.random.default_rng(0)

    def __len__(self) -> int:
        return len(self.proto.graph.node)

    def constant(self, values: Any) -> str:
        name = f"w{len(self.proto.graph.initializer)}"
        self.proto.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def weights(self, *shape: int) -> str:
        return self.constant(self.random.random(shape, np.float32))

    def add(self, op: str, *operands: str, **attributes: Any) -> str:
        name = f"{op}{len(self)}"
        self.proto.graph.node.append(helper.make_node(op, operands, [name], name, **attributes))
        return name

    def conv_and_norm(self, x: str, channels: int) -> str:
        y = self.add("Conv", x, self.weights(channels, channels, 3, 3), pads=[1] * 4)
        return self.add("BatchNormalization", y, *(self.weights(channels) for _ in range(4)))


def residual_blocks(nodes: int) -> Model:
    model = Model(1, 16, 8, 8)
    x = model.input
    while len(model) < nodes:
        x = model.add("Relu", model.add("Add", model.conv_and_norm(x, 16), x))
    return model


def attention_blocks(nodes: int) -> Model:
    """Every block reads one mask and one scale, and computes a shape."""
    model = Model(1, 16, 32)
    x, mask, scale = model.input, model.weights(16, 16), model.weights()
    while len(model) < nodes:
        normed = model.add("LayerNormalization", x, model.weights(32), model.weights(32))
        q, k, v = (model.add("MatMul", normed, model.weights(32, 32)) for _ in range(3))
        scores = model.add("MatMul", q, model.add("Transpose", k, perm=[0, 2, 1]))
        scores = model.add("Add", model.add("Mul", scores, scale), mask)
        mixed = model.add("MatMul", model.add("Softmax", scores), v)
        x = model.add("Add", x, model.add("Reshape", mixed, model.add("Shape", x)))
    return model


def parallel_branches(nodes: int) -> Model:
    """All the branches' results are alive at once."""
    model = Model(4, 32)
    products = (model.add("MatMul", model.input, model.weights(32, 32)) for _ in range(nodes // 3))
    total, *others = [model.add("Relu", product) for product in products]
    for branch in others:
        total = model.add("Add", total, branch)
    return model


def elementwise_chain(nodes: int) -> Model:
    model = Model(4, 32)
    x, step = model.input, model.weights(32)
    while len(model) < nodes:
        x = model.add("Abs", model.add("Sub", x, step))
    return model


def many_layers(megabytes: int) -> Model:
    channels = 256
    model = Model(1, channels, 7, 7)
    x = model.input
    for _ in range(max(1, round(megabytes * FLOATS_IN_MEGABYTE / (9 * channels**2)))):
        x = model.add("Relu", model.conv_and_norm(x, channels))
    return model


def one_layer(megabytes: int) -> Model:
    width = 4096
    model = Model(1, width)
    weights = model.weights(megabytes * FLOATS_IN_MEGABYTE // width, width)
    model.add("Gemm", model.input, weights, transB=1)
    return model


KINDS: dict[str, tuple[Callable[[int], Model], str]] = {
    "residual": (residual_blocks, "nodes"),
    "attention": (attention_blocks, "nodes"),
    "branches": (parallel_branches, "nodes"),
    "elementwise": (elementwise_chain, "nodes"),
    "layers": (many_layers, "megabytes"),
    "layer": (one_layer, "megabytes"),
}


def write(kind: str, size: int, path: Path) -> None:
    proto = KINDS[kind][0](size).proto
    proto.graph.output.append(helper.make_empty_tensor_value_info(proto.graph.node[-1].output[0]))
    onnx.save(proto, path)


def measure(kind: str, size: int, target: str) -> tuple[float, float]:
    """Processor seconds, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        # A child's peak memory starts at its parent's, so this process never holds the model.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, kind, size, path).result()
        # Without nvcc, only Graft's own work counts.
        environment = os.environ | {"GRAFT_CACHE_DIR": f"{folder}/cache", "PATH": "", "NVCC": ""}
        command = [str(GRAFT), "compile", str(path), f"--target={target}", "-o", f"{folder}/out"]
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        child = os.posix_spawn(GRAFT, command, environment, file_actions=quiet)
        _, status, usage = os.wait4(child, 0)
    if status != 0:
        sys.exit(f"{kind} of size {size} was not compiled")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)}")
    parser.add_argument("--nodes", type=positive, nargs=2, default=[1_000, 10_000], metavar="N")
    parser.add_argument("--megabytes", type=positive, nargs=2, default=[50, 500], metavar="N")
    parser.add_argument("--target", default="host")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"there is no kind '{unknown.pop()}'")
    if not GRAFT.exists():
        sys.exit(f"{GRAFT} is missing; run make")

    rows: list[Row] = []
    too_steep = []
    for kind in options.kinds or KINDS:
        unit = KINDS[kind][1]
        small, large = sorted(getattr(options, unit))
        before, after = (measure(kind, size, options.target) for size in (small, large))
        rows.append({"Model": f"{kind}, {small:,} to {large:,} {unit}"})
        for name, first, last in zip(("Processor (s)", "Peak (MB)"), before, after, strict=True):
            rows[-1][name] = f"{first:,.1f} to {last:,.1f} (x{last / first:.1f})"
            if last / first > ALLOWANCE * large / small:
                too_steep.append(f"{kind}: {name}")
    print(f"{processor_name()}, target {options.target}\n\n{markdown(rows)}")
    if too_steep:
        sys.exit(f"out of proportion: {'; '.join(too_steep)}")


if __name__ == "__main__":
    main()
