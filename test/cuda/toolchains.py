"""The two ways to build a .cu file, and what to build."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
EMULATED_NVCC = HERE / "emulation/nvcc"
FULL = os.environ.get("GRAFT_CUDA_TESTS") == "full"

SMALL_MODELS = HERE.parent / "e2e/programs"
SMALL_DISTILLATION = [
    SMALL_MODELS / "student.graft",
    "--teacher",
    SMALL_MODELS / "teacher.graft",
    "--dim=batch=64",
]

LIT = HERE.parent / "lit"
# Each file that lit verifies on the processors, with the options that it gives.
LIT_OPTIONS = {
    str(path.relative_to(LIT)): found[1].split()
    for path in sorted(LIT.rglob("*.graft"))
    if (found := re.search(r"RUN: %verify %s(.*)", path.read_text()))
}
assert LIT_OPTIONS
# One for each tensor-core instruction, and one without.
BUILDS = [("fp32", 87), ("fp16", 75), ("fp16", 90), ("bf16", 90)]
# Batch statistics belong to training, which is refused in fp16, and tested whole in bf16.
LIT_BUILDS = [
    (file, build)
    for file in LIT_OPTIONS
    for build in BUILDS
    if build[0] == "fp32" or "moments(" not in (LIT / file).read_text()
]


def real_nvcc():
    found = shutil.which(os.environ.get("NVCC", "nvcc"))
    assert found, "these tests need nvcc; `make test` installs it"
    return found


def execute(*command, cwd=None, **variables):
    """The finished process, whatever its exit status."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    words = list(map(str, command))
    return subprocess.run(
        words, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )


def succeed(*command, **options):
    result = execute(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def find_gpu():
    """The first GPU's architecture as a number, or 0. Jetsons' nvidia-smi gives it too."""
    if not shutil.which("nvidia-smi"):
        return 0
    result = execute("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader", "--id=0")
    digits = result.stdout.strip().replace(".", "")
    return int(digits) if digits.isdigit() else 0


GPU = find_gpu()


def cuda_options(precision, architecture):
    return ["--target=cuda", f"--precision={precision}", f"--cuda-arch=sm_{architecture}"]


def built_in_options(batch, height, width):
    return [f"--dim=batch={batch}", f"--dim=height={height}", f"--dim=width={width}"]


def on_each_device(*cases):
    """Parametrises `device`, `precision`, `architecture` and `case` from rows of the last three.

    Every row runs on the emulation, and on the GPU if there is one that is new enough.
    """
    rows = [("emulation", *row) for row in cases]
    rows += [("gpu", *row) for row in cases if row[1] <= GPU]
    return pytest.mark.parametrize(("device", "precision", "architecture", "case"), rows, ids=str)
