"""A run's `report.html`, and `graft report` on runs."""

import os
import re
import shutil

import pytest
import runs
from pages import HOSTILE, Page
from PIL import Image

OLD_RUNS = runs.MODEL.parent / "runs_of_format_1"
SECRET = "taken at the secret farm"


@pytest.fixture(scope="module")
def mistaken(graft, tmp_path_factory):
    """A run whose one wrong test picture has metadata, and a name that is not UTF-8."""
    folder = tmp_path_factory.mktemp("mistaken")
    for side, indices in {"train": range(14), "val": range(14, 17), "test": range(17, 20)}.items():
        runs.draw(folder / "data" / side, indices=indices)
        (folder / "data" / side / "rust").rename(folder / "data" / side / HOSTILE)
    exif = Image.Exif()
    exif[0x010E] = SECRET
    file = folder / "data/test/healthy" / os.fsdecode(b"<b>\xff.jpg")
    Image.fromarray(runs.pixels("rust", 30)).save(file, exif=exif, comment=SECRET)
    graft(*runs.training(folder / "data", folder / "run", "--epochs=3", "--recipe=cgkd"))
    return folder / "run"


def matrix(page):
    """The classes of the cells that are not empty."""
    return [
        attributes["class"]
        for tag, attributes in page.elements
        if tag == "td" and "style" in attributes
    ]


def test_a_run_has_its_report(graft, mistaken, tmp_path):
    page = Page(mistaken / "report.html")
    assert "90.0%" in page.texts
    assert matrix(page) == ["right", "right", "wrong", "right"]
    assert (mistaken / "recipe.toml").read_text().strip() in page.texts
    assert HOSTILE in page.texts
    assert "test/healthy/<b>\ufffd.jpg" in page.texts
    assert len(page.images) == 3
    for image in page.images:
        assert {marker for marker, _ in image.applist} <= {"APP0"}
    paths = [attributes["d"] for tag, attributes in page.elements if tag == "path"]
    assert sum(path.count("L") == 2 for path in paths) == 6, "each curve has three epochs"

    graft("report", mistaken, "-o", tmp_path / "new/again.html")
    assert (tmp_path / "new/again.html").read_bytes() == (mistaken / "report.html").read_bytes()


def test_two_ranks_pool_their_mistakes(graft, mistaken, tmp_path):
    data = shutil.copytree(mistaken.parent / "data", tmp_path / "data")
    for index in range(40, 48):
        (data / f"test/blight/{index}.png").write_bytes(runs.png(runs.pixels("healthy", index)))
    command = runs.training(data, tmp_path / "run", "--epochs=3", "--recipe=cgkd")
    result = runs.mpirun(graft, command, command)
    assert result.returncode == 0, result.stderr
    assert runs.metrics(tmp_path / "run")["test"]["classes"][1]["mistaken_for"] == {"healthy": 8}
    assert len(Page(tmp_path / "run/report.html").images) == 3 * 9


def test_the_data_may_have_moved(graft, mistaken, tmp_path):
    data, moved, file = mistaken.parent / "data", mistaken.parent / "moved", tmp_path / "run.html"
    data.rename(moved)
    try:
        assert "no longer at" in graft("report", mistaken, "-o", file).stderr
        page = Page(file)
        assert "no longer at" in page.text
        assert matrix(page) == matrix(Page(mistaken / "report.html"))
        assert not page.images
        graft("report", mistaken, "-o", file, "--data", moved)
        assert len(Page(file).images) == 3
    finally:
        moved.rename(data)


def test_runs_are_compared(graft, trained, leaves, tmp_path):
    folders = [trained, OLD_RUNS / "teacher", OLD_RUNS / "student"]
    graft("report", *folders, "-o", tmp_path / "runs.html", "--data", leaves)
    page = Page(tmp_path / "runs.html")
    assert {"3 runs compared", "Relation loss", "not ended", "--teacher"} <= set(page.texts)
    assert matrix(page) == ["right"] * 6, "the earlier release's run is scored again"
    assert "different test pictures" not in page.text


def test_a_comparison_warns_of_other_test_pictures(graft, trained, mistaken, tmp_path):
    graft("report", trained, mistaken, "-o", tmp_path / "runs.html")
    assert "different test pictures" in Page(tmp_path / "runs.html").text


def test_a_missed_label_among_several(graft, tmp_path):
    data = runs.draw(tmp_path / "data")
    rows = ["image,labels,split"]
    for name in ("blight", "healthy", "rust"):
        rows += [f"{name}/{index}.png,{name},{'train' if index else 'test'}" for index in range(20)]
    rows[1] = "blight/0.png,blight rust,test"
    (data / "labels.csv").write_text("\n".join(rows))
    options = ["--epochs=10", "--recipe=cgkd", "--set=multi_label=true"]
    graft(*runs.training(data / "labels.csv", tmp_path / "run", *options))
    page = Page(tmp_path / "run/report.html")
    assert {"Mean F1 at 0.5", "88.9%", "blight/0.png"} <= set(page.texts)
    assert re.search(r"Labelled blight rust Missed · [\d.]+% rust", page.text)
    assert len(page.images) == 2
    assert not matrix(page)


def test_refusals(graft, trained, tmp_path):
    file = tmp_path / "run.html"
    for model in (runs.MODEL, "dcfen", tmp_path):
        assert "not a training run" in graft.refusal("report", trained, model, "-o", file)
    assert ".html" in graft.refusal("report", trained, "-o", tmp_path / "model.onnx")
    damaged = shutil.copytree(trained, tmp_path / "damaged")
    text = (damaged / "metrics.json").read_text()
    (damaged / "metrics.json").write_text(text.replace('"best_epoch": ', '"best_epoch": 9'))
    assert "metrics.json cannot be used" in graft.refusal("report", damaged, "-o", file)
    assert not file.exists()
