"""The name `tomato`, for the trained model that comes with Graft."""

import json
import shutil

import onnx
import runs
from harness import ROOT

FILE = ROOT / "models/trained/tomato.onnx"


def prediction(graft, model, leaves, folder):
    return graft("predict", model, leaves / "rust/0.png", "--top=3", cwd=folder)


def test_the_name_is_the_file(graft, leaves, tmp_path):
    by_name = prediction(graft, "tomato", leaves, tmp_path)
    assert by_name.stdout == prediction(graft, FILE, leaves, tmp_path).stdout
    assert by_name.stderr == ""


def test_it_is_compiled_and_exported_with_its_labels(graft, tmp_path):
    graft("compile", "tomato", "-o", "out", cwd=tmp_path)
    assert "tomato_LABEL" in (tmp_path / "out/tomato.h").read_text()
    graft("export", "tomato", "-o", "again.onnx", cwd=tmp_path)
    assert onnx.load(tmp_path / "again.onnx").metadata_props == onnx.load(FILE).metadata_props
    assert json.loads(graft("inspect", "tomato").stdout)["metadata"]


def test_a_run_of_that_name_comes_first(graft, trained, leaves, tmp_path):
    shutil.copytree(trained, tmp_path / "tomato")
    own = prediction(graft, trained, leaves, tmp_path)
    assert prediction(graft, "tomato", leaves, tmp_path).stdout == own.stdout


def test_a_folder_of_pictures_does_not(graft, leaves, tmp_path):
    runs.draw(tmp_path / "tomato")
    result = prediction(graft, "tomato", leaves, tmp_path)
    assert result.stdout == prediction(graft, FILE, leaves, tmp_path).stdout
    assert "./tomato" in result.stderr


def test_training_it_is_refused(graft, leaves, tmp_path):
    assert "--teacher" in graft.refusal("train", "tomato", "--data", leaves, "-o", tmp_path / "run")
