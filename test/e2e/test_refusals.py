"""Each mistake gets one message that names its cause, and does no damage."""

import os
import resource
import shutil

import numpy as np
import onnx
import pytest
from harness import contents

UNSUPPORTED = """<ir_version: 8, opset_import: ["" : 17]>
    graph (float[3, 3] x) => (int64[2, N] y) { [places] y = NonZero(x) }"""
COMMANDS = [["compile", "-o", "out"], ["run", "-o", "out"], ["export", "-o", "out"]]
COMMANDS += [["verify"], ["bench"], ["opt"]]


@pytest.fixture
def unsupported(tmp_path):
    onnx.save(onnx.parser.parse_model(UNSUPPORTED), tmp_path / "unsupported.onnx")
    return tmp_path / "unsupported.onnx"


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_missing_model(graft, command, tmp_path):
    assert "absent.onnx: no such file" in graft.refusal(*command, "absent.onnx", cwd=tmp_path)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("fraction", [0, 0.01, 0.5, 0.99])
def test_cut_onnx_file(graft, exported, fraction, tmp_path):
    whole = exported("dcfen").read_bytes()
    (tmp_path / "cut.onnx").write_bytes(whole[: int(len(whole) * fraction)])
    assert "cut.onnx" in graft.refusal("compile", "cut.onnx", "-o", "out", cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_cut_text_file(graft, scaler, tmp_path):
    (tmp_path / "cut.graft").write_text(scaler.read_text()[:-30])
    assert "cut.graft" in graft.refusal("opt", tmp_path / "cut.graft")


@pytest.mark.parametrize("name", ["foreign.onnx", "foreign.graft", "foreign.pt"])
@pytest.mark.parametrize("data", [b"PK\3\4\0\0\x08\x08", b"<html>Not Found</html>"])
def test_foreign_file(graft, name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert name in graft.refusal("compile", name, "-o", "out", cwd=tmp_path)


def test_unsupported_op(graft, unsupported, tmp_path):
    message = graft.refusal("compile", unsupported, "-o", tmp_path / "out")
    assert "NonZero" in message and "places" in message
    assert not (tmp_path / "out").exists()


def test_refused_model_keeps_the_earlier_library(graft, compiled_scaler, unsupported, tmp_path):
    folder = shutil.copytree(compiled_scaler, tmp_path / "out")
    graft.refusal("compile", unsupported, "--name", "scaler", "-o", folder)
    assert contents(folder) == contents(compiled_scaler)


def test_failed_write_keeps_the_earlier_library(graft, compiled_scaler, scaler, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))

    folder = shutil.copytree(compiled_scaler, tmp_path / "out")
    arguments = ["compile", scaler, "--target", "aarch64-linux", "-o", folder]
    assert "cannot write" in graft.refusal(*arguments, preexec_fn=limit_file_size)
    assert contents(folder) == contents(compiled_scaler)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "--help"),
        (["complie"], "complie"),
        (["compile", "dcfen"], "--output"),
        (["verify", "dcfen", "--target", "mips"], "aarch64-linux"),
        (["verify", "dcfen", "--name", "a-b"], "a-b"),
        (["verify", "dcfen", "--no-fuse", "everything"], "attention"),
        (["verify", "dcfen", "--precision", "fp8"], "fp32"),
        (["verify", "dcfen", "--precision", "int8"], "--calibrate"),
        (["verify", "dcfen", "--cuda-arch", "sm_87"], "--target cuda"),
        (["verify", "dcfen", "--target", "cuda", "--cuda-arch", "sm_53"], "sm_53"),
        (["verify", "dcfen", "--target", "cuda", "--precision", "bf16"], "sm_80"),
        (["verify", "dcfen", "--tolerance", "nan"], "--tolerance"),
        (["verify", "dcfen", "--dim", "batch"], "SYMBOL=N"),
        (["verify", "dcfen", "--dim", "batch=0"], "batch=0"),
        (["verify", "dcfen", "--dim", "batch=2x"], "batch=2x"),
        (["verify", "dcfen", "--dim", "batch=2", "--dim", "batch=3"], "twice"),
        (["verify", "dcfen", "--dim", "depth=2"], "depth"),
        (["verify", "dcfen", "--weights", "absent.safetensors"], "absent.safetensors"),
        (["verify", "dcfan"], "dcfen"),
        (["bench", "dcfen", "--threads", "-1"], "--threads"),
        (["opt", "dcfen", "--pass", "polish"], "polish"),
    ],
    ids=str,
)
def test_bad_option(graft, arguments, named):
    assert named in graft.refusal(*arguments)


@pytest.mark.parametrize("option", ["--target=host", "--precision=fp32", "--cuda-arch=sm_87"])
def test_compile_options_do_not_apply_to_a_folder(graft, compiled_scaler, option):
    assert "already compiled" in graft.refusal("bench", compiled_scaler, option)


def test_folder_with_no_library(graft, tmp_path):
    assert "graft compile" in graft.refusal("run", tmp_path, "-o", tmp_path)


def test_cut_library(graft, compiled_scaler, tmp_path):
    folder = shutil.copytree(compiled_scaler, tmp_path / "out")
    os.truncate(folder / "libscaler.so", 1000)
    assert "libscaler.so" in graft.refusal("run", folder, "-o", tmp_path)


def test_missing_emulator(graft, scaler):
    arguments = ["verify", scaler, "--target", "aarch64-linux", "--emulator", "absent -cpu max"]
    assert "cannot run absent" in graft.refusal(*arguments)


def test_output_folder_is_a_file(graft, compiled_scaler, tmp_path):
    file = tmp_path / "x.npy"
    np.save(file, np.ones((1, 2, 3), np.float32))
    assert f"-o {file}" in graft.refusal("run", compiled_scaler, "--input", file, "-o", file)


def test_closed_pipe_is_not_a_signal(graft, scaler):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert "standard output" in graft.refusal("opt", scaler, stdout=pipe)


def test_running_out_of_memory_is_not_a_signal(graft, text_model):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 29, 1 << 29))

    model = text_model("""entry "run" {
        %huge = constant random(1, 0, 1) : f32[11000,11000]
        output(%huge) {name = "y"} }""")
    assert "out of memory" in graft.refusal("opt", model, preexec_fn=limit_memory)
