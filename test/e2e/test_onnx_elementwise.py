"""Imported elementwise ops. Each test is one model with a case for each output."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx_graphs import Graph, assert_same


def test_activations(check):
    g = Graph(24)
    x = g.feed(np.linspace(-6, 6, 25, dtype=np.float32).reshape(5, 5))
    for op in [
        "Relu",
        "Sigmoid",
        "Tanh",
        "Erf",
        "Exp",
        "HardSwish",
        "Softplus",
        "Softsign",
        "Mish",
    ]:
        g.node(op, x)
    for op in ["Abs", "Neg", "Floor", "Ceil", "Round", "Sign", "Identity", "Dropout", "Gelu"]:
        g.node(op, x)
    for op in ["LeakyRelu", "Elu", "Selu", "Celu", "HardSigmoid", "ThresholdedRelu", "Swish"]:
        g.node(op, x)
        g.node(op, x, alpha=0.7)
    for op in ["Sqrt", "Log", "Reciprocal"]:
        g.node(op, g.Add(x, 7.0))
    g.Gelu(x, approximate="tanh")
    g.Softplus(g.Mul(x, 100.0))
    g.PRelu(x, g.weights(5, 1))
    for low, high in [(-1.0, 2.0), (None, 2.0), (-1.0, None), (2.0, -1.0), (g.input(), None)]:
        g.Clip(x, low, high)
    check(g)


def test_arithmetic_and_logic(check):
    g = Graph()
    a, b = g.input(2, 3, 4), g.input(3, 1)
    for op in ["Add", "Sub", "Mul", "Div"]:
        g.node(op, a, b)
    for op in ["Max", "Min", "Sum", "Mean"]:
        g.node(op, a, b, g.weights(4))
    g.Pow(g.Abs(a), b)
    g.Pow(a, np.full((1, 1, 1, 1), 2.0))
    g.Pow(a, 5)
    g.Where(g.Less(a, b), a, -1.0)

    m = g.feed(np.array([[-7], [-6], [0], [3], [8]], np.int32))
    n = g.feed(np.array([-3, 3, 5], np.int32))
    for op in ["Div", "Mod", "Max", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]:
        g.node(op, m, n)
    g.Mod(m, n, fmod=1)
    g.Pow(m, np.int32(3))

    p, q = g.feed(np.array([[False], [True]])), g.feed(np.array([False, True]))
    for op in ["And", "Or", "Xor"]:
        g.node(op, p, q)
    g.Not(p)
    for source, to in [(a, "INT32"), (a, "FLOAT16"), (m, "BOOL"), (m, "UINT8"), (p, "DOUBLE")]:
        g.Cast(source, to=getattr(TensorProto, to))
    g.CastLike(m, a)
    check(g)


EDGES = [0, 1e-20, 1e-6, 0.3, 0.9999, 1, 1.0001, 7, 89, 1e10, 1e30, np.inf, np.nan]


def test_trigonometry_is_relatively_accurate_at_the_edges(graft, tmp_path):
    g = Graph()
    x = g.feed(np.array([EDGES, np.negative(EDGES)], np.float32))
    with np.errstate(all="ignore"):
        expected = {
            g.node(op, x): getattr(np, op.replace("A", "arc").lower())(g.feeds[x].astype(float))
            for op in ["Tan", "Asin", "Acos", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"]
        }
        expected = {name: wanted.astype(np.float32) for name, wanted in expected.items()}
    for name, actual in graft.run(g.save(tmp_path), g.feeds).items():
        np.testing.assert_allclose(actual, expected[name], rtol=3e-6, err_msg=name)


def test_integer_powers_are_exact(check):
    g = Graph()
    cases = [(3, 39), (-2, 63), (0, 0), (0, 64), (-1, 101), (-1, -3), (1, -2), (2, -1)]
    bases, exponents = np.array(cases).T.copy()
    y = g.Pow(g.feed(bases), g.feed(exponents))
    check(g, {y: np.array([int(base**exponent) for base, exponent in cases])})


def test_ops_that_choose_keep_a_nan(graft, tmp_path):
    g = Graph()
    x = g.feed(np.array([[np.nan, 2, -2]], np.float32))
    for op in ["ThresholdedRelu", "Shrink", "Hardmax", "Sign", "LpNormalization"]:
        g.node(op, x)
    for name, y in graft.run(g.save(tmp_path), g.feeds).items():
        assert np.isnan(y[0, 0]), name


@pytest.mark.parametrize("target", ["host", "aarch64-linux"])
def test_infinities_and_nans_are_found_after_any_op(graft, tmp_path, target):
    g = Graph()
    values = np.array([[np.inf], [-np.inf], [np.nan], [1]] * 8, np.float32)
    x, half, ones = g.feed(values), g.feed(values.astype(np.float16)), g.feed(np.ones((1, 1), "f4"))
    sources = [
        (half, np.float16),
        (g.Cast(x, to=TensorProto.DOUBLE), np.float64),
        (g.Add(g.Mul(x, ones), ones), np.float32),
        (g.MatMul(x, ones), np.float32),
    ]
    expected = {}
    for y, dtype in sources:
        infinity = g.Constant(value=numpy_helper.from_array(np.array(np.inf, dtype)))
        cases = [
            (g.IsInf(y), np.isinf(values)),
            (g.IsNaN(y), np.isnan(values)),
            (g.Less(y, infinity), values < np.inf),
            (g.Greater(y, g.Neg(infinity)), values > -np.inf),
            (g.LessOrEqual(infinity, y), values >= np.inf),
            (g.Not(g.Less(y, g.CastLike(5.0, y))), ~(values < 5)),
            (g.IsNaN(g.Relu(y)), np.isnan(values)),
        ]
        found, wanted = zip(*cases, strict=True)
        expected[g.Concat(*found, axis=1)] = np.concatenate(wanted, 1)
    assert_same(graft.run(g.save(tmp_path), g.feeds, "--target", target), expected)
