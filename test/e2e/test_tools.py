"""The Python programs in tools/."""

import json
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT
from PIL import ExifTags, Image

import model_arm


@pytest.fixture
def tool(graft):
    def run(name, *arguments):
        command = [sys.executable, ROOT / "tools" / name, *arguments]
        return subprocess.check_output(command, env=graft.environment, text=True)

    return run


def test_benchmark_compares_with_the_faster_peer(tool, exported):
    printed = tool("benchmark.py", exported("dcfen"), "--seconds=0", "--rounds=1", "--json")
    (row,) = json.loads(printed)["rows"]
    faster = min(row["ONNX Runtime (ms)"], row["OpenVINO (ms)"])
    assert row["Speed over the faster peer"] == pytest.approx(faster / row["Graft (ms)"])


@pytest.mark.parametrize(
    ("mode", "column"),
    [("--fusions", "Speed from attention"), ("--footprint", "Library over weights (bytes)")],
)
def test_benchmark_prints_a_table(tool, exported, mode, column):
    table = tool("benchmark.py", exported("dcfen"), "--seconds=0", "--rounds=1", mode)
    assert f"| {column} |" in table and "| dcfen |" in table


def test_full_benchmark_checks_and_times_each_peer(tool, tmp_path):
    peers = ["--peer=ONNX Runtime", "--peer=OpenVINO"]
    table = tool("benchmark_peers.py", tmp_path, "dcfen", *peers, "--seconds=0", "--rounds=1")
    (row,) = json.loads((tmp_path / "results.json").read_text())["named"]
    assert all(engine["error"] < 1e-4 for engine in row["engines"].values())
    own, *others = (engine["median_ms"] for engine in row["engines"].values())
    assert len(others) == 2 and f"| {min(others) / own:.2f} |" in table


def test_arm_model_counts_every_multiply_add(text_model, tmp_path):
    product = """entry "run" {
        %x = input {name = "x"} : f32[30,64]
        %w = constant random(1, -1, 1) : f32[64,48]
        %y = matmul(%x, %w)
        output(%y) {name = "y"} }"""
    blocks = model_arm.trace(text_model(product), tmp_path)
    assert sum(block.runs * block.multiply_adds for block in blocks) == 30 * 64 * 48 // 4
    row = model_arm.measure("product", blocks)
    assert 0.9 < row["A72, hot loops"] <= 1 and 0.9 < row["A76, hot loops"] <= 1


def test_training_benchmark_compares_with_pytorch(tool):
    tiny = ["--size=32", "--batch=2", "--threads=1", "--seconds=0", "--rounds=1"]
    printed = tool("benchmark_training.py", "--cases=dcfen", "--modes=eager", *tiny, "--json")
    (row,) = json.loads(printed)["rows"]
    assert row["Speed of steps"] == pytest.approx(row["Graft (/s)"] / row["eager (/s)"])
    assert 0 < row["Graft (MB)"] < row["Smallest mode (MB)"]


def test_picture_is_turned_upright_and_normalised(tool, tmp_path):
    picture = Image.new("L", (8, 4))
    picture.paste(255, (0, 0, 4, 4))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # Turned clockwise, the white left half is on top.
    picture.save(tmp_path / "in.png", exif=exif)
    tool("picture_to_npy.py", tmp_path / "in.png", tmp_path / "out.npy", "--size=4")
    array = np.load(tmp_path / "out.npy")
    assert (array.shape, array.dtype) == ((1, 3, 4, 4), np.float32)
    np.testing.assert_allclose(array[0, :, 0, 3], [2.249, 2.429, 2.640], atol=1e-3)
    np.testing.assert_allclose(array[0, :, 3, 0], [-2.118, -2.036, -1.804], atol=1e-3)
