"""`graft export`: ONNX's checker accepts the file, and ONNX Runtime computes what Graft does."""

import numpy as np
import onnx
import pytest
from harness import random_array, relative_error, run_onnxruntime
from onnx_graphs import assert_same, export_checked


def write_module(folder, body, states=""):
    path = folder / "model.graft"
    path.write_text(f'graft 1\n{states}\nentry "run" {{\n{body}\n}}\n')
    return path


def with_outputs(setup, cases):
    """Each case is an expression that becomes an output."""
    lines = (f'%y{i} = {case}\noutput(%y{i}) {{name = "y{i}"}}' for i, case in enumerate(cases))
    return "\n".join([setup, *lines])


@pytest.fixture
def check(graft, tmp_path):
    def compare(setup, cases, feeds):
        model = write_module(tmp_path, with_outputs(setup, cases))
        exported = export_checked(graft, model, tmp_path / "model.onnx")
        expected = graft.run(model, feeds)
        assert_same(run_onnxruntime(exported, feeds), expected)
        assert_same(graft.run(exported, feeds), expected)

    return compare


def test_primitives_that_onnx_lacks(check):
    setup = """
      %x = input {name = "x"} : f32[2,4,7,8]
      %g = input {name = "g"} : f32[2,6,3,3]
      %w = constant random(1, -1, 1) : f32[6,2,3,2]
    """
    conv = "strides = [2,3], dilations = [1,2], pads = [1,0,0,2], groups = 2"
    cases = [
        f"conv_input_gradient(%g, %w) {{{conv}, shape = [2,4,7,8]}}",
        f"conv_weight_gradient(%x, %g) {{{conv}, shape = [6,2,3,2]}}",
        "window_reduce(%x) {combiner = min, kernel = [2,3], pads = [1,0,0,1]}",
        "window_reduce(%x) {combiner = sum, kernel = [2,2], dilations = [2,1], pads = [0,3,1,0]}",
        "window_reduce(%x) {combiner = max, kernel = [2,2], dilations = [3,3], pads = [2,0,0,2]}",
        "slice(%x) {axis = 3, start = 6, count = 4, step = -2}",
        "reduce(%x) {combiner = sum, axes = []}",
        "dropout(%x) {rate = 1}",
        "copy(%x)",
    ]
    check(setup, cases, {"x": random_array(2, 4, 7, 8), "g": random_array(2, 6, 3, 3)})


def test_element_types_that_onnx_ops_do_not_take(check):
    setup = """
      %b = input {name = "b"} : u8[2,2]
      %p = input {name = "p"} : bool[2,2]
      %q = transpose(%p) {order = [1,0]}
    """
    cases = [
        "neg(%b)",
        "matmul(%b, %b)",
        "reduce(%b) {combiner = sum, axes = [1]}",
        "less(%p, %q)",
        "select(%p, %q, %p)",
        "reduce(%p) {combiner = min, axes = [0]}",
    ]
    feeds = {"b": np.array([[200, 100], [0, 7]], np.uint8), "p": np.array([[1, 0], [1, 1]], bool)}
    check(setup, cases, feeds)


def test_scalar_ops_and_clamped_positions(check):
    setup = """
      %x = input {name = "x"} : f32[2,3]
      %n = input {name = "n"} : i32[2,3]
      %bytes = cast(%n) {to = i8}
      %counts = constant [0, 3, 9] : i8[3]
      %table = slice(%x) {axis = 0, start = 0, count = 1}
      %step = constant 3e-6 : f32[]
    """
    cases = [
        *(f"{op}(%x)" for op in ("expm1", "log1p", "sin", "atan")),
        *(f"{op}(%bytes, %counts)" for op in ("xor", "shift_left", "shift_right")),
        "fmod(%x, %step)",
        "reduce(%n) {combiner = product, axes = [1]}",
        "gather(%table, %n) {axis = 1}",
        "scatter(%bytes, %n, %bytes) {axis = 0, combiner = sum}",
    ]
    indices = np.array([[-70, 1, 2], [100, 0, -1]], np.int32)
    check(setup, cases, {"x": random_array(2, 3) * np.float32(1e-5), "n": indices})


def test_fused_regions_are_inlined(graft, tmp_path):
    body = """
      %x = input {name = "x"} : f32[3]
      %a, %b = fused(%x) region {
        %i = input {name = "x"} : f32[3]
        %n = neg(%i)
        %m = mul(%n, %i)
        output(%n) {name = "n"}
        output(%m) {name = "m"}
      }
      output(%b) {name = "product"}
      output(%a) {name = "negated"}
      output(%a) {name = "again"}
      output(%x) {name = "same"}
    """
    exported = export_checked(graft, write_module(tmp_path, body), tmp_path / "model.onnx")
    x = random_array(3)
    expected = {"product": -x * x, "negated": -x, "again": -x, "same": x}
    assert_same(run_onnxruntime(exported, {"x": x}), expected)


@pytest.mark.parametrize("name", ["dcfen", "dfcanet", "mobilenet_v3_small", "mobilenet_v3_large"])
def test_untrained_builtins_respond_to_their_input(graft, tmp_path, name):
    exported = export_checked(graft, name, tmp_path / "model.onnx")
    first, second = (
        run_onnxruntime(exported, {"image": random_array(1, 3, 224, 224, seed=seed)})["logits"]
        for seed in (1, 2)
    )
    assert 0.1 < np.abs(first).max() < 10
    assert relative_error(first, second) > 0.1


def test_a_builtin_keeps_its_names_norms_and_values(graft, tmp_path):
    dims = ["--dim", "height=48", "--dim", "width=32", "--dim", "batch=2"]
    exported = export_checked(graft, "dcfen", tmp_path / "model.onnx", *dims)
    readers = {name: node for node in onnx.load(exported).graph.node for name in node.input}
    assert readers["features.0.1.running_var"].op_type == "BatchNormalization"
    gate = "features.4.channel_gate"
    assert readers[f"{gate}.weight"].input[1:] == [f"{gate}.weight", f"{gate}.bias"]
    feeds = {"image": random_array(2, 3, 48, 32)}
    assert_same(run_onnxruntime(exported, feeds), graft.run("dcfen", feeds, *dims))


X = '%x = input {name = "x"} : i32[1,1,4]\n'
Y = 'output(%x) {name = "y"}\n'
REFUSED = {
    "writes the state 'total'": X + Y + 'write(%x) {state = "total"}',
    "holds one entry, but the model has 2": X + Y + '}\nentry "other" {\n' + X + Y,
    "conv 'stem': ONNX has no such op for i32": with_outputs(X, ['conv(%x, %x) from "stem"']),
    "'x' must name exactly one": X + '%y = neg(%x)\noutput(%y) {name = "x"}',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_leaves_the_earlier_file(graft, tmp_path, cause):
    model = write_module(tmp_path, REFUSED[cause], states='state "total" = 0 : i32[1,1,4]')
    earlier = tmp_path / "model.onnx"
    earlier.write_text("earlier")
    assert cause in graft.refusal("export", model, "-o", earlier)
    assert earlier.read_text() == "earlier"


def test_a_failed_write_leaves_nothing(graft, tmp_path):
    model = write_module(tmp_path, X + Y)
    folder = tmp_path / "folder.onnx"
    folder.mkdir()
    assert "folder.onnx: Is a directory" in graft.refusal("export", model, "-o", folder)
    assert set(tmp_path.iterdir()) == {model, folder}
