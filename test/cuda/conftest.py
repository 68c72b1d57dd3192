"""Fixtures shared by the CUDA tests. Plain helpers are in toolchains.py."""

import os

import pytest
from harness import Graft
from toolchains import EMULATED_NVCC, FULL, real_nvcc

os.environ["OMP_NUM_THREADS"] = "1"  # The tests themselves run in parallel.


@pytest.fixture(scope="session")
def graft_for(tmp_path_factory):
    """`graft_for(device, **variables)` is the program, building for the "emulation" or the "gpu",
    or with "nothing" writing only sources."""

    def make(device, **variables):
        graft = Graft(cache=tmp_path_factory.getbasetemp() / "cache")
        if device == "nothing":
            graft.environment |= {"NVCC": "", "PATH": ""}
        else:
            graft.environment["NVCC"] = real_nvcc() if device == "gpu" else str(EMULATED_NVCC)
        # `verify` makes two contexts, which take an order each and must give the same bytes.
        order = "shuffle:1,reverse" if FULL else "forward,reverse"
        graft.environment |= {"EMULATION_ORDER": order, **variables}
        return graft

    return make
