"""Builds small ONNX models, with many cases as the outputs of one."""

import functools

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    """`graph.Conv(x, weights, pads=[1, 1])` adds a node and gives its output's name. An operand is
    a name, `None` for one left out, or numbers for an initialiser."""

    def __init__(self, opset=21):
        self.opset = opset
        self.feeds = {}
        self.proto = helper.make_graph([], "test", [], [])
        self._random = np.random.default_rng(0)

    def weights(self, *shape):
        return self._random.standard_normal(shape).astype(np.float32)

    def input(self, *shape):
        return self.feed(self.weights(*shape))

    def feed(self, array, declared=None):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.proto.input.append(helper.make_tensor_value_info(name, dtype, declared or array.shape))
        return name

    def _operand(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        array = np.asarray(operand)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"w{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def node(self, op_type, *operands, outputs=1, **attributes):
        name = f"{op_type}{len(self.proto.node)}"
        results = [f"{name}_{index}" for index in range(outputs)]
        inputs = [self._operand(operand) for operand in operands]
        self.proto.node.append(helper.make_node(op_type, inputs, results, name, **attributes))
        return results[0] if outputs == 1 else results

    def __getattr__(self, op_type):
        return functools.partial(self.node, op_type)

    def model(self):
        """Its outputs are whatever no node uses."""
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(self.proto, opset_imports=opsets, ir_version=10)
        used = {name for node in self.proto.node for name in node.input}
        unused = [name for node in self.proto.node for name in node.output if name not in used]
        model.graph.output.extend(map(helper.make_empty_tensor_value_info, unused))
        return model

    def save(self, folder, **options):
        path = folder / "model.onnx"
        onnx.save(self.model(), path, **options)
        return path


def product(declared=None, opset=21):
    """x0 [2, 30] times w0."""
    g = Graph(opset)
    g.MatMul(g.feed(g.weights(2, 30), declared), g.weights(30, 4))
    return g


def run_reference(graph):
    """Arrays by output name, from ONNX's own evaluator."""
    from onnx.reference import ReferenceEvaluator  # It is slow to load.

    evaluator = ReferenceEvaluator(graph.model())
    return dict(zip(evaluator.output_names, evaluator.run(None, graph.feeds), strict=True))


def mixed_network():
    """From x0 [batch, 3, 4, 4], and x1 [40] for all samples, to [batch, 40]. Its attention has the
    batch behind the tokens and merged with the heads, as PyTorch's does."""
    g = Graph()

    def weights(*shape):
        return g.weights(*shape) / 6

    x = g.feed(g.weights(1, 3, 4, 4), ["batch", 3, 4, 4])
    maps = g.Relu(g.Conv(x, weights(32, 3, 3, 3), pads=[1] * 4))
    maps = g.Conv(maps, weights(32, 1, 3, 3), group=32, pads=[1] * 4, strides=[2, 2])
    tokens = g.Transpose(g.Reshape(maps, [0, 32, 4]), perm=[2, 0, 1])
    first = g.Expand(weights(1, 1, 32), g.Concat([1], g.Shape(x, end=1), [1], axis=0))
    tokens = g.MatMul(g.Concat(first, tokens, axis=0), weights(32, 32))
    heads = g.Transpose(g.Reshape(tokens, [5, -1, 16]), perm=[1, 0, 2])
    mixed = g.MatMul(g.Softmax(g.MatMul(heads, g.Transpose(heads, perm=[0, 2, 1]))), heads)
    hidden = g.Tanh(g.Gemm(g.Reshape(mixed, [-1, 160]), weights(24, 160), transB=1))
    g.Add(g.MatMul(hidden, weights(24, 40)), g.input(40))
    return g


def export_checked(graft, model, path, *options):
    """`graft export`, held to ONNX's strictest check."""
    graft("export", model, "-o", path, *options)
    onnx.checker.check_model(path, full_check=True)
    return path


def assert_same(actual, expected):
    """Arrays by name, of one shape and type. Integers are exact; reals may differ by rounding."""
    assert actual.keys() == expected.keys()
    for name, wanted in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (wanted.dtype, wanted.shape), name
        if wanted.dtype.kind == "f":
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            tolerance = max(2e-5, 2 * np.finfo(wanted.dtype).eps) * scale
            np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], wanted, err_msg=name)
