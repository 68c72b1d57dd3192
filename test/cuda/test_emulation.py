"""The emulation computes what CUDA would, and shows the mistakes that it is there to show."""

import numpy as np
import pytest
from toolchains import EMULATED_NVCC, PROGRAMS, execute, succeed

PLACES = np.arange(256.0)


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    program = tmp_path_factory.mktemp("kernels") / "kernels"
    succeed(EMULATED_NVCC, PROGRAMS / "kernels.cu", "-o", program)
    return program


def values(*command, order="forward,reverse"):
    """A row for each of two contexts."""
    lines = succeed(*command, EMULATION_ORDER=order).stdout.splitlines()
    return np.array([line.split() for line in lines], dtype=float)


@pytest.mark.parametrize("order", ["forward", "reverse", "shuffle:3"])
def test_shuffles_barriers_and_votes(kernels, order):
    expected = np.repeat([PLACES[:128].sum(), PLACES[128:].sum() + 1], 128)
    assert (values(kernels, "sums", order=order) == expected).all()


@pytest.mark.parametrize(("precision", "spacing"), [("fp16", 2), ("bf16", 16)])
def test_halves_round_ties_to_even(kernels, precision, spacing):
    assert (values(kernels, precision) == 2048 + np.round(PLACES / spacing) * spacing).all()


@pytest.mark.parametrize("other", ["reverse", "shuffle:3"])
def test_a_race_shows_in_the_second_context(kernels, other):
    first, second = values(kernels, "race", order=f"forward,{other}")
    assert (first == 5).all() and np.isnan(second).any()


@pytest.mark.parametrize("arguments", [["stale-shared"], ["sums", "no-upload"]], ids=str)
def test_unwritten_memory_is_nan(kernels, arguments):
    assert np.isnan(values(kernels, *arguments)).all()


def test_nothing_runs_until_the_host_waits(kernels):
    assert (values(kernels, "sums", "no-wait") == PLACES).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("past-global", "heap-buffer-overflow"),
        ("past-shared", "global-buffer-overflow"),
        ("misaligned", "requires 16 byte alignment"),
        ("early-exit", "only 100 of 128 threads reach the barrier"),
        ("two-barriers", "divergent barrier"),
        ("half-shuffle", "only 16 lanes reach the warp operation"),
        ("sums host-operand", "is not device memory"),
        ("sums host-read", "use-after-poison"),
        ("sums leak", "2 allocations, streams, events or graphs leaked"),
    ],
)
def test_mistake_ends_the_program(kernels, arguments, message):
    result = execute(kernels, *arguments.split())
    assert result.returncode != 0 and message in result.stderr


@pytest.mark.parametrize(
    ("mistake", "error"),
    [("large-block", "cudaErrorInvalidConfiguration"), ("wrong-kind", "cudaErrorInvalidValue")],
)
def test_mistake_is_an_error_code(kernels, mistake, error):
    assert error in succeed(kernels, "sums", mistake).stderr
