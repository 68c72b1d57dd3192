"""Projects outside the checkout that use an installed Graft, as the manual has them."""

import os
import subprocess

import manual
import numpy as np
import onnx
import runs
from onnx import helper, numpy_helper

PRINTS_FIRST_OUTPUT = """#include "net.h"
#include <stdio.h>
int main(void) {
  const float x[4] = {1, 1, 1, 1};
  float y[4];
  net_context *context;
  if (net_create(&context, 1, NULL) || net_run(context, x, y))
    return 1;
  printf("%.1f", y[0]);
  net_destroy(context);
}
"""


class Project:
    """A folder, and a shell in it that finds `graft` in `programs`."""

    def __init__(self, folder, programs, environment):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        path = os.pathsep.join(map(str, [programs, environment["PATH"]]))
        self.environment = environment | {"PATH": path}

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def attempt(self, script):
        return subprocess.run(
            ["/bin/bash", "-ec", script],
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )

    def __call__(self, script):
        """All that the script prints. It must succeed."""
        result = self.attempt(script)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def configure(self, options=""):
        return self.attempt(f'cmake -B build -DGraft_DIR="$(graft --cmake-dir)" {options}')

    def build(self, options=""):
        """Configures too. Says whether a model was compiled."""
        result = self.configure(options)
        assert result.returncode == 0, result.stdout
        return "Compiling the model" in self("cmake --build build")


def write_weights(project, factor):
    (project.folder / "the weights.bin").write_bytes(np.eye(4, dtype="<f4") * factor)


def write_camera(project, arguments="MODEL model.onnx"):
    """The CMake example, on a model that multiplies by 2 with weights from another file."""
    (lists,) = manual.examples("docs/installing.md", "cmake")
    project.write("CMakeLists.txt", lists.replace("MODEL model.onnx", arguments))
    project.write("main.c", PRINTS_FIRST_OUTPUT)
    weights = numpy_helper.from_array(np.eye(4, dtype=np.float32), "w")
    onnx.external_data_helper.set_external_data(weights, "the weights.bin")
    weights.ClearField("raw_data")
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 4]) for name in "xy")
    graph = helper.make_graph([helper.make_node("MatMul", "xw", "y")], "g", [x], [y], [weights])
    (project.folder / "model.onnx").write_bytes(helper.make_model(graph).SerializeToString())
    write_weights(project, 2)


def train_own_model(project):
    """The DSL's example, which leaves `run` and `pi`."""
    project.write("main.cpp", manual.examples("docs/dsl.md", "cpp")[0])
    project.write("CMakeLists.txt", manual.examples("docs/dsl.md", "cmake")[0])
    runs.draw(project.folder / "leaves")
    project(manual.examples("docs/dsl.md", "sh")[0])
