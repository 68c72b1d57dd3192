"""Imported ops that index by data, against ONNX Runtime, NumPy and PyTorch's rules."""

import itertools
import re

import numpy as np
import pytest
from harness import run_onnxruntime
from onnx import TensorProto
from onnx_graphs import Graph, assert_same


def integers(low, high, *shape, dtype=np.int64):
    return np.random.default_rng(len(shape)).integers(low, high, shape).astype(dtype)


def test_gathers(check):
    g = Graph()
    x = g.input(5, 12, 18)
    for axis, shape in [(0, ()), (1, (2, 3)), (-1, (7,))]:
        g.Gather(x, g.feed(integers(-5, 5, *shape)), axis=axis)
    shuffle, doubled = np.arange(12).reshape(3, 4).T.ravel(), np.arange(24) // 2
    for indices in [shuffle, shuffle[::-1], doubled, np.arange(24) % 12, integers(-12, 12, 4, 9)]:
        g.Gather(x, indices, axis=1)
    g.GatherElements(x, g.feed(integers(-12, 12, 4, 20, 17, dtype=np.int32)), axis=1)
    g.GatherND(x, g.feed(integers(-5, 5, 3, 4, 2)))
    g.GatherND(x, g.feed(integers(-12, 12, 5, 6, 1)), batch_dims=1)
    g.ReverseSequence(x, g.feed(integers(1, 13, 5)), batch_axis=0, time_axis=1)
    check(g)


def test_scatters_with_repeated_indices(check):
    g = Graph()
    x = g.input(4, 6, 18)
    elements, updates = g.feed(integers(-6, 6, 3, 9, 17)), g.input(3, 9, 17)
    tuples, rows = g.feed(integers(-4, 4, 30, 2)), g.input(30, 18)
    for reduction in ["none", "add", "mul", "max", "min"]:
        g.ScatterElements(x, elements, updates, axis=1, reduction=reduction)
        g.ScatterND(x, tuples, rows, reduction=reduction)
    g.ScatterND(x, g.feed(integers(0, 1, 0, 2)), g.input(0, 18))
    check(g)


@pytest.mark.parametrize(
    ("shape", "axis", "k", "largest", "dtype"),
    [
        ((2, 1000), 1, 5, 1, np.float32),
        ((1, 24_001), 1, 300, 1, np.float32),
        ((701, 3), 0, 20, 0, np.int32),
        ((2, 1100), -1, 1100, 0, np.float32),
    ],
)
def test_top_k_is_a_stable_sort(graft, tmp_path, shape, axis, k, largest, dtype):
    x = integers(-shape[axis] // 4, shape[axis] // 4, *shape, dtype=dtype)
    g = Graph()
    values, indices = g.TopK(g.feed(x), [k], axis=axis, largest=largest, outputs=2)
    order = np.argsort(-x if largest else x, axis, kind="stable").take(range(k), axis)
    expected = {values: np.take_along_axis(x, order, axis), indices: order}
    assert_same(graft.run(g.save(tmp_path), g.feeds), expected)


def test_top_k_reaches_the_lowest_values(check):
    g = Graph()
    g.TopK(g.feed(np.where(np.arange(99) == 98, 1, -np.inf).astype(np.float32)), [4], outputs=2)
    g.TopK(g.feed(np.full(99, 2**31 - 1, np.int32)), [4], largest=0, outputs=2)
    check(g)


def test_rules_of_old_opsets(check):
    g = Graph(9)
    x = g.input(1, 2, 4, 6)
    g.TopK(x, k=2, axis=2, outputs=2)
    g.Scatter(x, g.feed(integers(0, 6, 1, 2, 4, 1)), g.input(1, 2, 4, 1), axis=3)
    check(g)
    g = Graph(10)
    box = g.feed(np.array([[0.5, 1, 4, 1.2]], np.float32))
    g.RoiAlign(g.input(1, 2, 4, 6), box, [0], sampling_ratio=1)
    check(g)


def test_empty_and_single_elements(check):
    g = Graph()
    x, none = g.input(3, 1), g.input(0, 4)
    g.Gather(x, g.feed(integers(0, 1, 0)))
    g.Gather(np.ones(1), g.feed(integers(-1, 1, 5)))
    g.Gather(none, g.feed(integers(0, 4, 2)), axis=1)
    g.TopK(x, [1], outputs=2)
    g.TopK(x, [0], axis=0, outputs=2)
    g.CumSum(x, np.array(1), exclusive=1)
    g.CumSum(none, np.array(0))
    g.ScatterElements(x, g.feed(integers(-1, 1, 3, 1)), g.input(3, 1), axis=1, reduction="add")
    check(g)


def test_running_sums(check):
    g = Graph()
    long = g.input(2, 5000)
    g.CumSum(long, np.array(1))
    g.CumSum(long, np.array(-1), exclusive=1, reverse=1)
    g.CumSum(g.feed(integers(-(2**40), 2**40, 33, 5)), np.array(0), exclusive=1)
    check(g)


def arena_and_weights(graft, model):
    plan = graft("opt", model, "--emit", "plan").stdout
    return *map(int, re.findall(r"(\d+) bytes of arena, (\d+) of weights", plan)[0]), plan


def test_memory_is_in_proportion(graft, tmp_path):
    g = Graph()
    x = g.input(1, 24_000)
    g.TopK(x, [300], outputs=2)
    g.CumSum(x, np.array(1))
    arena, weights, _ = arena_and_weights(graft, g.save(tmp_path))
    assert arena + weights < 4 * g.feeds[x].nbytes


def test_embedding_copies_rows_of_its_one_table(graft, tmp_path):
    g = Graph()
    table = g.weights(1000, 64)
    for _ in range(2):
        g.Relu(g.Gather(table, g.feed(integers(0, 1000, 2, 16))))
    _, weights, plan = arena_and_weights(graft, g.save(tmp_path))
    assert weights == table.nbytes
    assert len(re.findall(r"i2 x\d of \d+ lanes\n.*, i2; %\d+<1000", plan)) == 2


def test_position_bias_is_looked_up_when_compiling(graft, tmp_path):
    g = Graph()
    g.Add(g.input(49, 49, 3), g.Gather(g.weights(169, 3), integers(0, 169, 49, 49)))
    assert "gather" not in graft("opt", g.save(tmp_path), "--pass", "all").stdout.split("entry")[1]


def test_grid_sample(check):
    g = Graph(22)
    x, grid = g.input(2, 3, 5, 7), g.feed(1.5 * g.weights(2, 4, 5, 2))
    paddings = ["zeros", "border", "reflection"]
    for padding, mode, align in itertools.product(paddings, ["nearest", "linear", "cubic"], [0, 1]):
        g.GridSample(x, grid, mode=mode, padding_mode=padding, align_corners=align)
    g.GridSample(g.input(1, 2, 1, 4, 5), g.input(1, 2, 3, 2, 3), padding_mode="reflection")
    check(g)


def test_roi_align(check):
    g = Graph()
    boxes = np.array(
        [[0, 0, 19, 15], [3.3, 2.1, 9.9, 3], [-3, 10, 8, 19], [4, 4, 4, 4]], np.float32
    )
    operands = g.input(2, 5, 8, 10), g.feed(boxes), g.feed(np.array([1, 0, 1, 0]))
    sizes = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
    for mode, ratio, shift in [("avg", 0, ""), ("avg", 2, "output_"), ("max", 0, "output_")]:
        shifted = {"coordinate_transformation_mode": f"{shift}half_pixel"}
        g.RoiAlign(*operands, mode=mode, sampling_ratio=ratio, **sizes, **shifted)
    check(g)


def test_max_pool_indices(check):
    g = Graph()
    x = g.feed(integers(0, 5, 2, 3, 7, 6, dtype=np.float32))
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 0]}
    g.MaxPool(x, dilations=[1, 2], ceil_mode=1, storage_order=1, outputs=2, **window)
    g.MaxUnpool(*g.MaxPool(x, outputs=2, **window), **window)
    halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
    g.MaxUnpool(*g.MaxPool(x, outputs=2, **halving), [2, 3, 7, 6], **halving)
    check(g)


def test_determinants(check):
    g = Graph()
    matrices = g.weights(3, 5, 5)
    matrices[1, 0, 0] = matrices[2, :, 1] = 0
    g.Det(g.feed(matrices))
    check(g)


@pytest.mark.parametrize("index", [5, -6, 2**32 + 1])
def test_index_out_of_range_is_refused(graft, refusal, tmp_path, index):
    g = Graph()
    g.Gather(g.weights(5, 3), g.feed(np.array([0, index])))
    model = g.save(tmp_path)
    np.save(tmp_path / "x.npy", g.feeds["x0"])
    given = ["--input", tmp_path / "x.npy"]
    assert "out of range" in graft.refusal("run", model, *given, "-o", tmp_path / "out")
    assert f"'Gather0': index {index} is out of range" in graft.refusal("verify", model, *given)

    g = Graph()
    g.Gather(g.input(5, 3), [0, index])
    assert f"index {index} is outside" in refusal(g)


def test_commands_draw_indices_that_fit(graft, tmp_path):
    g = Graph()
    g.Gather(g.weights(2, 8), g.Cast(g.feed(integers(0, 2, 1, 9)), to=TensorProto.INT32))
    g.NegativeLogLikelihoodLoss(g.input(9, 3), g.feed(integers(0, 3, 9)), ignore_index=1)
    model = g.save(tmp_path)
    graft("verify", model)
    graft("bench", model, "--seconds=0.01")
    assert_same(graft.run(model, g.feeds), run_onnxruntime(model, g.feeds))
