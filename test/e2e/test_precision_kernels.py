"""Integer and half-precision kernels, for each instruction set, against ONNX Runtime."""

from pathlib import Path

import layer_graphs
import pytest
import random_graphs

X86 = "--target=x86-64-linux+"
ARM = "--target=aarch64-linux"
A72, A76 = (f"--emulator=qemu-aarch64 -cpu cortex-{core}" for core in ("a72", "a76"))
BUILDS = {
    "int8": ["host", "avx512vnni", "avx512", "avxvnni", "avx2", "a76", "a72"],
    "bf16": ["host", "avx2", "a72"],
    "fp16": ["host", "a76", "a72"],
}
CASES = [(precision, build) for precision, builds in BUILDS.items() for build in builds]
FLAGS = {"avx512vnni": "avx512_vnni", "avx512": "avx512bw", "avxvnni": "avx_vnni", "avx2": "avx2"}


def options_for(build):
    if build in FLAGS:
        if FLAGS[build] not in Path("/proc/cpuinfo").read_text().split():
            pytest.skip(f"this processor lacks {build}")
        return [X86 + build]
    return {"host": [], "a72": [ARM, A72], "a76": [ARM, A76]}[build]


@pytest.mark.parametrize("number", random_graphs.seeds(8))
@pytest.mark.parametrize(("precision", "build"), CASES)
def test_random_layers(graft, tmp_path, precision, build, number):
    seed = number * len(CASES) + CASES.index((precision, build))
    layer_graphs.check(graft, seed, tmp_path, precision, *options_for(build))
