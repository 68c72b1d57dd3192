"""Fixtures shared by the end-to-end tests. Plain helpers are in harness.py."""

import functools
import subprocess

import pytest
import runs
from harness import ROOT, Graft, limited_to, run_onnxruntime
from onnx_graphs import Graph, assert_same, export_checked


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
def check(graft, tmp_path):
    """`check(graph)` compares every output with ONNX Runtime's, or with `expected`. Exporting again
    comes first: it tells a fault of the importer from one of the kernels."""

    def compare(graph, expected=None):
        model = graph.save(tmp_path)
        expected = expected or run_onnxruntime(model, graph.feeds)
        again = export_checked(graft, model, tmp_path / "again.onnx")
        assert_same(run_onnxruntime(again, graph.feeds), expected)
        assert_same(graft.run(model, graph.feeds), expected)

    return compare


@pytest.fixture
def refusal(graft, tmp_path):
    """`refusal(model, *options)` is the message for a `Graph` or a file that cannot be read. It
    must come within a gigabyte of memory."""

    def refuse(model, *options):
        path = model.save(tmp_path) if isinstance(model, Graph) else model
        message = graft.refusal("opt", path, *options, preexec_fn=limited_to(1 << 30))
        assert str(path) in message
        return message

    return refuse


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


@pytest.fixture(scope="session")
def leaves(tmp_path_factory):
    """Class folders of drawn pictures."""
    return runs.draw(tmp_path_factory.mktemp("leaves"))


@pytest.fixture(scope="session")
def trained(graft, leaves, tmp_path_factory):
    """A finished run of the tiny classifier, of three epochs."""
    run = tmp_path_factory.mktemp("runs") / "trained"
    graft(*runs.training(leaves, run, "--epochs=3"))
    return run


@pytest.fixture(scope="session")
def faulty(graft, tmp_path_factory):
    """`faulty(fault, sync)` is the program with a fault at that sync. With a checkpoint at each
    step, 1 to 7 begin the run, 8 to 15 are four steps, and 16 to 21 end the first epoch."""
    library = tmp_path_factory.mktemp("fault") / "fault.so"
    subprocess.run(
        ["clang-22", "-shared", "-fPIC", ROOT / "test/e2e/fault.c", "-o", library], check=True
    )
    return lambda fault, sync: graft.changed(LD_PRELOAD=library, FAULT=int(fault), FAULT_AT=sync)
