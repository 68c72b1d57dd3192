"""Imported quantised ops, which must give ONNX Runtime's integers exactly."""

import numpy as np
from harness import run_onnxruntime
from onnx_graphs import Graph, assert_same


def levels(g, dtype, *shape):
    limits = np.iinfo(dtype)
    return (
        (g.weights(*shape) * 50 + (limits.max + limits.min) / 2)
        .clip(limits.min, limits.max)
        .astype(dtype)
    )


def test_halves_saturation_axes_and_blocks(check):
    g = Graph()
    halves = g.feed(np.arange(-300, 300, dtype=np.float32).reshape(2, 3, 100) * 0.15)
    g.QuantizeLinear(halves, 0.3, np.uint8(127))
    g.QuantizeLinear(halves, [0.1, 0.3, 7.0], np.array([-3, 0, 5], np.int8))
    g.DequantizeLinear(
        g.feed(levels(g, np.int8, 2, 7)), g.weights(2, 3), levels(g, np.int8, 2, 3), block_size=3
    )
    g.DequantizeLinear(g.feed(np.array([-70000, 9], np.int32)), 0.5)
    g.DynamicQuantizeLinear(g.input(4, 9), outputs=3)
    check(g)


def test_products(graft, tmp_path):
    g = Graph(13)
    x, w = g.feed(levels(g, np.uint8, 1, 4, 6, 5)), levels(g, np.uint8, 6, 2, 3, 3)
    a, b = g.feed(levels(g, np.uint8, 2, 3, 40)), levels(g, np.uint8, 40, 5)
    zero, window = np.uint8(121), {"group": 2, "pads": [1, 0, 1, 2], "strides": [2, 1]}
    scales, bias = np.linspace(0.01, 0.02, 6), np.arange(6, dtype=np.int32) * 900
    g.ConvInteger(x, w, zero, zero, **window)
    g.QLinearConv(x, 0.03, zero, w, scales, np.full(6, zero), 0.2, zero, bias, **window)
    g.MatMulInteger(a, b, zero, levels(g, np.uint8, 5))
    g.QLinearMatMul(a, 0.03, zero, b, scales[:5], levels(g, np.uint8, 5), 0.9, zero)
    model = g.save(tmp_path)
    assert_same(graft.run(model, g.feeds), run_onnxruntime(model, g.feeds))
