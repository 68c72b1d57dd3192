"""Seeded random graphs, against the interpreter and against ONNX Runtime."""

import os
from subprocess import check_output

import numpy as np
import onnx
from harness import PROGRAM, run_onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as LacksKernel

TOLERANCE = 1e-4


def seeds(usual):
    """GRAFT_RANDOM_GRAPHS asks for another number of them."""
    return range(int(os.environ.get("GRAFT_RANDOM_GRAPHS", usual)))


def inputs_of(file, seed):
    generator, inputs = np.random.default_rng(seed), {}
    for value in onnx.load(file).graph.input:
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        noise = generator.uniform(-1, 1, [size.dim_value for size in tensor.shape.dim])
        whole = np.abs(noise * 9) if dtype.kind == "u" else noise * 9
        inputs[value.name] = (noise if dtype.kind == "f" else whole).astype(dtype)
    return inputs


def check(graft, seed, folder, *options):
    """Gives whether ONNX Runtime could run the graph, which lacks many ops for doubles."""
    text, file = folder / "graph.graft", folder / "graph.onnx"
    text.write_bytes(check_output([PROGRAM.with_name("random_graph"), str(seed)]))
    graft("verify", text, *options)
    exported = graft.attempt("export", text, "-o", file)
    if "ONNX has no such op" in exported.stderr:
        return False
    assert exported.returncode == 0, exported.stderr
    inputs = inputs_of(file, seed)
    try:
        expected = run_onnxruntime(file, inputs)
    except LacksKernel:
        return False
    actual = graft.run(file, inputs, *options)
    for name, wanted in expected.items():
        if wanted.dtype.kind == "f":
            allowed = TOLERANCE * max(1, np.abs(wanted).max())
            np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=allowed, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], wanted, err_msg=name)
    return True
