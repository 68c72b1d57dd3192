"""`graft eval` and `graft predict`, on runs and on compiled libraries."""

import json

import numpy as np
import pytest
import runs
from harness import run_onnxruntime


@pytest.fixture(scope="module")
def library(graft, trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    graft("compile", trained, "-o", folder)
    return folder


def counts(score):
    return {entry["name"]: (entry["correct"], entry["pictures"]) for entry in score["classes"]}


def test_a_run_s_own_pictures_are_left_out_or_set_apart(graft, trained, library, tmp_path):
    data = runs.draw(tmp_path, indices=range(21))
    (data / "rust/mislabelled.png").write_bytes(runs.png(runs.pixels("blight", 30)))
    score = json.loads(graft("eval", trained, "--data", data, "--json").stdout)
    assert score["training_pictures_left_out"] == 42
    assert score["accuracy"] == 21 / 22
    assert counts(score) == {"blight": (7, 7), "healthy": (7, 7), "rust": (7, 8)}
    assert [score[part]["pictures"] for part in ("test", "validation", "other")] == [9, 9, 4]
    assert score["other"]["correct"] == 3
    assert "left out 42 pictures" in graft("eval", trained, "--data", data).stdout

    compiled = graft("eval", library, "--data", data, "--json", "--split", trained)
    assert score["latency_ms"] > 0
    assert json.loads(compiled.stdout) | {"latency_ms": 0} == score | {"latency_ms": 0}
    assert score["parameters"] == 8 * 27 + 2 * 8 + 3 * 8 + 3
    assert score["multiply_adds"] == 8 * 27 * 4 * 4 + 3 * 8
    unknowing = graft("eval", library, "--data", data, "--json")
    assert json.loads(unknowing.stdout)["pictures"] == 64
    assert "every picture counts" in unknowing.stderr


def test_classes_are_matched_by_name(graft, library, tmp_path):
    score = graft("eval", library, "--data", runs.draw(tmp_path, ["rust"], range(3)), "--json")
    assert counts(json.loads(score.stdout)) == {"blight": (0, 0), "healthy": (0, 0), "rust": (3, 3)}
    assert "aphids" in graft.refusal("eval", library, "--data", runs.draw(tmp_path, ["aphids"]))


def test_predictions_are_onnx_runtime_s(graft, trained, library, leaves):
    image = (runs.pixels("healthy", 4).transpose(2, 0, 1)[None] / 255 - 0.5) / 0.25
    logits = run_onnxruntime(trained / "model.onnx", {"image": image.astype(np.float32)})["logits"]
    expected = np.sort(np.exp(logits[0]) / np.exp(logits).sum())[::-1]
    for model in (trained, library):
        printed = graft("predict", model, leaves / "healthy/4.png", "--top=5", "--json").stdout
        classes = json.loads(printed)[0]["classes"]
        assert classes[0]["name"] == "healthy"
        np.testing.assert_allclose([entry["confidence"] for entry in classes], expected, rtol=1e-4)


def test_a_folder_stands_for_its_pictures(graft, trained, tmp_path):
    photos = runs.draw(tmp_path / "photos", indices=range(2))
    (photos / "notes.txt").write_text("not a picture")
    files = sorted(photos.glob("*/*.png"))
    printed = graft("predict", trained, files[0], photos).stdout
    assert printed == graft("predict", trained, files[0], *files).stdout
    (tmp_path / "empty").mkdir()
    assert "no pictures in it" in graft.refusal("predict", trained, tmp_path / "empty")


def test_a_bad_file_does_not_cost_the_other_predictions(graft, trained, leaves):
    names = ["rust", "blight", "healthy"] * 3
    pictures = [f"{name}/{index}.png" for index, name in enumerate(names)]
    result = graft.attempt("predict", trained, "--dim=batch=8", "absent.png", *pictures, cwd=leaves)
    assert result.returncode == 1
    assert "absent.png" in result.stderr
    rows = [tuple(line.split("\t")[:2]) for line in result.stdout.splitlines()]
    assert rows == list(zip(pictures, names, strict=True))


def test_a_model_must_be_described(graft, compiled_scaler, leaves, tmp_path):
    picture = leaves / "rust/2.png"
    assert "records no labels" in graft.refusal("predict", compiled_scaler, picture)
    assert "is untrained" in graft.refusal("predict", "dcfen", picture)
    assert "give --labels" in graft.refusal("predict", runs.MODEL, picture, *runs.PREPROCESSING)
    graft("compile", runs.MODEL, "-o", tmp_path, *runs.PREPROCESSING, "--labels=a,b,c")
    assert graft("predict", tmp_path, picture).stdout.split("\t")[1] in "abc"
