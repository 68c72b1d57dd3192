"""`graft report` on a model."""

import itertools
import json
import platform
import re

import pytest
from onnx_graphs import Graph
from pages import HOSTILE, Page

# `block` is grouped but not depthwise, so a fusion declines it.
BLOCK = """entry "run" {
    %x = input {name = "x"} : f32[1,16,8,8]
    %w = constant random(1, -1, 1) : f32[32,16,1,1]
    %d = constant random(2, -1, 1) : f32[32,16,3,3]
    %v = constant random(3, -1, 1) : f32[2048,4]
    %wide = conv(%x, %w) from "stem"
    %active = abs(%wide) from "activation"
    %mixed = conv(%active, %d) {pads = [1,1,1,1], groups = 2} from "block"
    %bent = tanh(%mixed) from "activation"
    %sum = add(%bent, %active) from "residual"
    %flat = reshape(%sum) {shape = [1,2048]} from "flatten"
    %y = matmul(%flat, %v) from "head"
    output(%y) {name = "y"} }"""
FOREIGN = "aarch64-linux" if platform.machine() == "x86_64" else "x86-64-linux"
UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3}


@pytest.fixture
def report(graft, tmp_path):
    def write(model, *options):
        graft("report", model, "-o", tmp_path / "model.html", "--seconds=0", *options)
        page = Page(tmp_path / "model.html")
        anchors = {f"#{attributes.get('id')}" for _, attributes in page.elements}
        assert {attributes["href"] for tag, attributes in page.elements if tag == "a"} <= anchors
        return page

    return write


def of_class(page, name):
    return [each for _, each in page.elements if name in each.get("class", "").split()]


def layers_by_band(page):
    bands = []
    for _, attributes in page.elements:
        if attributes.get("class") == "band":
            bands.append([])
        elif attributes.get("id", "").startswith("layer-"):
            bands[-1].append(attributes["title"].split("\n")[0])
    return bands


def edges(drawing):
    """The row that each curve ends in."""
    return [int(row) for row in re.findall(r"C[^M]* (\d+)(?=M|$)", drawing["d"])]


def test_the_page_agrees_with_bench_and_opt(graft, report, text_model):
    model = text_model(BLOCK)
    page = report(model)
    assert layers_by_band(page) == [
        ["x"],
        ["stem", "activation"],
        ["block", "activation (2)", "residual", "flatten"],
        ["head"],
        ["y"],
    ]
    before, after = of_class(page, "edges")
    assert (edges(before), edges(after)) == ([1, 2, 3, 4, 5, 5, 6, 7, 8], [1, 3, 7, 8])
    assert {"f32[1,32,8,8]", "conv3x3"} <= set(page.texts)

    profile = json.loads(graft("bench", model, "--profile", "--json", "--seconds=0").stdout)
    summaries = [kernel["summary"] for kernel in profile["kernels"]]
    assert [kernel["title"] for kernel in of_class(page, "kernel")] == summaries
    remarks = graft("opt", model, "--pass=all", "--remarks", "--target=host").stderr
    ((fusion, layer, reason),) = re.findall(r"remark: (\S+) declines \w+ '(.*)': (.*)", remarks)
    assert f"{fusion} {layer} {reason}" in page.text

    times = re.findall(r"\]: ([\d.]+) (\w+), floor ([\d.]+) (\w+)", page.text)
    assert len(times) == len(summaries)
    for time, unit, floor, floor_unit in times:
        assert float(time) * UNITS[unit] > 0 < float(floor) * UNITS[floor_unit]


def test_the_memory_plan(report, text_model):
    page = report(text_model(BLOCK))
    assert "The peak is 16.4 kB in use, at step 2, in kernel #2" in page.text
    blocks = [
        {key: float(each[key]) for key in each.keys() - {"class"}}
        for each in of_class(page, "block")
    ]
    assert [(block["x"], block["width"]) for block in blocks] == [(1, 2), (2, 2)]
    for low, high in itertools.pairwise(sorted(blocks, key=lambda block: block["y"])):
        assert low["y"] + low["height"] <= high["y"]


@pytest.mark.parametrize("target", [FOREIGN, "cuda"])
def test_another_machine_is_not_timed(report, text_model, target):
    page = report(text_model(BLOCK), "--target", target)
    assert "Nothing was timed:" in page.texts
    assert not {"Latency", "Floor", "Time"} & set(page.texts)
    assert "head 8.19 k 32.8 kB 8.21 kB" in page.text, "multiply-adds, weights and tensors"


def test_names_stay_text(report, tmp_path):
    graph = Graph()
    graph.Relu(graph.input(2, 3))
    graph.proto.node[0].name = HOSTILE
    model = graph.save(tmp_path)
    page = report(model.rename(tmp_path / "<i>.onnx"))
    assert page.texts.count(HOSTILE) == 2
    assert layers_by_band(page)[1] == [HOSTILE]
    assert str(tmp_path / "<i>.onnx") in page.texts
    assert "No tensor passes through the arena." in page.texts


def test_a_run_s_model(report, trained):
    assert "pool" in report(trained, "--dim=batch=1,4").texts
    assert "in int8" in report(trained, "--precision=int8").text
    assert "State" in report(trained, "--mode=training", "--entry=apply", "--batch=2").texts


def test_refusals(graft, trained, scaler, compiled_scaler, tmp_path):
    file = tmp_path / "model.html"
    for arguments, cause in [
        ([scaler, "--entry=other"], "the model's entries are run"),
        ([scaler, "--data", tmp_path], "--data is for the page on training runs"),
        ([compiled_scaler], "give the model's file"),
        ([trained, trained, "--target=host"], "--target is for the page on one model"),
    ]:
        assert cause in graft.refusal("report", *arguments, "-o", file)
    assert not file.exists()
    assert "would be lost" in graft.refusal(
        "report", trained, "--kernels", "-o", trained / "report.html"
    )
