"""Runs one node test through generated code, and judges it."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from node_tests.cases import Case

# Those of ONNX's own runner, unless a test has its own.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-7
BFLOAT16_TOLERANCE = 2**-6
# The inverse DFT's tests expect up to 2e-7 where the answer is 0: the noise of NumPy's own FFT.
NOISY_TESTS, NOISY_TOLERANCE = ("dft_inverse", "dft_inverse_opset19"), 1e-6
SECONDS_FOR_ONE_TEST = 300
ERROR_PREFIX = "graft: error: "


class Verdict(StrEnum):
    PASS = "pass"
    REFUSED = "refused"
    WRONG = "wrong"
    CRASH = "crash"


@dataclass(frozen=True)
class Outcome:
    case: Case
    verdict: Verdict
    message: str = ""


def difference(
    actual: NDArray[Any],
    expected: NDArray[Any],
    relative: float = RELATIVE_TOLERANCE,
    absolute: float = ABSOLUTE_TOLERANCE,
) -> str | None:
    """Integers and booleans must be equal."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype.kind == "f":
        wide = actual.astype(np.float64), expected.astype(np.float64)
        agrees = np.isclose(*wide, relative, absolute, equal_nan=True)
    else:
        agrees = actual == expected
    if agrees.all():
        return None
    first = tuple(np.argwhere(~agrees)[0].tolist())
    return (
        f"has {actual[first]} for {expected[first]} at {list(first)}; "
        f"{np.count_nonzero(~agrees)} of {expected.size} differ"
    )


def judge(case: Case, printed: str) -> Outcome:
    """`graft run` prints `wrote FILE: TYPE` for each output, in order."""
    files = [line.removeprefix("wrote ").rpartition(": ")[0] for line in printed.splitlines()]
    expected = case.arrays("output")
    if not len(files) == len(expected) == len(case.model.graph.output):
        return Outcome(case, Verdict.WRONG, "its outputs are not those that the test has")
    absolute = NOISY_TOLERANCE if case.name in NOISY_TESTS else case.test.atol
    for file, port in zip(files, case.model.graph.output, strict=True):
        coarse = port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16
        relative = max(case.test.rtol, BFLOAT16_TOLERANCE if coarse else 0)
        if fault := difference(np.load(file), expected[port.name], relative, absolute):
            return Outcome(case, Verdict.WRONG, f"'{port.name}' {fault}")
    return Outcome(case, Verdict.PASS)


def run_case(case: Case, program: Path, options: Sequence[str]) -> Outcome:
    model, feeds = case.bound()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        file = folder / "model.onnx"
        onnx.save(model, file)
        command = [str(program), "run", str(file), "-o", str(folder / "out"), *options]
        for index, (name, array) in enumerate(feeds.items()):
            np.save(folder / f"{index}.npy", array)
            command += ["--input", f"{name}={folder}/{index}.npy"]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, check=False, timeout=SECONDS_FOR_ONE_TEST
            )
        except subprocess.TimeoutExpired:
            return Outcome(case, Verdict.CRASH, f"it ran for over {SECONDS_FOR_ONE_TEST} s")
        if done.returncode == 0:
            return judge(case, done.stdout)
    # Only a message about the file is a refusal. Any other is a fault of the compiler or the code.
    _, refused, message = done.stderr.partition(f"{ERROR_PREFIX}{file}: ")
    if done.returncode in (1, 2) and refused:
        return Outcome(case, Verdict.REFUSED, " ".join(message.split()))
    return Outcome(case, Verdict.CRASH, f"exit status {done.returncode}: {done.stderr.strip()}")
