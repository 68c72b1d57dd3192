"""Libraries as programs use them: several together, from many threads, and with any model."""

import json
import os
import subprocess

import numpy as np
import pytest
from harness import ROOT, assert_close, limited_to, run_onnxruntime
from onnx_graphs import Graph


@pytest.mark.parametrize("suffix", ["a", "so"])
def test_two_models_in_one_program_on_many_threads(graft, suffix, tmp_path):
    expected = {}
    # The same kernels, under the same symbols, with other weights.
    for name, scale in {"first": 1, "second": -2}.items():
        g = Graph()
        g.MatMul(g.Conv(g.input(1, 8, 12, 12), g.weights(16, 8, 3, 3) * scale), g.weights(10, 4))
        graft("compile", g.save(tmp_path), "--name", name, "-o", tmp_path)
        [expected[name]] = run_onnxruntime(tmp_path / "model.onnx", g.feeds).values()
    libraries = [tmp_path / f"lib{name}.{suffix}" for name in expected]
    source = ROOT / "test/e2e/programs/together.c"
    subprocess.run(["gcc", "-I.", source, *libraries, "-lm", "-lpthread"], cwd=tmp_path, check=True)
    written = subprocess.check_output(
        [tmp_path / "a.out"], input=g.feeds["x0"].tobytes(), env={"LD_LIBRARY_PATH": str(tmp_path)}
    )
    outputs = np.frombuffer(written, np.float32).reshape(2, 1, 16, 10, 4)
    assert_close(dict(zip(expected, outputs, strict=True)), expected)


def test_hundreds_of_megabytes_of_weights_are_held_only_a_few_times(graft, tmp_path):
    g = Graph()
    weights = np.random.default_rng(0).random((12_800, 4096), np.float32)
    y = g.Gemm(g.input(1, 4096), weights, transB=1)
    path = g.save(tmp_path, save_as_external_data=True)
    graft("compile", path, "-o", tmp_path / "out", preexec_fn=limited_to(4 * weights.nbytes))
    assert_close(graft.run(tmp_path / "out", g.feeds), {y: g.feeds["x0"] @ weights.T})


@pytest.mark.parametrize("target", ["host", "cuda"])
def test_names_from_a_model_stay_text(graft, target, tmp_path):
    names = ['*/ #error "a" /*', "b\n#error b\n", "c {0} %s NAME ??/", "Blätter\\"]
    g = Graph()
    g.Relu(g.MatMul(g.feed(g.weights(1, 8), ["batch", 8]), g.weights(8, 8)))
    product, relu = g.proto.node
    g.proto.input[0].name = product.input[0] = names[0]
    relu.output[0], product.name, relu.name = names[1:]
    options = ["--dim=batch=1,2", f"--target={target}", "-o", tmp_path]
    graft.changed(PATH=os.devnull, NVCC="")("compile", g.save(tmp_path), *options)

    [entry, _] = json.loads((tmp_path / "model.json").read_text())["entries"]
    ports = [tensor["name"] for tensor in entry["inputs"] + entry["outputs"]]
    assert ports + entry["kernels"][0]["sources"] == names
    checks = [["gcc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", "model.h"]]
    if target == "cuda":
        nvcc = ROOT / "test/cuda/emulation/nvcc"
        checks += [["make", "check", f"NVCC={nvcc}"]]
    for check in checks:
        subprocess.run(check, cwd=tmp_path, check=True, capture_output=True)
