"""Compiling, training and evaluating from Python, and the examples of its page."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import manual
import numpy as np
import pytest
import runs
from harness import random_array, relative_error
from onnx_graphs import Graph, product
from PIL import Image
from python_package import kernel_cache, run_python, start_python  # noqa: F401

import graft

PREPROCESSING = {"mean": [0.5] * 3, "deviation": 0.25, "resize": "stretch", "filter": "bilinear"}
QUICK = {"batch": 8, "learning_rate": 0.03, "threads": 1, **PREPROCESSING}
QUICK["recipe"] = runs.MODEL.with_name("plain.toml")


@pytest.fixture
def program(request):
    return request.getfixturevalue("graft")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("option", [("dim", "rows=2"), ("precision", "fp8"), ("colour", "red")])
def test_errors_are_the_programs_messages(program, scaler, option, capsys):
    with pytest.raises(graft.Error) as refusal:
        graft.compile(scaler, **dict([option]))
    expected = program.refusal("compile", "-o", "out", "--{}={}".format(*option), "--", scaler)
    assert f"graft: error: {refusal.value}\n" == expected
    assert capsys.readouterr() == ("", "")


def test_notes_go_to_standard_error(capsys):
    model = product(["batch", 30]).model()
    graft.compile(model, quiet=True)
    assert capsys.readouterr() == ("", "")
    graft.compile(model.SerializeToString())
    assert "'batch' is taken as 1" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["--help", "-o x; $(y).graft", Path("dcfen"), "\udcff.graft"])
def test_names_of_files_stay_names(scaler, name):
    shutil.copy(scaler, name)
    assert graft.compile(name, output="-a.json").inputs[0].name == "x"
    assert graft.load("-a.json").inputs[0].name == "x"


def test_a_folder_may_hold_several_libraries(scaler):
    graft.compile(scaler, output="out", no_fuse=["gating", "attention"])
    assert graft.compile(product().model(), output="out", name="other").name == "other"
    assert graft.load("out/scaler.json").name == "scaler"


def test_a_library_for_another_machine(scaler):
    target = "aarch64-linux" if os.uname().machine == "x86_64" else "x86-64-linux"
    model = graft.compile(scaler, target=target, output="board")
    assert (model.manifest["target"], Path("board/libscaler.a").exists()) == (target, True)
    with pytest.raises(graft.Error, match="and this machine is"):
        model(random_array(1, 2, 3))
    with pytest.raises(graft.Error, match="output=FOLDER"):
        graft.compile(scaler, target=target)


def test_calibrating_on_arrays():
    g = Graph()
    g.Conv(g.input(1, 32, 8, 8), g.weights(32, 32, 3, 3))
    samples = random_array(16, 32, 8, 8)
    model = graft.compile(g.model(), precision="int8", calibrate={"x0": samples})
    assert model.manifest["precision"] == "i8"
    assert relative_error(model(samples[0]), graft.compile(g.model())(samples[0])) < 0.05


def test_labels_may_hold_commas():
    labels = ["blight, early", "healthy", "rôt"]
    assert graft.compile(runs.MODEL, labels=labels, **PREPROCESSING).labels == labels


def test_a_pytorch_module_is_compiled_as_it_evaluates_and_left_alone():
    import torch

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.dropout = torch.nn.BatchNorm1d(4), torch.nn.Dropout()
            self.frozen = torch.nn.Linear(4, 2).eval()

        def forward(self, left, right):
            return {"sum": left + right, "scores": self.frozen(self.dropout(self.norm(left)))}

    network, inputs = Network(), (torch.rand(3, 4), torch.rand(3, 4))
    model = graft.compile(network, (inputs[0], inputs[1].numpy()))
    assert [layer.training for layer in network.modules()] == [True, True, True, False]
    assert not network.norm.running_mean.any()
    expected = network.eval()(*inputs)
    for tensor, result in zip(model.outputs, model(right=inputs[1], left=inputs[0]), strict=True):
        assert relative_error(result, expected[tensor.name].detach().numpy()) < 1e-5
    for example in None, (3, 4):
        with pytest.raises(TypeError, match="needs example inputs"):
            graft.compile(network, example)
    with pytest.raises(TypeError, match=r"or a torch\.nn\.Module, not .*OrderedDict"):
        graft.compile(network.state_dict(), inputs)
    doubles = graft.compile(torch.nn.Linear(4, 2), np.zeros((1, 4)))
    assert doubles.inputs[0].dtype == np.float32


def test_a_misspelt_keyword_is_named(scaler):
    with pytest.raises(graft.Error, match=r"not expected: .*--taget=host"):
        graft.compile(scaler, taget="host")


def test_a_program_that_dies_without_a_refusal(scaler, monkeypatch):
    Path("dying").write_text("#!/bin/sh\necho no room >&2; kill -9 $$")
    Path("dying").chmod(0o755)
    monkeypatch.setattr("graft._program.PROGRAM", Path("dying").absolute())
    with pytest.raises(graft.Error, match="graft compile ended with signal 9\nno room"):
        graft.compile(scaler, quiet=True)


def test_training_gives_what_the_program_does(program, leaves, trained, capsys):
    metrics = graft.train(runs.MODEL, data=leaves, output="run", set={"epochs": 3}, **QUICK)
    assert metrics == runs.metrics(Path("run"))
    runs.assert_same_result(Path("run"), trained)
    assert "3 classes" in capsys.readouterr().err

    scores = graft.evaluate("run", data=leaves)
    assert scores["confusion_matrix"] == runs.scored(program, trained, leaves)["confusion_matrix"]
    shutil.copy(leaves / "rust/0.png", "-a.png")
    printed = program("predict", trained, "--top=2", "--json", "--", "-a.png").stdout
    assert graft.predict("run", "-a.png", top=2) == json.loads(printed)
    with pytest.raises(graft.Error, match=r"2 pictures have no result:\n.*a\.png.*\n.*b\.png"):
        graft.predict("run", ["a.png", "b.png"])


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["notebook", "terminal"])
def test_ctrl_c_leaves_a_checkpoint_and_no_process(leaves, send):
    options = json.dumps({"data": leaves, "epochs": 2000, **QUICK}, default=str)
    script = f"""if True:
        import graft, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        graft.train({str(runs.MODEL)!r}, output="run", **{options})"""
    with start_python("-c", script, start_new_session=True) as process:
        try:
            assert any(re.match("epoch +2/", line) for line in process.stderr)
            send(process.pid, signal.SIGINT)
            said = process.communicate(timeout=300)[1]
        finally:
            process.kill()
    assert re.search(r"KeyboardInterrupt\n.*--resume -o run", said), said
    assert runs.checkpoint(Path("run"))[0]
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_the_package_runs_the_program_and_needs_only_numpy(scaler):
    assert run_python("-m", "graft", "--version") == f"graft {graft.__version__}\n"
    script = """if True:
        import sys
        sys.modules.update(onnx=None, torch=None, ml_dtypes=None)
        import graft
        print(graft.compile(sys.argv[1])([[1, 2, 3], [4, 5, 6]]).sum())
        print(graft.InferenceSession(sys.argv[2]).get_inputs()[0].shape)"""
    assert run_python("-c", script, scaler, product().save(Path())) == "42.0\n[2, 30]\n"


def test_the_examples_of_the_page(leaves):
    product().save(Path())
    Path("leaves").symlink_to(leaves)
    Image.fromarray(runs.pixels("rust", 0)).save("leaf.jpg")
    names = {}
    for example in manual.examples("docs/python.md", "python"):
        exec(example, names)
    assert names["small"].labels == ["blight", "healthy", "rust"]
    assert "1.running_mean" in runs.weights(Path("run"))
    assert np.shape(names["logits"]) == (2, 4)
    assert Path("pi/net.h").exists()
