"""Quantising a float model, and files that ONNX Runtime has quantised."""

import json
import re

import numpy as np
import onnx
import pytest
import runs
from harness import random_array, relative_error, run_onnxruntime
from onnx_graphs import Graph, export_checked
from onnxruntime.quantization import QuantFormat, QuantType

import quantising

SHAPE = (3, 20, 20)


def network():
    """With every op that ONNX Runtime's quantiser has an integer form of."""
    g = Graph(17)

    def conv(x, inputs, outputs, size=1, **attributes):
        weights = g.weights(outputs, inputs, size, size) / (size * inputs**0.5)
        return g.Conv(x, weights, g.weights(outputs) / 4, pads=[size // 2] * 4, **attributes)

    x = g.feed(random_array(1, *SHAPE), ["batch", *SHAPE])
    stem = g.LeakyRelu(conv(x, 3, 16, 3, strides=[2, 2]), alpha=0.1)
    wide = g.HardSwish(conv(g.Relu(conv(stem, 16, 40)), 1, 40, 5, group=40))
    gated = g.Mul(wide, g.Sigmoid(conv(g.GlobalAveragePool(wide), 40, 40)))
    block = g.Add(stem, conv(gated, 40, 16))
    halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
    joined = g.Concat(g.MaxPool(block, **halving), g.AveragePool(block, **halving), axis=1)
    hidden = g.Gemm(g.Flatten(joined), g.weights(24, 800) / 30, g.weights(24), transB=1)
    g.MatMul(g.Mul(g.Softmax(hidden), hidden), g.weights(24, 10))
    return g


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return network().save(tmp_path_factory.mktemp("float"))


@pytest.fixture(scope="module")
def int8(tmp_path_factory):
    """The options that calibrate `model`."""
    file = tmp_path_factory.mktemp("samples") / "samples.npy"
    np.save(file, random_array(64, *SHAPE, seed=1))
    return ["--precision=int8", "--calibrate", file]


def only(outputs):
    (array,) = outputs.values()
    return array


def mean_error(actual, expected):
    return np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()


def count_layers(graft, model, *options):
    """Of those that multiply integers, and of the others."""
    text = graft("opt", model, "--pass=all", *options).stdout
    layers = re.findall(r"= (?:conv|matmul)\(.*", text)
    wide = sum("wide = true" in layer for layer in layers)
    return wide, len(layers) - wide


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator], ids=str)
@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [
        (QuantType.QUInt8, QuantType.QInt8, True),
        (QuantType.QInt8, QuantType.QInt8, False),
        (QuantType.QUInt8, QuantType.QUInt8, False),
    ],
    ids=["u8 by i8", "i8 by i8", "u8 by u8"],
)
def test_onnxruntimes_files_need_no_flag(
    graft, model, tmp_path, form, activations, weights, per_channel
):
    feeds = ({"x0": random_array(4, *SHAPE, seed=seed)} for seed in range(8))
    settings = {"activation_type": activations, "weight_type": weights, "per_channel": per_channel}
    file = quantising.quantise(model, tmp_path / "q.onnx", feeds, quant_format=form, **settings)
    inputs = {"x0": random_array(16, *SHAPE, seed=9)}
    expected = only(run_onnxruntime(file, inputs))
    actual = only(graft.run(file, inputs, "--dim=batch=16"))
    assert (
        mean_error(actual, expected)
        < mean_error(only(run_onnxruntime(model, inputs)), expected) / 2
    )
    assert count_layers(graft, file)[1] == 0


def test_export_is_qdq_that_others_can_run(graft, model, int8, tmp_path):
    file = export_checked(graft, model, tmp_path / "q.onnx", *int8, "--dim=batch=16")
    graph = onnx.load(file).graph
    assert {"QuantizeLinear", "DequantizeLinear"} < {node.op_type for node in graph.node}
    assert file.stat().st_size < 0.6 * model.stat().st_size
    inputs = {"x0": random_array(16, *SHAPE, seed=9)}
    exact, theirs = (only(run_onnxruntime(each, inputs)) for each in (model, file))
    ours = only(graft.run(model, inputs, *int8, "--dim=batch=16"))
    assert 0 < mean_error(theirs, exact) < 0.05
    assert mean_error(ours, theirs) < mean_error(theirs, exact) / 2
    np.testing.assert_array_equal(only(graft.run(file, inputs)), ours)


@pytest.mark.parametrize("target", ["host", "aarch64-linux"])
def test_a_nan_reaches_only_its_own_samples_scores(graft, model, int8, target):
    pictures = random_array(4, *SHAPE)
    pictures[2, 1, 7, 19] = np.nan
    scores = only(
        graft.run(model, {"x0": pictures}, *int8, "--dim=batch=1,4", f"--target={target}")
    )
    assert np.isnan(scores).all(axis=1).tolist() == [False, False, True, False]
    assert np.isfinite(scores[[0, 1, 3]]).all()


def test_huge_inputs_saturate(graft, model, int8):
    large, huge = (np.sign(random_array(1, *SHAPE)) * np.float32(size) for size in (1e3, 1e30))
    results = [only(graft.run(model, {"x0": x}, *int8)) for x in (large, huge)]
    np.testing.assert_array_equal(*results)


def calibrated_on(graft, g, samples, folder):
    """What the compile says, and the error of the first sample's outputs."""
    np.save(folder / "samples.npy", samples)
    file = g.save(folder)
    options = ["--precision=int8", "--calibrate", folder / "samples.npy"]
    said = graft("compile", file, "-o", folder / "out", *options).stderr
    inputs = {"x0": samples[:1]}
    return said, mean_error(
        only(graft.run(folder / "out", inputs)), only(run_onnxruntime(file, inputs))
    )


def test_a_layer_that_loses_too_much_stays_in_float(graft, tmp_path):
    g = Graph()
    x = g.Relu(g.Conv(g.input(1, 8, 12, 12), g.weights(16, 8, 1, 1)))
    # Each pair of channels shares a large offset, which the next layer takes away again.
    x = g.Add(x, 3000.0)
    x = g.Conv(x, np.kron(np.eye(8), [1.0, -1.0]).reshape(8, 16, 1, 1))
    g.Conv(x, g.weights(8, 8, 3, 3))
    said, error = calibrated_on(graft, g, random_array(32, 8, 12, 12), tmp_path)
    assert "2 of 3 layers are in int8" in said and "fp32: conv 'Conv3'" in said
    assert error < 0.03


def test_channels_of_very_different_sizes_all_keep_their_detail(graft, tmp_path):
    sizes = np.geomspace(1, 50, 16, dtype=np.float32).reshape(16, 1, 1)
    g = Graph()
    g.Conv(g.input(1, 16, 30, 30), g.weights(16, 1, 3, 3) / sizes[:, None], group=16)
    said, error = calibrated_on(graft, g, random_array(128, 16, 30, 30) * sizes, tmp_path)
    assert "1 of 1 layer" in said and error < 0.02


def test_the_bias_makes_up_for_rounded_weights(graft, tmp_path):
    weights = np.full((4, 256, 1, 1), 0.4 / 127, np.float32)  # These all round to zero.
    weights[:, 0] = 1
    g = Graph()
    g.Conv(g.input(1, 256, 6, 6), weights)
    samples = np.random.default_rng(0).uniform(0, 1, (64, 256, 6, 6)).astype(np.float32)
    said, error = calibrated_on(graft, g, samples, tmp_path)
    assert "1 of 1 layer" in said and error < 0.1


@pytest.mark.parametrize(
    "save",
    [np.asfortranarray, lambda x: x.astype(np.float64), lambda x: x[:, None]],
    ids=["Fortran order", "float64", "stacked batches"],
)
def test_samples_may_be_saved_in_other_ways(graft, model, int8, tmp_path, save):
    np.save(tmp_path / "other.npy", save(np.load(int8[-1])))
    usual, other = (
        graft("opt", model, *int8[:-1], file) for file in (int8[-1], tmp_path / "other.npy")
    )
    assert usual.stdout == other.stdout


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros((4, 20, 20, 3), np.float32), "transpose its axes"),
        (np.zeros((4, *SHAPE), np.uint8), "holds u8"),
        (np.zeros((0, *SHAPE), np.float32), "no sample"),
        (np.full((4, *SHAPE), np.nan, np.float32), "conv 'Conv0' is not finite"),
        (np.zeros((4, *SHAPE), np.float32), "all the same"),
    ],
)
def test_bad_samples_are_refused(graft, model, tmp_path, samples, cause):
    np.save(tmp_path / "bad.npy", samples)
    options = ["--precision=int8", "--calibrate", tmp_path / "bad.npy"]
    assert cause in graft.refusal("compile", model, "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_options_that_do_not_go_together(graft, model, int8, leaves, tmp_path):
    assert "--calibrate" in graft.refusal("opt", model, "--precision=int8")
    assert "needs --precision int8" in graft.refusal("opt", model, *int8[1:])
    assert "--mean" in graft.refusal("opt", model, *int8[:-1], leaves)
    assert "no pictures" in graft.refusal("opt", "dcfen", *int8[:-1], tmp_path)
    graft("export", model, "-o", tmp_path / "q.onnx", *int8)
    assert "quantised already" in graft.refusal("opt", tmp_path / "q.onnx", *int8)


def test_pictures_need_no_labels(graft, model, leaves, tmp_path):
    options = ["--precision=int8", "--calibrate", leaves / "rust", *runs.PREPROCESSING]
    said = graft("compile", model, "-o", tmp_path, *options).stderr
    assert "on 20 calibration pictures" in said
    assert json.loads((tmp_path / "model.json").read_text())["precision"] == "i8"


def accuracy(graft, model, leaves, *options):
    return json.loads(graft("eval", model, "--data", leaves, "--json", *options).stdout)["accuracy"]


def test_a_run_calibrates_on_its_training_pictures(graft, trained, leaves, tmp_path):
    said = graft("compile", trained, "-o", tmp_path, "--precision=int8").stderr
    assert "on 42 calibration pictures" in said and "agree on 100.0%" in said
    assert accuracy(graft, tmp_path, leaves, "--split", trained) == accuracy(graft, trained, leaves)


def test_tuning_gives_a_run_that_is_quantised(graft, trained, leaves, tmp_path):
    def tune(run, *options):
        graft(
            "train",
            trained,
            "--data",
            leaves,
            "-o",
            run,
            "--precision=int8",
            "--threads=1",
            *options,
        )
        return {
            each.name: onnx.numpy_helper.to_array(each)
            for each in onnx.load(run / "model.onnx").graph.initializer
            if each.name.endswith((".weight", ".bias"))
        }

    still = tune(tmp_path / "still", "--epochs=1", "--learning-rate=1e-9")
    moved = tune(tmp_path / "moved", "--epochs=2", "--learning-rate=1e-3")
    assert moved and all(relative_error(moved[name], still[name]) > 1e-5 for name in still)
    assert count_layers(graft, tmp_path / "moved")[0] > 0
    assert accuracy(graft, tmp_path / "moved", leaves) == accuracy(graft, trained, leaves)
    graft("train", "--resume", "-o", tmp_path / "moved")
    graft("export", tmp_path / "moved", "-o", tmp_path / "small.onnx")
    assert count_layers(graft, tmp_path / "small.onnx") == count_layers(graft, tmp_path / "moved")
    assert "trained" in graft.refusal(
        "train", "dcfen", "--data", leaves, "-o", tmp_path / "new", "--precision=int8"
    )
