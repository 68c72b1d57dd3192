"""Imported reductions, products and norms, with a case for each output of a model."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto
from onnx_graphs import Graph, run_reference


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_reductions(check, opset):
    g = Graph(opset)
    x = g.feed(np.abs(g.weights(2, 3, 5, 4)))

    def reduce(op, axes, **attributes):
        if opset >= (13 if op == "Sum" else 18):
            return g.node(f"Reduce{op}", x, np.array(axes, np.int64), **attributes)
        return g.node(f"Reduce{op}", x, axes=axes or None, **attributes)

    for op in ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]:
        reduce(op, [-2, 0], keepdims=0)
    reduce("Sum", [1])
    reduce("Mean", [])
    g.ReduceMax(x, keepdims=0)
    if opset >= 13:
        reduce("Sum", [], noop_with_empty_axes=1)
    g.GlobalAveragePool(x)
    g.GlobalMaxPool(x)
    for op, axis in itertools.product(["Softmax", "LogSoftmax"], [None, 2]):
        g.node(op, x, axis=axis)
    check(g)


def test_matrix_products(check):
    g = Graph()
    a, transposed = g.input(3, 4), g.input(4, 3)
    for bias in [(), (1,), (5,), (3, 1), (3, 5)]:
        g.Gemm(a, g.weights(4, 5), g.weights(*bias))
    g.Gemm(a, g.weights(5, 4), transB=1)
    g.Gemm(transposed, g.weights(5, 4), g.weights(5), transA=1, transB=1, alpha=0.5, beta=-2.0)
    g.Gemm(a, transposed, g.weights(3), beta=0.0)
    for left, right in [
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 3, 4), (4,)),
        ((2, 1, 3, 4), (5, 4, 2)),
    ]:
        g.MatMul(g.input(*left), g.input(*right))
    check(g)


def test_norms(check):
    g = Graph()
    x = g.input(2, 6, 3, 5)
    scale, bias = g.weights(6), g.weights(6)
    g.BatchNormalization(x, scale, bias, g.weights(6), np.abs(g.weights(6)), epsilon=0.1)
    g.InstanceNormalization(x, scale, bias)
    g.GroupNormalization(x, scale, bias, num_groups=2)
    g.LayerNormalization(x, g.weights(5))
    g.LayerNormalization(x, g.weights(3, 5), g.weights(3, 5), axis=2, epsilon=0.1)
    check(g)


def test_group_normalization_scales_whole_groups_before_opset_21(check):
    g = Graph(18)
    x = g.input(1, 4, 3)
    y = g.GroupNormalization(x, [2.0, 3.0], [0.0, 1.0], num_groups=2, epsilon=0.0)
    groups = g.feeds[x].reshape(2, 6)
    standard = (groups - groups.mean(1, keepdims=True)) / groups.std(1, keepdims=True)
    check(g, {y: (standard * [[2], [3]] + [[0], [1]]).astype(np.float32).reshape(1, 4, 3)})


def test_group_normalization_of_an_empty_batch(check):
    g = Graph()
    y = g.GroupNormalization(
        g.input(0, 4, 3), g.weights(4), g.weights(4), num_groups=2, epsilon=0.1
    )
    check(g, {y: np.zeros((0, 4, 3), np.float32)})


def test_reductions_of_scalars_of_nothing_and_over_no_axes(check):
    g = Graph()
    x, none = g.input(2, 3), np.array([], np.int64)
    for op in ["ReduceL1", "ReduceSumSquare", "ReduceMax"]:
        g.node(op, x, none, noop_with_empty_axes=1)
        g.node(op, g.input(2, 0, 3), [1], keepdims=0)
    g.ReduceMean(x, None, keepdims=0)
    g.ReduceSum(g.input())
    g.ReduceL2(g.feed(np.array([[3, 4], [5, 12]], np.int32)), [-1])
    check(g, {name: np.asarray(y) for name, y in run_reference(g).items()})


def test_positions_before_opset_13(check):
    g = Graph(12)
    ties = g.feed(np.array([[[1, 3, 3], [3, 0, 0]]], np.float32))
    g.Hardmax(ties)
    g.ArgMax(ties, axis=-1, select_last_index=1)
    g.ArgMin(g.Cast(ties, to=TensorProto.INT32), axis=2, keepdims=0)
    g.OneHot(g.feed(np.array([[-4, -1], [2, 3]])), 3, [2.0, 5.0], axis=1)
    check(g)


EINSUMS = {
    "bhid,bhjd->bhij": [(2, 3, 4, 5), (2, 3, 6, 5)],
    "bchw,kc->bkhw": [(2, 3, 4, 5), (6, 3)],
    "ij,jk,kl->li": [(2, 3), (3, 4), (4, 5)],
    "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "i, j -> ji": [(3,), (4,)],
    "bA,ca": [(2, 3), (4, 1)],
    "iji,k->j": [(3, 2, 3), (4,)],
    "ii": [(4, 4)],
    "ij,ij->i": [(3, 1), (3, 4)],
}


def test_einsum(check):
    g = Graph()
    expected = {}
    for equation, shapes in EINSUMS.items():
        operands = [g.input(*shape) for shape in shapes]
        wanted = np.einsum(equation, *map(g.feeds.get, operands))
        expected[g.Einsum(*operands, equation=equation)] = np.asarray(wanted)
    check(g, expected)


@pytest.mark.parametrize("equation", ["ij,jk", "i->i", "ij->k", "ij->ii", "i.j", "ii"])
def test_equations_that_do_not_fit(refusal, equation):
    g = Graph()
    g.Einsum(g.input(2, 3), equation=equation)
    assert "Einsum 'Einsum0'" in refusal(g)


def test_other_norms(check):
    g = Graph(23)
    x = g.input(2, 6, 3, 5)
    g.RMSNormalization(x, g.weights(5), axis=2)
    g.LayerNormalization(x, g.weights(5), outputs=3)
    g.LRN(x, size=5, alpha=0.5)
    g.LRN(x, size=3, alpha=0.5, beta=0.4, bias=2.0)
    g.LpNormalization(x, p=1, axis=1)
    g.MeanVarianceNormalization(x, axes=[1, 3])
    check(g)


def test_batch_norm_of_each_position_in_opset_8(check):
    g = Graph(8)
    g.BatchNormalization(g.input(2, 3, 4), *np.abs(g.weights(4, 3, 4)), spatial=0)
    check(g)
