"""The host's side of a CUDA library, as a C program and `graft run` meet it."""

import numpy as np
import pytest
from toolchains import EMULATED_NVCC, PROGRAMS, cuda_options, execute, real_nvcc, succeed

MODEL = PROGRAMS / "runtime.graft"
OPTIONS = ["--name=model", *cuda_options("fp32", 90)]


@pytest.fixture(scope="module")
def emulated(graft_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulated")
    graft_for("emulation")("compile", MODEL, "-o", folder, *OPTIONS)
    for name in ("runtime", "create"):
        succeed(EMULATED_NVCC, "-I.", PROGRAMS / f"{name}.c", "libmodel.a", "-o", name, cwd=folder)
    return folder


@pytest.mark.parametrize(
    "scenario",
    [
        "changing-pointers",
        "order-across-streams",
        "states-follow-queued-work",
        "steady-state",
        "callers-capture",
        "another-device-is-current",
        "every-failure",
    ],
)
def test_scenario(emulated, scenario):
    succeed(emulated / "runtime", scenario)


@pytest.mark.parametrize(
    ("variables", "answer"),
    [
        ({"EMULATION_DEVICE": "sm_90"}, "a context"),
        ({"EMULATION_DEVICE": "sm_87"}, "no context: the GPU is older"),
        ({"EMULATION_DEVICE": "none"}, "no context: the NVIDIA driver finds no GPU"),
        ({"EMULATION_DEVICE": "no-driver"}, "no context: there is no NVIDIA driver"),
        ({"EMULATION_FAILING_CALL": 1}, "no context: cudaErrorUnknown"),
    ],
    ids=str,
)
def test_create_says_what_is_missing(emulated, variables, answer):
    assert succeed(emulated / "create", **variables).stdout.startswith(answer)


@pytest.mark.parametrize("target", ["host", "cuda"])
def test_index_out_of_range_is_a_status(graft_for, tmp_path, target):
    model, options = PROGRAMS / "indices.graft", ["--name=model", f"--target={target}"]
    graft_for("emulation")("compile", model, "-o", tmp_path, *options)
    compiler = EMULATED_NVCC if target == "cuda" else "clang-22"
    succeed(compiler, "-I.", PROGRAMS / "indices.c", "libmodel.a", "-o", "indices", cwd=tmp_path)
    succeed(tmp_path / "indices")


def test_real_build_fails_cleanly_without_a_gpu(graft_for, tmp_path):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    graft, folder = graft_for("gpu", **hidden), tmp_path / "out"
    graft("compile", MODEL, "-o", folder, *OPTIONS)
    succeed(real_nvcc(), "-I.", PROGRAMS / "create.c", "libmodel.a", "-o", "create", cwd=folder)
    answer = succeed(folder / "create", **hidden).stdout.strip()
    assert answer.startswith("no context: ") and "NVIDIA driver" in answer

    np.save(tmp_path / "x.npy", np.zeros((1, 8, 6, 6), np.float32))
    refusal = graft.refusal("run", folder, "--input", tmp_path / "x.npy", "-o", tmp_path / "y")
    assert answer.removeprefix("no context: ") in refusal


def test_self_check_passes_until_the_weights_are_wrong(graft_for, tmp_path):
    graft_for("nothing")("compile", MODEL, "-o", tmp_path, *OPTIONS)
    command = ["make", "all", "check", f"NVCC={EMULATED_NVCC}"]
    succeed(*command, cwd=tmp_path)
    weights = tmp_path / "model.weights"
    (np.fromfile(weights, np.float32) * np.float32(1.01)).tofile(weights)
    spoilt = execute(*command, cwd=tmp_path)
    assert spoilt.returncode != 0 and "DIFFERS" in spoilt.stdout


def test_makefile_builds_with_real_nvcc(graft_for, tmp_path):
    graft_for("nothing")("compile", MODEL, "-o", tmp_path, *OPTIONS)
    succeed("make", "all", "model_check", f"NVCC={real_nvcc()}", cwd=tmp_path)
    result = execute("./model_check", cwd=tmp_path, CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1 and "NVIDIA driver" in result.stdout + result.stderr
