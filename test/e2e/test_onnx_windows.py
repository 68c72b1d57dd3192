"""Imported convolutions and pools, with a case for each output of a model."""

import numpy as np
import pytest
from onnx_graphs import Graph


def test_convolutions(check):
    g = Graph()
    x = g.input(2, 4, 7, 8)
    g.Conv(x, g.weights(6, 2, 3, 2), g.weights(6), group=2, pads=[0, 1, 2, 0], dilations=[2, 1])
    for mode in ["SAME_UPPER", "SAME_LOWER", "VALID"]:
        g.Conv(x, g.weights(3, 4, 2, 3), auto_pad=mode, strides=[1, 2])
    g.Conv(g.input(1, 2, 9), g.weights(3, 2, 3), strides=[2])
    g.Conv(g.input(1, 2, 3, 4, 5), g.weights(3, 2, 2, 2, 2), g.weights(3))
    check(g)


def test_transposed_convolutions(check):
    g = Graph()
    x, w = g.input(2, 4, 3, 4), g.weights(4, 3, 3, 3)
    g.ConvTranspose(x, w, g.weights(6), group=2, dilations=[2, 1], pads=[1, 0, 0, 2])
    g.ConvTranspose(x, w, strides=[2, 3], pads=[1, 1, 1, 1], output_padding=[1, 2])
    g.ConvTranspose(x, w, g.weights(3), strides=[3, 2], output_shape=[10, 8])
    for mode in ["SAME_UPPER", "SAME_LOWER"]:
        g.ConvTranspose(x, w, strides=[2, 2], auto_pad=mode)
    check(g)


def test_pools(check):
    g = Graph(22)
    x = g.input(1, 2, 7, 8)
    windows = [
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 0, 0, 1]},
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
        # Rounding up would add a row that starts in the padding.
        {"kernel_shape": [2, 2], "strides": [2, 3], "pads": [1, 0, 1, 0], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
        {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_LOWER"},
        {"kernel_shape": [2, 2], "dilations": [2, 3], "pads": [1, 1, 1, 1]},
    ]
    for window in windows:
        g.MaxPool(x, **window)
        g.AveragePool(x, **window)
        g.AveragePool(x, count_include_pad=1, **window)
    g.MaxPool(g.feed((g.weights(1, 2, 7, 8) * 30).astype(np.int8)), **windows[0])
    check(g)


@pytest.mark.parametrize("opset", [10, 19])
def test_pools_in_one_and_three_dimensions(check, opset):
    g = Graph(opset)
    line, volume = g.input(2, 3, 10), g.input(1, 2, 4, 5, 6)
    uneven = {"kernel_shape": [2, 3, 2], "strides": [1, 2, 3], "pads": [1, 0, 1, 0, 2, 0]}
    g.MaxPool(line, kernel_shape=[3], strides=[4], auto_pad="VALID")
    g.MaxPool(volume, ceil_mode=1, **uneven)
    g.AveragePool(line, kernel_shape=[4], strides=[3], auto_pad="SAME_LOWER", count_include_pad=1)
    g.AveragePool(volume, ceil_mode=1, **uneven)
    g.LpPool(volume, p=3, **uneven)
    g.GlobalLpPool(line)
    check(g)


def test_transposed_convolutions_with_everything_at_once(check):
    g = Graph(9)
    window = {
        "strides": [3, 2],
        "dilations": [2, 3],
        "pads": [2, 0, 1, 3],
        "output_padding": [2, 1],
    }
    g.ConvTranspose(g.input(1, 4, 3, 4), g.weights(4, 3, 2, 3), g.weights(6), group=2, **window)
    g.ConvTranspose(g.input(1, 3, 5), g.weights(3, 1, 4), group=3, strides=[2], pads=[1, 1])
    g.ConvTranspose(g.input(1, 2, 2, 3, 2), g.weights(2, 3, 2, 1, 2), strides=[2, 2, 1])
    check(g)


def test_col2im(check):
    g = Graph()
    g.Col2Im(g.input(2, 12, 9), [6, 5], [2, 3], strides=[2, 1], dilations=[2, 1], pads=[1, 0, 0, 0])
    check(g)
