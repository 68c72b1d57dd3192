"""Integer and half-precision kernels, for each instruction set, against ONNX Runtime."""

import itertools
from pathlib import Path

import layer_graphs
import numpy as np
import pytest
import random_graphs
from harness import assert_close, run_onnxruntime
from onnx_graphs import Graph

X86 = "--target=x86-64-linux+"
ARM = "--target=aarch64-linux"
A72, A76 = (f"--emulator=qemu-aarch64 -cpu cortex-{core}" for core in ("a72", "a76"))
BUILDS = {
    "int8": ["host", "avx512vnni", "avx512", "avxvnni", "avx2", "a76", "a72", "a7"],
    "bf16": ["host", "avx2", "a72", "a7"],
    "fp16": ["host", "a76", "a72", "a7"],
}
CASES = [(precision, build) for precision, builds in BUILDS.items() for build in builds]
FLAGS = {"avx512vnni": "avx512_vnni", "avx512": "avx512bw", "avxvnni": "avx_vnni", "avx2": "avx2"}


def options_for(build):
    if build in FLAGS:
        if FLAGS[build] not in Path("/proc/cpuinfo").read_text().split():
            pytest.skip(f"this processor lacks {build}")
        return [X86 + build]
    armv7 = ["--target=armv7-linux", "--emulator=qemu-arm -cpu cortex-a7"]
    return {"host": [], "a7": armv7, "a72": [ARM, A72], "a76": [ARM, A76]}[build]


@pytest.mark.parametrize("number", random_graphs.seeds(8))
@pytest.mark.parametrize(("precision", "build"), CASES)
def test_random_layers(graft, tmp_path, precision, build, number):
    seed = number * len(CASES) + CASES.index((precision, build))
    layer_graphs.check(graft, seed, tmp_path, precision, *options_for(build))


@pytest.mark.parametrize(("precision", "build"), [case for case in CASES if case[0] != "int8"])
def test_sums_pools_and_scores_past_the_range_of_fp16(graft, tmp_path, precision, build):
    g = Graph()
    x = g.feed(np.full((1, 4096, 3, 3), 100, np.float32))
    g.Conv(x, np.ones((32, 4096, 1, 1)))
    maps = g.Conv(g.feed(np.full((1, 8, 64, 64), 100, np.float32)), np.ones((16, 8, 1, 1)))
    g.ReduceSum(maps, [2, 3])
    tokens = g.MatMul(g.feed(np.eye(16, dtype=np.float32) * 20), np.eye(16) * 20)
    g.MatMul(g.Softmax(g.MatMul(tokens, g.Transpose(tokens))), tokens)
    model = g.save(tmp_path)
    actual = graft.run(model, g.feeds, f"--precision={precision}", *options_for(build))
    assert_close(actual, run_onnxruntime(model, g.feeds), 2e-3)


@pytest.mark.parametrize("build", BUILDS["int8"])
def test_extreme_levels_do_not_saturate(graft, tmp_path, build):
    g = Graph()
    for level, weight in itertools.product([0, 255], [-128, 127]):
        x = g.feed(np.full((1, 64, 5, 5), level, np.uint8))
        g.ConvInteger(x, np.full((32, 64, 1, 1), weight, np.int8), np.uint8(255 - level))
    actual = graft.run(g.save(tmp_path), g.feeds, *options_for(build))
    assert [np.unique(actual[name]).tolist() for name in sorted(actual)] == [
        [64 * level * weight] for level in (-255, 255) for weight in (-128, 127)
    ]


def test_a_processor_without_the_instructions_says_so(graft, tmp_path):
    graph = layer_graphs.Layers(0, quantised=True).build()
    np.save(tmp_path / "x.npy", graph.feeds["x0"])
    arguments = [graph.save(tmp_path), "--input", tmp_path / "x.npy", "-o", tmp_path / "out"]
    assert "processor" in graft.refusal("run", *arguments, ARM + "+dotprod", A72)
