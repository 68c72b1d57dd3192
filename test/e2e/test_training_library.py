"""A small distillation library, driven from C99 on each kind of target."""

import functools
import platform
import subprocess

import pytest
from harness import ROOT, Graft

PROGRAMS = ROOT / "test/e2e/programs"
EMULATED_NVCC = ROOT / "test/cuda/emulation/nvcc"
MODELS = [
    PROGRAMS / "student.graft",
    "--mode=training",
    "--dim=batch=8",
    "--set=distillation.relation_weight=1",
    "--teacher",
    PROGRAMS / "teacher.graft",
]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
TARGETS = ["x86-64-linux", "aarch64-linux", "cuda"]
BF16 = {
    "x86-64-linux-bf16": ["--target=x86-64-linux", "--precision=bf16"],
    "cuda-bf16": ["--target=cuda", "--cuda-arch=sm_90", "--precision=bf16"],
}


def output_of(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.splitlines()


@pytest.fixture(scope="module")
def learn(tmp_path_factory):
    """`learn(target, action, origin)` gives the lines that learn.c prints, on the states that
    were saved by the target `origin`."""
    root = tmp_path_factory.mktemp("learn")
    graft = Graft(cache=root / "cache")
    graft.environment |= {"NVCC": str(EMULATED_NVCC), "EMULATION_OPTIMISATION": "1"}

    @functools.cache
    def build(target):
        options = BF16.get(target, [f"--target={target}"])
        graft("compile", *MODELS, "-o", root / target, "--name=net", *options)
        files = ["-I.", PROGRAMS / "learn.c", "libnet.a", "-o", "learn"]
        if target.startswith("cuda"):
            output_of(EMULATED_NVCC, "-Xcompiler", ",".join(STRICT), *files, cwd=root / target)
            return []
        machine = target.partition("-linux")[0].replace("-", "_")
        output_of(
            f"{machine}-linux-gnu-gcc", *STRICT, *files, "-lm", "-lpthread", cwd=root / target
        )
        native = machine == platform.machine()
        return [] if native else [f"qemu-{machine}", "-L", f"/usr/{machine}-linux-gnu"]

    @functools.cache
    def run(target, action, origin):
        return output_of(*build(target), "./learn", action, f"../{origin}.saved", cwd=root / target)

    return run


@pytest.mark.parametrize("target", [*TARGETS, *BF16])
def test_student_learns_and_resumes_exactly(learn, target):
    untrained, first, last, trained, resuming = learn(target, "train", target)
    assert float(untrained) < 0.7 and float(trained) > 0.95
    for before, after in zip(first.split(), last.split(), strict=True):
        assert 0 < float(after) < 0.7 * float(before)
    assert resuming == "repeats"


@pytest.mark.parametrize("target", TARGETS[1:])
def test_targets_agree_and_share_saved_states(learn, target):
    origin = TARGETS[0]
    theirs, ours = (learn(each, "train", each)[1].split() for each in (origin, target))
    assert list(map(float, ours)) == pytest.approx(list(map(float, theirs)), rel=1e-4)
    assert float(learn(target, "resume", origin)[0]) > 0.95


@pytest.mark.parametrize("target", BF16)
def test_bf16_follows_fp32_and_shares_its_states(learn, target):
    origin = TARGETS[0]
    theirs, ours = (
        list(map(float, learn(each, "train", each)[1].split())) for each in (origin, target)
    )
    assert ours != theirs and ours == pytest.approx(theirs, rel=2e-2)
    assert float(learn(target, "resume", origin)[0]) > 0.95


def test_fp16_is_refused(graft, tmp_path):
    refusal = graft.refusal("compile", *MODELS, "-o", tmp_path, "--target=cuda", "--precision=fp16")
    assert "fp32" in refusal and "--precision" in refusal
