"""Imported elementwise ops. Each test is one model with a case for each output."""

import numpy as np
from onnx import TensorProto
from onnx_graphs import Graph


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
