"""What the real nvcc makes of emitted CUDA, and what the sources show without being run."""

import itertools
import json
import re

import pytest
from toolchains import (
    BUILDS,
    FULL,
    LIT,
    LIT_BUILDS,
    SMALL_DISTILLATION,
    built_in_options,
    cuda_options,
    real_nvcc,
    succeed,
)

from built_ins import BUILT_INS

# A batch and a build. The usual few hold each precision on both architectures.
EVERY_FORM = itertools.product([1, 64], itertools.product(["fp32", "fp16", "bf16"], [87, 90]))
USUAL_FORMS = [
    (1, ("fp16", 90)),
    (64, ("fp16", 90)),
    (1, ("fp16", 87)),
    (1, ("fp32", 87)),
    (64, ("fp32", 90)),
    (64, ("bf16", 87)),
    (1, ("bf16", 90)),
]


@pytest.fixture
def sources(graft_for, tmp_path):
    """`sources(model, build, *options)` is the text of model.cu, which lies in `tmp_path`."""

    def write(model, build, *options):
        graft = graft_for("nothing")
        graft("compile", model, "-o", tmp_path, "--name=model", *cuda_options(*build), *options)
        return (tmp_path / "model.cu").read_text()

    return write


def compile_for_gpu(folder, architecture):
    """Requires no warning and no spill. Gives the PTX of each kernel."""
    flags = ["-std=c++17", "-O3", f"-arch=sm_{architecture}", "-Werror=all-warnings"]
    report = succeed(real_nvcc(), *flags, "-Xptxas=-v", "--keep", "-c", "model.cu", cwd=folder)
    kernels = (folder / "model.ptx").read_text().split(".entry ")[1:]
    spills = re.findall(r"(\d+) bytes spill stores, (\d+) bytes spill loads", report.stderr)
    assert len(spills) >= len(kernels) > 0
    assert set(spills) == {("0", "0")}, report.stderr
    # The runtime lets a kernel start before the one before it has ended.
    for kernel in kernels if architecture >= 90 else []:
        before, wait, _ = kernel.partition("griddepcontrol.wait")
        assert wait and not re.search(
            r"\b(st|atom|red)\.(volatile\.)?global|call.*\n.*_part", before
        )
    return kernels


@pytest.mark.parametrize(("file", "build"), LIT_BUILDS, ids=str)
def test_lit_file_compiles(sources, tmp_path, file, build):
    sources(LIT / file, build)
    compile_for_gpu(tmp_path, build[1])


@pytest.mark.parametrize(("architecture", "shape"), [(75, "m8n8k16"), (90, "m16n8k32")])
def test_int8_layers_use_the_tensor_cores(sources, tmp_path, architecture, shape):
    sources(LIT / "passes/quantised.graft", ("int8", architecture))
    assert (
        f"mma.sync.aligned.{shape}.row.col.s32.u8.s8" in compile_for_gpu(tmp_path, architecture)[0]
    )


@pytest.mark.parametrize(("batch", "build"), list(EVERY_FORM) if FULL else USUAL_FORMS, ids=str)
@pytest.mark.parametrize("name", BUILT_INS)
def test_built_in_does_not_spill(sources, tmp_path, name, batch, build):
    sources(name, build, *built_in_options(batch, 224, 224))
    kernels = compile_for_gpu(tmp_path, build[1])
    assert any("mma.sync" in kernel for kernel in kernels) == (build[0] != "fp32")


@pytest.mark.parametrize("name", ["distillation", *(BUILT_INS if FULL else [])])
def test_training_does_not_spill(sources, tmp_path, name):
    model, *options = SMALL_DISTILLATION if name == "distillation" else [name]
    sources(model, ("fp32", 90), "--mode=training", *options)
    compile_for_gpu(tmp_path, 90)


@pytest.mark.parametrize(
    ("batch", "build"), [*((1, build) for build in BUILDS), (64, ("fp16", 90))], ids=str
)
def test_mobilenet_v3_small_takes_at_most_35_launches(sources, tmp_path, batch, build):
    sources("mobilenet_v3_small", build, *built_in_options(batch, 224, 224))
    (entry,) = json.loads((tmp_path / "model.json").read_text())["entries"]
    assert entry["step_count"] <= 35


@pytest.mark.parametrize("build", [("fp32", 87), ("fp16", 90)], ids=str)
def test_attention_keeps_no_matrix_of_scores(sources, tmp_path, build):
    tokens = 1024
    model = tmp_path / "attention.graft"
    model.write_text(f"""graft 1
        entry "run" {{
          %x = input {{name = "x"}} : f32[1,{tokens},16]
          %keys = transpose(%x) {{order = [0,2,1]}}
          %scores = matmul(%x, %keys)
          %weights = softmax(%scores) {{axis = 2}}
          %y = matmul(%weights, %x)
          output(%y) {{name = "y"}}
        }}""")

    def arena_bytes(*options):
        return int(re.search(r"arenaBytes = (\d+)", sources(model, build, *options))[1])

    assert arena_bytes() < tokens**2 / 4 < tokens**2 <= arena_bytes("--no-fuse=attention")
