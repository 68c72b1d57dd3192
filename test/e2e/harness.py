"""Drives the graft program and the oracle that it is compared with."""

import copy
import os
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# PyTorch's threads spin, which takes minutes when another test shares the processors.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when ONNX Runtime loads.
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GRAFT", ROOT / "build/bin/graft")).resolve()


class Graft:
    def __init__(self, cache):
        self.environment = {**os.environ, "GRAFT_CACHE_DIR": str(cache)}

    def changed(self, **variables):
        """The program, with these environment variables too."""
        program = copy.copy(self)
        program.environment = self.environment | {key: str(text) for key, text in variables.items()}
        return program

    def attempt(self, *arguments, **options):
        """The finished process, whatever its exit status."""
        command = [PROGRAM, *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(command, env=self.environment, text=True, check=False, **options)

    def __call__(self, *arguments, **options):
        """The finished process, which must have succeeded."""
        result = self.attempt(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result

    def refusal(self, *arguments, **options):
        """The one message of a command that must be refused."""
        result = self.attempt(*arguments, **options)
        assert result.returncode in (1, 2), f"exit status {result.returncode}: {result.stderr}"
        assert result.stderr.count("graft: error: ") == 1, result.stderr
        return result.stderr

    def run(self, model, inputs, *options):
        """`graft run` on arrays by input name. Gives arrays by output file name, less `.npy`."""
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            arguments = []
            for index, (name, array) in enumerate(inputs.items()):
                np.save(folder / f"{index}.npy", array)
                arguments += ["--input", f"{name}={folder}/{index}.npy"]
            self("run", model, *arguments, "-o", folder / "out", *options)
            return {path.stem: np.load(path) for path in (folder / "out").iterdir()}


def limited_to(memory_bytes):
    """A `preexec_fn` that caps a process's memory, and ends it if it hangs at work."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return limit


def run_onnxruntime(model, inputs):
    """Arrays by output name, with ONNX Runtime's own rewrites switched off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def random_array(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def relative_error(actual, expected):
    """The largest difference over the largest expected magnitude. NaN if either holds one."""
    assert actual.shape == expected.shape
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    return np.abs(actual - expected).max(initial=0) / (np.abs(expected).max(initial=0) or 1)


def assert_close(actual, expected, tolerance=1e-4):
    """Both are arrays by name."""
    assert actual.keys() == expected.keys()
    for name in expected:
        assert relative_error(actual[name], expected[name]) <= tolerance, name


def contents(folder):
    """The bytes of each file, by name."""
    return {path.name: path.read_bytes() for path in folder.iterdir()}
