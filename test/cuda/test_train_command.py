"""`graft train`, `eval` and `predict` on the emulation, and NCCL's calls on a mock."""

import json
import platform
import sysconfig
from pathlib import Path

import pytest
import runs
from harness import assert_close
from toolchains import EMULATED_NVCC, PROGRAMS, real_nvcc, succeed


@pytest.fixture
def emulated(tmp_path):
    """The variables with which graft can load an emulated library, which needs the sanitizer."""
    nvcc = tmp_path / "nvcc"
    nvcc.write_text(f'#!/bin/sh\nunset LD_PRELOAD\nexec "{EMULATED_NVCC}" "$@"\n')
    nvcc.chmod(0o755)
    name = f"libclang_rt.asan-{platform.machine()}.so"
    sanitizer = succeed("clang-22", f"-print-file-name={name}").stdout.strip()
    return {"NVCC": nvcc, "LD_PRELOAD": sanitizer, "ASAN_OPTIONS": "detect_leaks=0"}


def build_mock_nccl(folder):
    header = Path(sysconfig.get_path("platlib")) / "nvidia/nccl/include"  # PyTorch brings it.
    cuda = Path(real_nvcc()).resolve().parents[1] / "include"
    mpi = succeed("pkg-config", "--cflags", "--libs", "ompi-c").stdout.split()
    options = ["-shared", "-fPIC", "-I", header, "-I", cuda, "-o", folder / "libnccl.so.2"]
    succeed("clang++-22", PROGRAMS / "mock_nccl.cpp", *options, *mpi)


def test_two_gpus_learn_what_the_processor_does(graft_for, emulated, tmp_path):
    graft, data = graft_for("emulation"), runs.draw(tmp_path / "data")
    gpus, processor, log = tmp_path / "gpus", tmp_path / "processor", tmp_path / "log"
    options = ["--epochs=2", "--set=optimiser.kind=sgd"]
    graft(*runs.training(data, processor, *options, "--accumulate=2"))

    build_mock_nccl(tmp_path)
    variables = emulated | {"LD_LIBRARY_PATH": tmp_path, "MOCK_NCCL_LOG": log}
    variables["CUDA_VISIBLE_DEVICES"] = "4,6,7"
    prefix = ["env", *(f"{name}={value}" for name, value in variables.items())]
    command = runs.training(data, gpus, *options, "--target=cuda")
    result = runs.mpirun(graft, command, command, prefix=prefix)
    assert result.returncode == 0, result.stderr
    assert_close(runs.checkpoint(gpus)[0], runs.checkpoint(processor)[0])
    calls = [line.split() for line in log.read_text().splitlines()]
    for rank, order in (("0", "4,6,7"), ("1", "6,7,4")):
        assert [call for by, call in calls if by == rank] == [order, *["sum"] * 10, "destroy"]

    scoring = ["eval", gpus, "--data", data, "--json"]
    on_gpu = graft.changed(**emulated)
    scores = [on_gpu(*scoring, "--target=cuda").stdout, graft(*scoring).stdout]
    assert json.loads(scores[0])["classes"] == json.loads(scores[1])["classes"]
    predicting = ["predict", gpus, data / "rust/0.png", "--json"]
    expected = json.loads(graft(*predicting).stdout)[0]["classes"][0]
    actual = json.loads(on_gpu(*predicting, "--target=cuda").stdout)[0]["classes"][0]
    assert actual["name"] == expected["name"]
    assert actual["confidence"] == pytest.approx(expected["confidence"], rel=1e-4)
