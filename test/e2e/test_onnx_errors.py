"""What the importer cannot take gets one message with the file and the cause."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_graphs import Graph, product


def test_every_unsupported_node_is_listed(refusal):
    g = Graph()
    x = g.input(2, 3)
    g.Multinomial(g.Relu(g.NonZero(x)))
    g.NonZero(x)
    g.Relu(x, domain="org.example")
    g.Pad(x, [0, 1, 0, 1], mode="mirror")
    message = refusal(g)
    assert "NonZero 'NonZero0', 'NonZero3': this op is not supported" in message
    assert "Multinomial 'Multinomial2'" in message
    assert "org.example.Relu 'Relu4'" in message
    assert "Pad 'Pad5': mode 'mirror' is not supported" in message
    assert "Relu1" not in message


KERNEL = np.ones((2, 2, 3, 3))
FORMS = {
    "max_skip_count is -1": lambda g, x: g.TfIdfVectorizer(
        g.feed(np.arange(4)),
        mode="TF",
        pool_int64s=[1, 2],
        ngram_counts=[0, 0],
        ngram_indexes=[0],
        min_gram_length=2,
        max_gram_length=2,
        max_skip_count=-1,
    ),
    "attribute 'slope' is not supported": lambda g, x: g.Relu(x, slope=0.1),
    "attribute 'axes' is not supported here, in opset 21": lambda g, x: g.ReduceSum(x, axes=[1]),
    "attribute 'axis' has the wrong type": lambda g, x: g.Softmax(x, axis=1.0),
    "attribute 'axis' is missing": lambda g, x: g.Concat(x, x),
    "input 1 ('x0') is not supported": lambda g, x: g.Relu(x, x),
    "input 1 is missing": lambda g, x: g.Add(x),
    "must be known when compiling": lambda g, x: g.Reshape(x, g.feed(np.array([32]))),
    "cannot reshape": lambda g, x: g.Reshape(x, [5, -1]),
    "has no axis 4": lambda g, x: g.Softmax(x, axis=4),
    "names an axis twice": lambda g, x: g.ReduceSum(x, [3, -1]),
    "index 4 is outside axis 2": lambda g, x: g.Gather(x, [4], axis=2),
    "limit": lambda g, x: g.Pad(x, [2**30] + [0] * 7, mode="reflect"),
    "attribute 'output_width' holds": lambda g, x: g.RoiAlign(
        x, [[0.0, 0, 1, 1]], [0], output_width=2**63 - 1
    ),
    "attribute 'pads' holds": lambda g, x: g.Conv(x, KERNEL, pads=[0, 0, 0, -(2**63)]),
    "a step is 0": lambda g, x: g.Slice(x, [0], [1], [0], [0]),
    "do not add up": lambda g, x: g.Split(x, [1, 1], axis=2, outputs=2),
    "kernel_shape contradicts": lambda g, x: g.Conv(x, KERNEL, kernel_shape=[2, 2]),
    "strides": lambda g, x: g.Conv(x, KERNEL, strides=[0, 1], auto_pad="SAME_UPPER"),
    "both auto_pad and pads": lambda g, x: g.Conv(x, KERNEL, pads=[1] * 4, auto_pad="VALID"),
    "one value for each of 2 channels": lambda g, x: g.Conv(x, KERNEL, [1.0]),
    "optional output of Relu": lambda g, x: g.Relu(x, outputs=2),
    "evaluation mode": lambda g, x: g.Dropout(x, 0.5, True),
    "element type STRING": lambda g, x: g.Cast(x, to=TensorProto.STRING),
    "is a sequence": lambda g, x: g.SplitToSequence(x),
    "nothing before defines it": lambda g, x: g.Add(x, "absent"),
}


@pytest.mark.parametrize("cause", FORMS)
def test_forms_that_are_not_handled(refusal, cause):
    g = Graph()
    FORMS[cause](g, g.input(1, 2, 4, 4))
    message = refusal(g)
    assert cause in message
    assert g.proto.node[0].name in message


@pytest.mark.parametrize("opset", [6, 30])
def test_unknown_opsets(refusal, opset):
    assert f"opset {opset} is not supported" in refusal(product(opset=opset))


def test_inputs_of_unsupported_types(refusal):
    g = product()
    g.proto.input.append(helper.make_tensor_value_info("text", TensorProto.STRING, [1]))
    assert "input 'text' is not a tensor of a supported element type" in refusal(g)


def test_symbolic_dimensions(refusal):
    assert "with --dim width=N" in refusal(product(["n", "width"]))
    assert "with --dim n=N" in refusal(product(["n", "n"]))
    assert "it has n, width" in refusal(product(["n", "width"]), "--dim", "height=3")
    assert "no symbolic dimensions" in refusal(product(), "--dim", "batch=2")
    assert "MatMul 'MatMul0'" in refusal(product(["n", "width"]), "--dim", "width=3")
    assert refusal(product(["steps", "Batch"])).endswith("with --dim steps=N\n")
    assert "with --dim '2*batch=N'" in refusal(product(["2*batch", 30]))


@pytest.mark.parametrize(
    ("declared", "dims", "shape"),
    [
        (["unk__7", 3], ["batch=4"], "[4,3]"),
        (["steps", "batch_size"], ["steps=5"], "[5,1]"),
        (["?", "?"], ["x0_1=6"], "[1,6]"),
        ([-1, "None"], ["batch=2", "x0_1=6"], "[2,6]"),
    ],
)
def test_the_batch_is_found_by_its_name_or_its_place(graft, declared, dims, shape, tmp_path):
    g = Graph()
    g.Relu(g.feed(g.weights(1, 1), declared))
    result = graft("opt", g.save(tmp_path), *(f"--dim={dim}" for dim in dims))
    assert f'{{name = "x0"}} : f32{shape}' in result.stdout
    assert ("is taken as 1" in result.stderr) == ("1" in shape)
