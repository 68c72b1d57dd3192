"""`--dim batch=1,8,32`: one library for several batch sizes, and for any count."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from harness import assert_close, random_array, run_onnxruntime
from onnx_graphs import Graph, mixed_network
from runs import MODEL, PREPROCESSING

SIZES = "--dim=batch=4,1,16"
PROGRAM = """
#include "model.h"
#include <stdio.h>

enum { COUNT = 23, EACH = model_run_batch_x0_ELEMENTS };
static float x[COUNT * EACH], shared[model_run_batch_x1_ELEMENTS], y[COUNT + 4][40];

int main(void) {
  model_context *context;
  return model_run_SAMPLES != 4 || model_run_16_SAMPLES != 16 ||
         !fread(x, sizeof x, 1, stdin) || !fread(shared, sizeof shared, 1, stdin) ||
         model_create(&context, 2, NULL) || model_run_batch(context, 0, x, shared, y[0]) ||
         model_run_batch(context, 5, NULL, shared, y[0]) != model_ERROR_NULL_ARGUMENT ||
         model_run_batch(NULL, 0, x, shared, y[0]) != model_ERROR_NULL_ARGUMENT ||
         model_run_batch(context, COUNT, x, shared, y[0]) ||
         model_run(context, x, shared, y[COUNT]) || !fwrite(y, sizeof y, 1, stdout);
}
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return mixed_network().save(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def library(graft, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    graft("compile", model, SIZES, "-o", folder)
    return folder


def feeds(count):
    return {"x0": random_array(count, 3, 4, 4), "x1": random_array(40, seed=1)}


def manifest(folder):
    return json.loads((folder / "model.json").read_text())


def test_a_c_program_runs_any_count(library, model, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{library}"]
    linking = [library / "libmodel.a", "-lm", "-lpthread"]
    subprocess.run(["gcc", *flags, "main.c", *linking], cwd=tmp_path, check=True)
    inputs = feeds(23)
    given = b"".join(array.tobytes() for array in inputs.values())
    written = subprocess.check_output([tmp_path / "a.out"], input=given)
    [expected] = run_onnxruntime(model, inputs).values()
    assert_close(
        {"y": np.frombuffer(written, np.float32).reshape(-1, 40)},
        {"y": np.concatenate([expected, expected[:4]])},
    )


@pytest.mark.parametrize("count", [1, 3, 16, 39])
def test_run_takes_any_count(graft, library, model, count):
    assert_close(graft.run(library, feeds(count)), run_onnxruntime(model, feeds(count)))


def test_run_takes_no_sample_or_one_without_its_axis(graft, library):
    assert [y.shape for y in graft.run(library, feeds(0)).values()] == [(0, 40)]
    bare = feeds(1) | {"x0": feeds(1)["x0"][0]}
    assert_close(graft.run(library, bare), graft.run(library, feeds(1), "--entry=run_1"), 0)


def test_the_manifest_lists_the_sizes(library):
    described = manifest(library)
    assert [entry["name"] for entry in described["entries"]] == ["run", "run_1", "run_16"]
    assert described["batch_sizes"] == [4, 1, 16]
    assert described["sample_bytes"] == [192, 0, 160]


@pytest.mark.parametrize(
    "options", [[], ["--target=cuda"], ["--target=cuda", "--precision=fp16"]], ids=str
)
def test_the_weights_are_there_once(graft, model, options, tmp_path):
    def weight_bytes(dim):
        listing = graft("opt", model, dim, "--emit=plan", *options).stdout
        return int(listing.split()[-3])

    first_tokens = (4 + 16) * 32 * 4  # A constant this small is folded with its batch.
    assert weight_bytes(SIZES) <= weight_bytes("--dim=batch=1") + first_tokens


def test_verify_checks_each_entry_and_any_count(graft, model, tmp_path):
    np.save(tmp_path / "x.npy", feeds(30)["x0"])
    printed = graft("verify", model, SIZES, "--input", tmp_path / "x.npy").stdout
    assert printed.count("matches the reference") == 3
    assert "each of 30 samples" in printed


def test_a_size_of_one_is_added_on_arm_too(graft):
    classifier = [MODEL, "--labels=a,b,c", *PREPROCESSING]
    printed = graft("verify", *classifier, "--dim=batch=2,3", "--target=aarch64-linux").stdout
    assert "of 'run_1'" in printed and "each of 6 samples" in printed


def test_bench_times_each_size_or_a_count(graft, library, compiled_scaler):
    def bench(*options):
        return json.loads(graft("bench", library, "--seconds=0", "--json", *options).stdout)

    result = bench()
    assert [each["batch"] for each in (result, *result["other_batches"])] == [4, 1, 16]
    assert {"entry": "run_batch", "batch": 7}.items() <= bench("--count=7").items()
    assert "--count N" in graft.refusal("bench", library, "--entry=run_batch")
    assert "several batch sizes" in graft.refusal("bench", compiled_scaler, "--count=7")


def batch_size(g, x):
    return g.Gather(g.Shape(x), 0)


DEPENDENT = {
    "softmax 'Softmax0' could mix": lambda g, x: g.Softmax(x, axis=0),
    "reduce 'ReduceMean0' could mix": lambda g, x: g.Sub(x, g.ReduceMean(x, [0])),
    "'Slice0' could mix": lambda g, x: g.Slice(x, [-1], [-99], [0], [-1]),
    "'MatMul1' could mix": lambda g, x: g.MatMul(g.MatMul(x, g.Transpose(x)), x),
    "does not hold one sample after another": lambda g, x: g.Reshape(g.Transpose(x), [-1, 6]),
    "is f32[6,1] for one sample": lambda g, x: g.Transpose(x),
    "depends on the batch's size": lambda g, x: g.Div(x, g.CastLike(batch_size(g, x), x)),
    "or treat them differently": lambda g, x: g.Add(
        x, g.Unsqueeze(g.CastLike(g.Range(0, batch_size(g, x), 1), x), [1])
    ),
}


@pytest.mark.parametrize("cause", DEPENDENT)
def test_samples_must_be_independent(graft, cause, tmp_path):
    g = Graph()
    DEPENDENT[cause](g, g.feed(g.weights(1, 6), ["batch", 6]))
    assert cause in graft.refusal("opt", g.save(tmp_path), "--dim=batch=1,2")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["opt", "--dim=batch=1,,2"], "write SYMBOL=N"),
        (["opt", "--dim=batch=2,2"], "each once"),
        (["opt", "--dim=batch=1,2", "--dim=height=8,16"], "only one dimension"),
        (["opt", "--dim=classes=1,2"], "change with the size"),
        (["opt", "--dim=batch=1,2", "--mode=training"], "give one size here"),
        (["export", "--dim=batch=1,2", "-o", "model.onnx"], "give one size here"),
    ],
    ids=str,
)
def test_lists_that_are_refused(graft, arguments, cause, tmp_path):
    assert cause in graft.refusal(arguments[0], "dcfen", *arguments[1:], cwd=tmp_path)


def test_eval_and_predict_give_the_same_with_several_sizes(graft, trained, leaves, tmp_path):
    assert graft("compile", trained, "--dim=batch=1,4", "-o", tmp_path).stderr == ""
    pictures = sorted(leaves.glob("*/1?.png"))[::5]
    alone = graft("predict", trained, *pictures)
    assert alone.stderr == ""
    assert graft("predict", tmp_path, *pictures).stdout == alone.stdout

    def matrix(*options):
        printed = graft("eval", trained, "--data", leaves, "--json", *options).stdout
        return json.loads(printed)["confusion_matrix"]

    assert matrix("--dim=batch=1,4") == matrix()


def test_a_run_keeps_its_open_batch_and_needs_no_note(graft, trained, tmp_path):
    def exported_batch(*options):
        assert graft("export", trained, "-o", tmp_path / "a.onnx", *options).stderr == ""
        [size, *_] = onnx.load(tmp_path / "a.onnx").graph.input[0].type.tensor_type.shape.dim
        return size.dim_param or size.dim_value

    assert exported_batch("--dim=batch=3") == 3
    assert exported_batch() == "batch"
    images = {"image": random_array(5, 3, 8, 8)}
    assert_close(
        run_onnxruntime(tmp_path / "a.onnx", images),
        run_onnxruntime(trained / "model.onnx", images),
    )
    assert graft("compile", trained, "-o", tmp_path / "out").stderr == ""
