"""Fixtures shared by the end-to-end tests. Plain helpers are in harness.py."""

import functools

import pytest
from harness import Graft


@pytest.fixture(scope="session")
def graft(tmp_path_factory):
    """The program, with a kernel cache that starts empty."""
    return Graft(cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """`exported(name, exporter="torchscript", batch=1, size=(224, 224))` is an ONNX file of one of
    tools/networks.py's networks. Each is written once."""
    import networks  # PyTorch is slow to load, and most tests do without it.

    @functools.cache
    def export(name, exporter, batch, size):
        path = tmp_path_factory.mktemp(name) / f"{name}.onnx"
        networks.export(networks.calibrated(name), path, (batch, 3, *size), exporter)
        return path

    def with_defaults(name, exporter="torchscript", batch=1, size=(224, 224)):
        return export(name, exporter, batch, size)

    return with_defaults


@pytest.fixture
def text_model(tmp_path):
    """`text_model(body)` is a text IR file that holds `body` after the version line."""

    def write(body):
        path = tmp_path / "model.graft"
        path.write_text(f"graft 1\n{body}")
        return path

    return write


@pytest.fixture(scope="session")
def scaler(tmp_path_factory):
    """A text IR file for y = 2 x, on f32[1,2,3]."""
    path = tmp_path_factory.mktemp("scaler") / "scaler.graft"
    path.write_text("""graft 1
        entry "run" {
          %x = input {name = "x"} : f32[1,2,3]
          %two = constant 2 : f32[]
          %y = mul(%x, %two)
          output(%y) {name = "y"}
        }""")
    return path


@pytest.fixture(scope="session")
def compiled_scaler(graft, scaler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    graft("compile", scaler, "-o", folder)
    return folder
