"""Emitted CUDA against the reference interpreter, through `graft verify`."""

import functools
import re

import layer_graphs
import numpy as np
import pytest
import random_graphs
import torch
from safetensors.torch import save_file
from toolchains import (
    BUILDS,
    EMULATED_NVCC,
    FULL,
    LIT,
    LIT_BUILDS,
    LIT_OPTIONS,
    built_in_options,
    cuda_options,
    on_each_device,
)

from gpu_check.cases import picture_count, tolerance
from write_gpu_check import compressible, exact_logits

# PyTorch cannot run text IR, so half precision is allowed four roundings instead.
LIT_TOLERANCES = {"fp32": 1e-4, "fp16": 4 * 2**-11, "bf16": 4 * 2**-8}

SHAPES = {
    "dfcanet": [(1, 64, 64)],
    "dcfen": [(1, 96, 96), (3, 49, 67)],
    "mobilenet_v3_small": [(1, 64, 64), (3, 49, 67)],
    "mobilenet_v3_large": [(1, 64, 64)],
}
SEEDS = random_graphs.seeds(200 if FULL else 12)
FULL_SHAPES = [(1, 224, 224), (3, 97, 131), (64, 33, 33)] if FULL else []
NETWORKS = [(name, *shape) for name, shapes in SHAPES.items() for shape in shapes + FULL_SHAPES]


@on_each_device(*((*build, file) for file, build in LIT_BUILDS))
def test_lit_file(graft_for, device, precision, architecture, case):
    options = LIT_OPTIONS[case] or [f"--tolerance={LIT_TOLERANCES[precision]}"]
    graft_for(device)("verify", LIT / case, *cuda_options(precision, architecture), *options)


@on_each_device(*(("fp32", (75, 90)[seed % 2], seed) for seed in SEEDS))
def test_random_graph(graft_for, tmp_path, device, precision, architecture, case):
    random_graphs.check(graft_for(device), case, tmp_path, *cuda_options(precision, architecture))


# With few multiprocessors, sm_87 takes the large tiles that others keep for large batches.
@on_each_device(
    *(("int8", (75, 90)[seed % 2], seed) for seed in SEEDS),
    *(("fp16", (87, 87, 90)[seed % 3], seed) for seed in SEEDS),
)
def test_random_layers(graft_for, tmp_path, device, precision, architecture, case):
    options = ["--target=cuda", f"--cuda-arch=sm_{architecture}"]
    layer_graphs.check(graft_for(device), case, tmp_path, precision, *options)


@functools.cache
def weighted(name, height, width):
    """The network, and pictures that its batch norms suit."""
    pictures = torch.randn(64, 3, height, width, generator=torch.Generator().manual_seed(0))
    return compressible(name, pictures[:8]), pictures


@on_each_device(*((*build, network) for network in NETWORKS for build in BUILDS))
def test_built_in(graft_for, tmp_path, device, precision, architecture, case):
    """Without a GPU, PyTorch's error in half precision is that of its CPU kernels."""
    name, batch, height, width = case
    network, pictures = weighted(name, height, width)
    pictures = pictures[: picture_count(batch)]
    save_file(network.state_dict(), tmp_path / "weights.safetensors")
    np.save(tmp_path / "pictures.npy", pictures[:batch].numpy())
    place = "cuda" if device == "gpu" and torch.cuda.is_available() else "cpu"
    allowed = tolerance(network, pictures.to(place), exact_logits(network, pictures), precision)
    is_large = batch * height * width > 20_000
    result = graft_for(device, EMULATION_OPTIMISATION=str(int(is_large)))(
        *("verify", name, *built_in_options(batch, height, width)),
        *cuda_options(precision, architecture),
        *("--weights", tmp_path / "weights.safetensors", "--input", tmp_path / "pictures.npy"),
        f"--tolerance={allowed}",
    )
    assert "do not depend on the input" not in result.stderr


@pytest.mark.parametrize(
    ("edit", "symptom"),
    [
        (r"s/__syncthreads();//", "is not finite|differs from the reference|not the same bytes"),
        (r"s/unsigned(index) < unsigned(extent)/index < extent/", "differs|AddressSanitizer"),
        (r"s/inside ? widen/buffer[offset] == 1e9F || &/", "AddressSanitizer"),
    ],
    ids=["no barriers", "no lower bound", "a stray read that changes no value"],
)
def test_spoilt_kernels_are_caught(graft_for, tmp_path, edit, symptom):
    spoiler = tmp_path / "nvcc"
    spoiler.write_text(f"#!/bin/sh\nsed -i '{edit}' *.cu\nexec '{EMULATED_NVCC}' \"$@\"\n")
    spoiler.chmod(0o755)
    graft = graft_for("emulation", NVCC=str(spoiler))
    model = LIT / "passes/fusion/depthwise_pointwise.graft"
    assert re.search(symptom, graft.refusal("verify", model, *cuda_options("fp32", 90)))
