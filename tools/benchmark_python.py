#!/usr/bin/env python3
"""Measures what the Python package adds to the C call, on models that do almost nothing.

Run it with PYTHONPATH=build/python.
"""

import argparse
import json
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

import graft
import measuring
from measuring import Row

SHAPE = (1, 8)


def negations(count: int) -> onnx.ModelProto:
    def ports(letter: str) -> str:
        return ", ".join(f"float{list(SHAPE)} {letter}{index}" for index in range(count))

    body = "\n".join(f"y{index} = Neg(x{index})" for index in range(count))
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g ({ports("x")}) => ({ports("y")}) {{{body}}}'
    )


def microseconds(call: Callable[[], object]) -> float:
    calls = 2000
    return statistics.median(timeit.repeat(call, number=calls, repeat=25)) / calls * 1e6


def measure(count: int, folder: Path) -> Row:
    proto = negations(count)
    model = graft.compile(proto, output=folder)
    session = graft.InferenceSession(proto, threads=1)
    inputs = [np.ones(SHAPE, np.float32) for _ in range(count)]
    outputs = [np.empty_like(array) for array in inputs]
    feed = {tensor.name: array for tensor, array in zip(model.inputs, inputs, strict=True)}
    in_c = json.loads(measuring.graft("bench", folder, "--json", "--seconds=0.2"))
    return {
        "Inputs and outputs": f"{count} and {count}",
        "C (µs)": in_c["median_ms"] * 1e3,
        "`model(x)` (µs)": microseconds(lambda: model(*inputs)),
        "With `out=` (µs)": microseconds(lambda: model(*inputs, out=outputs)),
        "`session.run` (µs)": microseconds(lambda: session.run(None, feed)),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(count, Path(folder, str(count))) for count in (1, 3)]
    print(measuring.processor_name(), measuring.markdown(rows), sep="\n\n")


if __name__ == "__main__":
    main()
