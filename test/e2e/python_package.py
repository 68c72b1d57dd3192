"""What the tests of the Python package share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import graft


@pytest.fixture(scope="module", autouse=True)
def kernel_cache(request):
    """The package shares the cache of the program's fixture, which also is named `graft`."""
    with pytest.MonkeyPatch.context() as patch:
        cache = request.getfixturevalue("graft").environment["GRAFT_CACHE_DIR"]
        patch.setenv("GRAFT_CACHE_DIR", cache)
        yield


def start_python(*arguments, **options):
    """Another interpreter, which finds the same package."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(Path(graft.__file__).parents[1])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def run_python(*arguments, **options):
    """What it prints. It must succeed, and say nothing else."""
    with start_python(*arguments, **options) as process:
        try:
            printed, errors = process.communicate(timeout=300)
        finally:
            process.kill()
    assert (process.returncode, errors) == (0, "")
    return printed
