"""What `graft compile` writes."""

import json
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from harness import ROOT, Graft, assert_close, contents, random_array, run_onnxruntime

NAME = "mobilenet_v3_small"
PROGRAM = """
#include "mobilenet_v3_small.h"
#include <stdio.h>

static float image[3 * 224 * 224], logits[10];

int main(void) {
  mobilenet_v3_small_context *context;
  if (fread(image, sizeof image, 1, stdin) != 1 || mobilenet_v3_small_create(&context, 2, NULL) ||
      mobilenet_v3_small_run(context, image, logits))
    return 1;
  mobilenet_v3_small_destroy(context);
  return fwrite(logits, sizeof logits, 1, stdout) != 1;
}
"""


@pytest.fixture(scope="module")
def student(graft, exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    graft("compile", exported(NAME), "-o", folder)
    return folder


def test_writes_four_files(student):
    assert set(contents(student)) == {f"lib{NAME}.so", f"lib{NAME}.a", f"{NAME}.h", f"{NAME}.json"}


@pytest.mark.parametrize("suffix", ["a", "so"])
def test_c99_program_links_with_only_libm_and_pthreads(student, exported, suffix, tmp_path):
    source, program = tmp_path / "main.c", tmp_path / "main"
    source.write_text(PROGRAM)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{student}"]
    libraries = [student / f"lib{NAME}.{suffix}", "-lm", "-lpthread"]
    subprocess.run(["gcc", *flags, source, *libraries, "-o", program], check=True)
    image = random_array(1, 3, 224, 224)
    environment = {"LD_LIBRARY_PATH": str(student)}
    written = subprocess.check_output([program], input=image.tobytes(), env=environment)
    actual = {"logits": np.frombuffer(written, np.float32)[np.newaxis]}
    assert_close(actual, run_onnxruntime(exported(NAME), {"image": image}))


def test_library_is_at_most_500_kb_over_its_weights(student, exported):
    tensors = onnx.load(exported(NAME)).graph.initializer
    weights = sum(onnx.numpy_helper.to_array(tensor).nbytes for tensor in tensors)
    assert (student / f"lib{NAME}.so").stat().st_size - weights <= 500_000


def test_workspace_is_at_most_one_mebibyte(student):
    assert json.loads((student / f"{NAME}.json").read_text())["workspace_bytes"] <= 1 << 20


def test_same_model_gives_same_bytes(student, exported, tmp_path):
    shutil.copy(exported(NAME), tmp_path)
    graft = Graft(cache=tmp_path / "cache")
    for cache in ("cold", "warm"):
        graft("compile", f"{NAME}.onnx", "-o", cache, cwd=tmp_path)
        assert contents(tmp_path / cache) == contents(student), cache


def test_holds_no_path_of_this_machine(student, tmp_path_factory):
    for name, data in contents(student).items():
        for path in (ROOT, tmp_path_factory.getbasetemp(), "/tmp/", ".graft-", "/usr/lib"):
            assert str(path).encode() not in data, name


@pytest.mark.parametrize(
    ("file", "name"),
    [("my net-v1.2", "my_net_v1_2"), ("2d", "model_2d"), ("timer", "model_timer")],
)
def test_default_name_is_an_identifier(graft, scaler, file, name, tmp_path):
    graft("compile", shutil.copy(scaler, tmp_path / f"{file}.graft"), "-o", tmp_path)
    assert f"{name}_run(" in (tmp_path / f"{name}.h").read_text()


def test_untrained_built_in_says_so(graft, tmp_path):
    dims = ["--dim", "height=32", "--dim", "width=32"]
    assert "untrained" in graft("compile", "dcfen", *dims, "-o", tmp_path).stderr
