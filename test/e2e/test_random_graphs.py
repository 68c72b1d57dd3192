"""Random graphs on each processor. docs/ir.md gives the longer mode."""

import pytest
import random_graphs


@pytest.mark.parametrize("seed", random_graphs.seeds(12))
@pytest.mark.parametrize("target", ["host", "aarch64-linux", "armv7-linux"])
def test_random_graph(graft, tmp_path, record_property, target, seed):
    compared = random_graphs.check(graft, seed, tmp_path, f"--target={target}")
    record_property("onnxruntime", compared)
