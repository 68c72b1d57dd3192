"""Resize and Upsample, with a case for each output of a model."""

import re

import numpy as np
import pytest
from harness import run_onnxruntime
from onnx_graphs import Graph, run_reference

COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def test_fractional_scales_in_each_coordinate_mode(check):
    g = Graph(19)
    x = g.input(1, 2, 7, 5)
    for coordinates in COORDINATES:
        common = {"coordinate_transformation_mode": coordinates}
        for mode in ["linear", "cubic"]:
            g.Resize(x, None, [1, 1, 0.65, 1.7], mode=mode, **common)
        for rounding in ROUNDINGS:
            g.Resize(x, None, [1, 1, 0.65, 1.7], nearest_mode=rounding, **common)
    check(g, run_reference(g))


@pytest.mark.parametrize("opset", [18, 19])
def test_forms_that_exporters_write(check, opset):
    g = Graph(opset)
    x, nothing = g.input(1, 3, 10, 5), np.array([], np.float32)
    floor = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    g.Resize(x, nothing, [1, 1, 2.0, 3.0], **floor)
    # In double precision these scales would give 6 rows, and take column 4 for column 5.
    g.Resize(g.input(1, 1, 10, 10), None, [1, 1, 0.7, 0.6], **floor)
    g.Resize(
        x,
        nothing,
        nothing,
        [1, 3, 1, 8],
        mode="linear",
        coordinate_transformation_mode="pytorch_half_pixel",
    )
    g.Resize(
        x, None, [1, 1, 0.65, 1.7], mode="linear", coordinate_transformation_mode="align_corners"
    )
    g.Resize(
        g.input(1, 2, 40, 9),
        None,
        None,
        [4, 7],
        axes=[2, 3],
        mode="cubic",
        antialias=1,
        exclude_outside=1,
    )
    g.Resize(
        x, None, None, [7, 7], axes=[3, 2], mode="linear", keep_aspect_ratio_policy="not_smaller"
    )
    g.Resize(g.input(1, 2, 3, 4, 2), None, [1, 1, 2.0, 1.5, 2.0], mode="linear")
    g.Resize(g.feed(np.arange(24, dtype=np.uint8).reshape(1, 3, 4, 2)), None, [1, 1.4, 2.0, 1])
    check(g)


@pytest.mark.parametrize(("op", "opset"), [("Upsample", 7), ("Upsample", 9), ("Resize", 10)])
def test_old_opsets(check, op, opset):
    g = Graph(opset)
    x, scales = g.input(1, 2, 7, 5), [1.0, 1.0, 0.65 if op == "Resize" else 2.0, 1.7]
    for mode in ["nearest", "linear"]:
        if opset == 7:
            g.node(op, x, scales=scales, mode=mode)
        else:
            g.node(op, x, scales, mode=mode)
    check(g)


def test_tensorflow_coordinates_of_opset_11(check):
    g = Graph(11)
    x, nothing = g.input(1, 2, 7, 5), np.array([], np.float32)
    g.Resize(
        x,
        nothing,
        nothing,
        [1, 2, 4, 9],
        coordinate_transformation_mode="tf_half_pixel_for_nn",
        nearest_mode="floor",
    )
    g.Resize(
        x,
        [0, 0, -0.2, 0.9, 1, 1, 0.8, 0.1],
        nothing,
        [1, 2, 4, 6],
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=9.0,
    )
    check(g)


def test_an_infinity_stays_near_its_place(graft, tmp_path):
    g = Graph()
    x = g.input(1, 1, 8, 8)
    g.feeds[x][0, 0, 0, 0] = -np.inf
    y = g.Resize(x, None, [1, 1, 2.0, 2.0], mode="linear")
    assert np.count_nonzero(~np.isfinite(graft.run(g.save(tmp_path), g.feeds)[y])) == 9


def test_the_gradient_is_the_transpose(graft, tmp_path):
    """The sum is linear in x, so its gradient's product with x is the sum again."""
    g = Graph()
    x = g.input(2, 3, 5, 20)
    y = g.Resize(
        g.Resize(x, None, [1, 1, 2.0, 1.3]), None, [1, 1, 1.5, 0.3], mode="cubic", antialias=1
    )
    g.Mul(y, g.input(2, 3, 15, 7))
    model = g.save(tmp_path)
    (total,) = (array.sum() for array in run_onnxruntime(model, g.feeds).values())
    text = graft("opt", model).stdout
    backward = tmp_path / "backward.graft"
    backward.write_text(
        re.sub(r"output\((%\d+)\).*", r'%g = gradient(\1, %0) output(%g) {name = "g"}', text)
    )
    assert np.vdot(graft.run(backward, g.feeds)["g"], g.feeds[x]) == pytest.approx(total, 1e-4)


def test_scales_are_not_trained(graft, tmp_path):
    g = Graph()
    features = g.Conv(g.input(1, 3, 4, 4), g.weights(2, 3, 1, 1))
    larger = g.Resize(features, None, g.Concat([1.0, 1.0], [1.5, 1.5], axis=0), mode="linear")
    g.Gemm(g.Flatten(larger), g.weights(72, 2))
    text = graft("opt", g.save(tmp_path), "--mode", "training").stdout
    assert re.findall(r'^parameter "(\w+)"', text, re.MULTILINE) == ["w0", "w3"]


FAULTS = {
    "either scales or sizes": ([1.0, 2.0], [2, 2]),
    "for each of 2 axes": ([2.0], None),
    "must be positive": ([1.0, np.nan], None),
    "the limit is": ([1.0, 1e30], None),
    "cannot be resized to -1": (None, [2, -1]),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_faulty_sizes(refusal, cause):
    g = Graph()
    g.Resize(g.input(2, 3), None, *FAULTS[cause])
    assert cause in refusal(g)
