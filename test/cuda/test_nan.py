"""A NaN in the input never turns into a plausible number, on any back end."""

import numpy as np
import pytest
from onnx_graphs import Graph
from toolchains import cuda_options

ELEMENTWISE = """Relu LeakyRelu ThresholdedRelu Elu Selu Celu HardSigmoid HardSwish Gelu Mish
    Softplus Softsign Shrink Sigmoid Sign Round Ceil Abs Sin Tan Asin Acos Atan Sinh Cosh Asinh
    Acosh Atanh"""
SPOILT = (0, 3, 2, 4)


def spoilt_graph():
    """Each output is one number, which depends on the NaN."""
    g = Graph(23)
    values = g.weights(1, 8, 5, 6)
    values[SPOILT] = np.nan
    x = g.feed(values)
    layer = g.Conv(x, g.weights(8, 8, 1, 1))
    low, high = np.array(0.0), np.array(6.0)
    maps = [g.node(op, layer) for op in ELEMENTWISE.split()]
    maps += [g.Clip(layer, low, high), g.PRelu(layer, g.weights(8, 1, 1)), g.Max(low, layer)]
    maps += [g.node(op, x, axis=-2) for op in ("Softmax", "LogSoftmax", "Hardmax")]
    window = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
    maps += [g.node(op, g.Relu(x), **window) for op in ("MaxPool", "AveragePool", "LpPool")]
    maps += [g.CumSum(x, np.array(3)), g.Attention(g.input(1, 8, 5, 6), x, g.input(1, 8, 5, 6))]
    for y in maps:
        g.GatherND(y, [SPOILT])
    for op in ("ReduceMax", "ReduceMin", "ReduceLogSumExp"):
        g.node(op, x)
    for largest in (0, 1):
        g.Identity(g.TopK(g.Flatten(x), [1], largest=largest, outputs=2)[0])
    grid = g.feed(np.array([[[[0, np.nan]]]], np.float32))
    for mode, padding in [("nearest", "zeros"), ("linear", "border"), ("cubic", "reflection")]:
        g.GridSample(g.input(1, 1, 3, 3), grid, mode=mode, padding_mode=padding)
    g.RoiAlign(g.input(1, 1, 3, 3), g.feed(np.array([[0, 0, np.nan, 2]], np.float32)), [0])
    g.MaxPool(g.Slice(x, [3], [4], [1]), kernel_shape=[5, 6], outputs=2)
    return g


@pytest.mark.parametrize(
    "options",
    [["--target=host"], ["--target=aarch64-linux"], cuda_options("fp16", 75)],
    ids=["host", "arm", "cuda"],
)
def test_nan_is_never_hidden(graft_for, tmp_path, options):
    g = spoilt_graph()
    outputs = graft_for("emulation").run(g.save(tmp_path), g.feeds, *options)
    reals = {name: y.item() for name, y in outputs.items() if y.dtype.kind == "f"}
    sources = {node.output[0]: node.input[0] for node in g.proto.node}
    assert reals and not [sources[name] for name, y in reals.items() if not np.isnan(y)]
    # The indices point at it.
    assert {y.item() for y in outputs.values() if y.dtype.kind == "i"} == {106, 16}
