"""Imported ops against ONNX Runtime. Each test is one model with a case for each output."""

import itertools

import numpy as np
import pytest
from harness import run_onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import Graph, assert_same, export_checked

FIRST, LAST = -(2**63), 2**63 - 1


@pytest.fixture
def check(graft, tmp_path):
    """Exporting again comes first: it tells a fault of the importer from one of the kernels."""

    def compare(graph, expected=None):
        model = graph.save(tmp_path)
        expected = expected or run_onnxruntime(model, graph.feeds)
        again = export_checked(graft, model, tmp_path / "again.onnx")
        assert_same(run_onnxruntime(again, graph.feeds), expected)
        assert_same(graft.run(model, graph.feeds), expected)

    return compare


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


def test_views(check):
    g = Graph()
    x = g.input(2, 1, 4, 6)
    g.Reshape(x, [0, -1, 0])
    for axis in [0, -1, 4]:
        g.Flatten(x, axis=axis)
    g.Squeeze(x)
    g.Squeeze(x, [-3])
    g.Unsqueeze(x, [-1, 0])
    g.Transpose(x)
    g.Transpose(x, perm=[2, 0, 3, 1])
    g.Expand(x, [2, 1, 3, 1, 1])
    g.Tile(x, [2, 3, 1, 2])
    g.Concat(x, g.input(2, 1, 3, 6), x, axis=-2)
    g.Split(x, [1, 5], axis=3, outputs=2)
    g.Split(g.input(7), num_outputs=3, outputs=3)
    g.SequenceAt(g.SplitToSequence(x, 4, axis=-1), -1)
    g.SequenceAt(g.SplitToSequence(x, axis=2, keepdims=0), 1)
    g.Slice(x, [1], [LAST])
    g.Slice(x, [-1, 1], [FIRST, 100], [3, -2], [-2, 2])
    g.Slice(x, [100], [0], [2], [-1])
    g.Gather(x, -1, axis=2)
    g.Gather(x, [[0, 2, 4], [4, 4, -3]], axis=-1)
    g.SpaceToDepth(x, blocksize=2)
    for mode in ["DCR", "CRD"]:
        g.DepthToSpace(g.input(1, 8, 2, 3), blocksize=2, mode=mode)
    check(g)


def test_pads(check):
    g = Graph()
    x = g.input(2, 4, 5)
    for mode in ["constant", "edge", "reflect", "wrap"]:
        g.Pad(x, [0, 1, 3, 0, 2, 0], mode=mode)
    g.Pad(x, [2, -1, -1, 1], 1.5, [-1, 1])
    g.Pad(x, [1, 0], g.input(), [0])
    check(g)


def test_empty_tensors(check):
    g = Graph()
    x = g.input(2, 3)
    nothing = g.Slice(x, [2], [1], [1])
    g.Concat(nothing, x, axis=1)
    g.Reshape(nothing, [0, 5], allowzero=1)
    check(g)


def test_attributes_that_later_became_inputs(check):
    g = Graph(9)
    x = g.input(2, 1, 4, 6)
    g.Clip(x, min=-0.5)
    g.Slice(x, starts=[1, -4], ends=[3, 100], axes=[2, 3])
    g.Pad(x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=2.0)
    g.Split(x, split=[1, 3], axis=2, outputs=2)
    g.Split(x, axis=3, outputs=3)
    g.Squeeze(x, axes=[1])
    g.Unsqueeze(x, axes=[4])
    g.Dropout(x, ratio=0.3)
    check(g)


def test_shape_arithmetic(check):
    g = Graph()
    x = g.input(2, 6, 5)
    channels = g.Gather(g.Shape(x), g.Constant(value_int=1))
    half = g.Unsqueeze(g.Div(channels, 2), [0])
    g.Reshape(x, g.Concat(g.Shape(x, end=1), half, g.Constant(value_ints=[-1]), axis=0))
    g.Reshape(x, g.ReduceProd(g.Shape(x)))
    g.Gather(x, g.Range(g.Sub(channels, 1), 0, -2), axis=1)
    g.Add(x, g.Range(0.0, 0.5, 0.1))
    g.Mul(x, g.Cast(g.Size(x), to=TensorProto.FLOAT))
    seven = numpy_helper.from_array(np.array([7], np.float32))
    g.Add(x, g.ConstantOfShape(g.Shape(x, start=-2), value=seven))
    g.Add(x, g.Constant(value_floats=[1.0, 2.0, 3.0, 4.0, 5.0]))
    check(g)


def test_weights_listed_as_numbers(check):
    g = Graph()
    for dtype in ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]:
        values = np.array([-100, 0, 3]).astype(dtype)
        listed = helper.make_tensor("", helper.np_dtype_to_tensor_dtype(values.dtype), [3], values)
        g.Concat(g.feed(values[:1]), g.Constant(value=listed), axis=0)
    check(g)


def test_group_normalization_scales_whole_groups_before_opset_21(check):
    g = Graph(18)
    x = g.input(1, 4, 3)
    y = g.GroupNormalization(x, [2.0, 3.0], [0.0, 1.0], num_groups=2, epsilon=0.0)
    groups = g.feeds[x].reshape(2, 6)
    standard = (groups - groups.mean(1, keepdims=True)) / groups.std(1, keepdims=True)
    check(g, {y: (standard * [[2], [3]] + [[0], [1]]).astype(np.float32).reshape(1, 4, 3)})


def test_external_weights_that_are_also_listed_as_inputs(graft, tmp_path):
    g = Graph()
    g.Add(g.MatMul(g.input(2, 3), g.weights(3, 4)), g.weights(4))
    expected = run_onnxruntime(g.save(tmp_path), g.feeds)
    g.proto.input.append(helper.make_tensor_value_info("w1", TensorProto.FLOAT, [4]))
    model = g.save(tmp_path, save_as_external_data=True, location="data", size_threshold=0)
    assert_same(graft.run(model, g.feeds), expected)


def test_symbolic_dimensions(graft, tmp_path):
    g = Graph()
    x = g.feed(g.weights(3, 4, 5), declared=["n", "width", None])
    g.Reshape(g.Relu(x), g.Concat([-1], g.Shape(x, end=1), axis=0))
    model = g.save(tmp_path)
    dims = ["--dim", "width=4", "--dim", "x0_2=5"]
    assert_same(graft.run(model, g.feeds, *dims, "--dim", "n=3"), run_onnxruntime(model, g.feeds))

    unset = graft("opt", model, *dims)
    assert "f32[1,4,5]" in unset.stdout
    assert "'n' is taken as 1" in unset.stderr
