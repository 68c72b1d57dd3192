"""Imported views, constants and shapes, with a case for each output of a model."""

import numpy as np
from harness import run_onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import Graph, assert_same

FIRST, LAST = -(2**63), 2**63 - 1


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


def test_scalars_and_empty_inputs(check):
    g = Graph()
    scalar, nothing = g.input(), g.input(0, 3, 4)
    g.Reshape(scalar, [1, -1])
    g.Reshape(g.input(1, 1), np.array([], np.int64))
    g.Expand(scalar, [2, 0])
    g.Transpose(scalar)
    g.Flatten(scalar, axis=0)
    g.Softmax(g.Add(nothing, scalar))
    g.MatMul(g.input(2, 0), g.input(0, 3))
    g.Pad(nothing, [1, 0, 0, 0, 0, 0], scalar)
    check(g)


def test_an_open_size_beside_an_empty_axis(check):
    g = Graph()
    check(g, {g.Reshape(g.input(0, 3, 4), [0, -1]): np.zeros((0, 12), np.float32)})


def test_empty_names_for_optional_inputs(check):
    g = Graph()
    x = g.input(1, 2, 4, 4)
    g.Slice(x, [0, 1], [1, 2], None, [1, 1])
    g.Pad(x, [1, 2], None, [2])
    g.Conv(x, g.weights(3, 2, 1, 1), None)
    g.Gemm(g.input(2, 3), g.weights(3, 2), None)
    g.Dropout(x, None, False)
    g.Trilu(x, None)
    check(g)
