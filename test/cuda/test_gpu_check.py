"""The folder that tools/write_gpu_check.py writes, as far as it can go without a GPU."""

import json
import shutil
import sys

import pytest
import torch
from harness import ROOT
from toolchains import EMULATED_NVCC, execute, real_nvcc, succeed

import networks
from built_ins import BUILT_INS
from gpu_check.cases import Case
from gpu_check.peer import MODES
from gpu_check.results import SPEED, Results


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu_check")
    options = ["--network=dcfen", "--size=32", "--batch=3", "--precision=fp16", "--precision=fp32"]
    succeed(sys.executable, ROOT / "tools/write_gpu_check.py", folder, *options)
    return folder


@pytest.fixture
def check(written, tmp_path):
    """`check(*arguments)` runs a copy of the folder, and gives its process and its results."""
    shutil.copytree(written, tmp_path, dirs_exist_ok=True)
    # They stand in front of the real packages, which the folder must do without.
    for package in ("torchvision", "safetensors", "onnx"):
        (tmp_path / f"{package}.py").write_text("raise ImportError")

    def run(*arguments, nvcc=EMULATED_NVCC):
        command = [sys.executable, tmp_path / "check.py", "--jobs=1", *arguments]
        process = execute(*command, cwd="/", NVCC=nvcc, CUDA_VISIBLE_DEVICES="")
        assert not process.stderr
        return process, json.loads((tmp_path / "results.json").read_text())

    return run


def test_values_pass_and_the_rest_is_said_not_to_be_done(check, tmp_path):
    process, results = check()
    assert process.returncode == 3 and not results["failures"]
    assert [0 < row["Error"] <= row["Allowed"] for row in results["rows"]] == [True, True]
    assert "NOT DONE: racecheck, PyTorch finds no GPU: dcfen-3-fp16" in process.stdout
    assert "Milliseconds" not in process.stdout

    logits = tmp_path / "networks/dcfen.logits.pt"
    torch.save(torch.load(logits) * 1.001, logits)
    process, results = check("values", "--precision=fp32")
    assert process.returncode == 1 and "FAILED: values, dcfen-3-fp32" in process.stdout


def test_int8_passes_until_the_padding_is_wrong(tmp_path):
    options = ["--network=dcfen", "--size=32", "--batch=3", "--precision=int8"]
    succeed(sys.executable, ROOT / "tools/write_gpu_check.py", tmp_path, *options)
    command = [sys.executable, tmp_path / "check.py", "build", "values"]
    succeed(*command, NVCC=EMULATED_NVCC, CUDA_VISIBLE_DEVICES="")
    source = tmp_path / "sources/dcfen-3-int8/model.cu"
    assert "Pack<int8_t, 8> columns" in source.read_text()
    source.write_text(source.read_text().replace("[offset]) : fill", "[offset]) : 0"))
    result = execute(*command, NVCC=EMULATED_NVCC, CUDA_VISIBLE_DEVICES="")
    assert "FAILED: values, dcfen-3-int8" in result.stdout


def test_gradients_pass_until_an_activation_is_wrong(tmp_path):
    options = ["--network=train_dcfen", "--size=48", "--batch=4"]
    succeed(sys.executable, ROOT / "tools/write_gpu_check.py", tmp_path, *options)
    command = [sys.executable, tmp_path / "check.py", "values"]
    succeed(*command, "build", NVCC=EMULATED_NVCC, CUDA_VISIBLE_DEVICES="")
    networks = tmp_path / "built_ins.py"
    networks.write_text(networks.read_text().replace("nn.Hardswish", "nn.SiLU"))
    assert "FAILED: values, train_dcfen-4-fp32" in execute(*command, CUDA_VISIBLE_DEVICES="").stdout


def test_training_is_given_in_pictures_a_second():
    case = Case("train_dcfen", 64, "fp32")
    results = Results({}, [case])
    results.row(case).update(zip(MODES, (16.0, 8.0, 10.0), strict=True), Graft=4.0)
    assert "| train_dcfen | 64 | fp32 | 16000 | 4000 | 8000 | 6400 | 2.5 |" in results.text()
    assert not results.means()


def test_real_nvcc_builds_the_harness(check):
    _, results = check("build", "values", "--precision=fp16", nvcc=real_nvcc())
    (failure,) = results["failures"]
    assert failure.startswith("values, ") and "NVIDIA driver" in failure


def test_nothing_starts_once_time_is_up(check):
    process, results = check("build", "--seconds=0")
    assert process.returncode == 3 and list(results["not_done"]) == ["build, out of time"]


def test_speed_is_over_the_best_mode_and_needs_them_all():
    cases = [Case(name, 1, "fp16") for name in "abc"]
    results = Results({}, cases)
    for case, times in zip(cases, [(9, 2, 3), (9, 12, 8), (50, 40)], strict=True):
        results.row(case).update(zip(MODES, times, strict=False), Graft=1.0)
    assert [row.get(SPEED) for row in results.rows_with_speeds()] == [2, 8, None]
    assert "| geometric mean of 2 | 1 | fp16 |  |  |  |  | 4 |" in results.text()


@pytest.mark.parametrize("name", ["mobilenet_v3_small", "mobilenet_v3_large"])
def test_mobilenet_is_torchvisions(name):
    theirs, ours = networks.calibrated(name), BUILT_INS[name]().eval()
    ours.load_state_dict(theirs.state_dict())
    pictures = torch.randn(2, 3, 64, 64)
    torch.testing.assert_close(ours(pictures), theirs(pictures), rtol=1e-4, atol=1e-5)
