"""Exporters' spellings that fusion and layout must see through, against ONNX Runtime."""

import json
import re

import numpy as np
import pytest
from harness import run_onnxruntime
from onnx_graphs import Graph, assert_same


@pytest.fixture
def kernels(graft, tmp_path):
    """Checks a graph's values, and gives its kernels."""

    def check(graph):
        file, library = graph.save(tmp_path), tmp_path / "library"
        graft("compile", file, "-o", library)
        assert_same(graft.run(library, graph.feeds), run_onnxruntime(file, graph.feeds))
        return json.loads((library / "model.json").read_text())["entries"][0]["kernels"]

    return check


def mobile_network(channels_last):
    """tf2onnx keeps tensors channels last, and transposes round each convolution and pool."""
    graph = Graph(13)

    def planar(op, x, *operands, **attributes):
        if not channels_last:
            return graph.node(op, x, *operands, **attributes)
        y = graph.node(op, graph.Transpose(x, perm=[0, 3, 1, 2]), *operands, **attributes)
        return graph.Transpose(y, perm=[0, 2, 3, 1])

    def layer(x, shape, **attributes):
        y = planar("Conv", x, graph.weights(*shape) / np.sqrt(np.prod(shape[1:])), **attributes)
        scale, shift = graph.weights(2, shape[0], *(() if channels_last else (1, 1)))
        return graph.Add(graph.Mul(y, scale), shift)

    def relu6(x):
        return graph.Clip(x, 0.0, 6.0)

    def pooled(x, keepdims):
        return graph.ReduceMean(x, axes=[1, 2] if channels_last else [2, 3], keepdims=keepdims)

    x = graph.input(1, 32, 32, 3) if channels_last else graph.input(1, 3, 32, 32)
    x = relu6(layer(x, (16, 3, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER"))
    y = relu6(layer(x, (64, 16, 1, 1)))
    y = relu6(layer(y, (64, 1, 3, 3), group=64, pads=[1] * 4))
    gate = layer(graph.Relu(layer(pooled(y, 1), (16, 64, 1, 1))), (64, 16, 1, 1))
    x = graph.Add(x, layer(graph.Mul(y, graph.Sigmoid(gate)), (16, 64, 1, 1)))
    y = relu6(layer(x, (32, 16, 1, 1)))
    pads = [0, 0, 0, 0, 0, 1, 1, 0] if channels_last else [0, 0, 0, 0, 0, 0, 1, 1]
    y = relu6(layer(graph.Pad(y, pads), (32, 1, 3, 3), group=32, strides=[2, 2]))
    x = planar("MaxPool", layer(y, (32, 32, 1, 1)), kernel_shape=[2, 2], strides=[2, 2])
    graph.MatMul(pooled(x, 0), graph.weights(32, 10))
    return graph


def test_transposes_of_a_channels_last_export_vanish(kernels):
    def work(channels_last):
        found = kernels(mobile_network(channels_last))
        return [(kernel["summary"], kernel["fusions"]) for kernel in found]

    assert work(channels_last=True) == work(channels_last=False)


def attention(graph, mask, gain=1, safe=False):
    query, key, value = (graph.input(1, 2, 9, 8) for _ in range(3))
    scores = graph.MatMul(graph.Mul(query, float(gain)), graph.Transpose(key, perm=[0, 1, 3, 2]))
    weights = graph.Softmax(graph.Add(scores, mask), axis=-1)
    if safe:
        weights = graph.Where(graph.IsNaN(weights), 0.0, weights)
    graph.MatMul(weights, value)


@pytest.mark.parametrize("hidden", [-np.inf, np.finfo(np.float32).min, -1e4])
def test_masked_attention_with_large_logits(kernels, hidden):
    graph = Graph()
    causal = np.triu(np.full((9, 9), hidden, np.float32), 1)
    attention(graph, causal, gain=30)
    attention(graph, graph.feed(causal[::-1].copy()), gain=30)
    assert [kernel["fusions"] for kernel in kernels(graph)] == [["attention"]] * 2


def test_attention_that_zeroes_its_fully_masked_rows(kernels):
    """As PyTorch exports scaled_dot_product_attention."""
    graph = Graph()
    attention(graph, graph.feed(np.triu(np.full((9, 9), -np.inf, np.float32))), safe=True)
    assert [kernel["fusions"] for kernel in kernels(graph)] == [["attention"]]


@pytest.mark.parametrize("shown", range(8))
def test_a_second_user_of_any_tensor_in_a_block(kernels, shown):
    graph = Graph()
    x = graph.input(1, 8, 6, 6)
    wide = graph.Conv(x, graph.weights(32, 8, 1, 1))
    normed = graph.BatchNormalization(wide, *np.abs(graph.weights(4, 32)))
    active = graph.Relu(normed)
    filtered = graph.Conv(active, graph.weights(32, 1, 3, 3) / 9, group=32, pads=[1] * 4)
    means = graph.GlobalAveragePool(filtered)
    gate = graph.Sigmoid(graph.Conv(means, graph.weights(32, 32, 1, 1) / 32))
    gated = graph.Mul(filtered, gate)
    narrow = graph.Conv(gated, graph.weights(8, 32, 1, 1))
    graph.Add(narrow, x)
    graph.Identity([wide, normed, active, filtered, means, gate, gated, narrow][shown])
    kernels(graph)


def test_weights_scales_and_bounds_that_are_inputs(kernels):
    graph = Graph()
    wide = graph.Conv(graph.input(1, 8, 6, 6), graph.input(16, 8, 1, 1), graph.input(16))
    statistics = [graph.feed(array) for array in np.abs(graph.weights(4, 16))]
    bounds = [graph.feed(np.array(bound, np.float32)) for bound in (-0.5, 4)]
    active = graph.Clip(graph.BatchNormalization(wide, *statistics), *bounds)
    filtered = graph.Conv(active, graph.input(16, 1, 3, 3), group=16, pads=[1] * 4)
    graph.Mul(graph.Conv(filtered, graph.weights(8, 16, 1, 1)), graph.input(8, 1, 1))
    kernels(graph)


@pytest.mark.parametrize(
    ("small", "large", "convolutions"),
    [
        ({"size": (1, 1)}, {"pads": [1] * 4}, 1),
        ({"size": (1, 3), "pads": [0, 1, 0, 1]}, {"pads": [1] * 4}, 1),
        ({"size": (1, 1), "strides": [2, 2]}, {"pads": [1] * 4, "strides": [2, 2]}, 1),
        ({"size": (1, 1)}, {"pads": [2] * 4, "dilations": [2, 2]}, 1),
        ({"size": (2, 2), "pads": [0, 1, 1, 0]}, {"pads": [1] * 4}, 1),
        ({"size": (3, 3), "pads": [1] * 4}, {"pads": [2] * 4, "dilations": [2, 2]}, 2),
        ({"size": (1, 5), "pads": [0, 2, 0, 2]}, {"pads": [1] * 4}, 2),
    ],
)
@pytest.mark.parametrize("groups", [1, 2, 8])
def test_parallel_convolutions_merge_where_one_window_holds_the_other(
    kernels, small, large, convolutions, groups
):
    graph = Graph()
    x = graph.input(1, 8, 9, 9)

    def branch(size=(3, 3), **window):
        weights = graph.weights(8, 8 // groups, *size)
        return graph.Conv(x, weights, graph.weights(8), group=groups, **window)

    total = graph.Add(branch(**small), branch(**large))
    if "strides" not in large:
        graph.Add(graph.BatchNormalization(x, *np.abs(graph.weights(4, 8))), total)
    summaries = " ".join(kernel["summary"] for kernel in kernels(graph))
    assert len(re.findall("conv|depthwise|pointwise", summaries)) == convolutions


@pytest.mark.parametrize("groups", [1, 6, 24])
def test_group_norm_as_pytorch_writes_it_keeps_its_digits_far_from_zero(kernels, groups):
    graph = Graph()
    x = graph.Conv(graph.input(2, 8, 7, 9), graph.weights(24, 8, 1, 1), np.full(24, 50, np.float32))
    grouped = graph.Reshape(x, np.array([0, groups, -1]))
    normed = graph.InstanceNormalization(grouped, *graph.weights(2, groups))
    graph.Mul(graph.Reshape(normed, np.array([2, 24, 7, 9])), graph.weights(24, 1, 1))
    kernels(graph)
