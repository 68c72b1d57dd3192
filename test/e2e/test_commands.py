"""`graft bench`, `opt` and `export`."""

import json
import re
import subprocess

import pytest
from harness import assert_close, random_array, run_onnxruntime

LAYERS = """entry "run" {
    %x = input {name = "x"} : f32[32,64]
    %w = constant random(1, -1, 1) : f32[64,48]
    %v = constant random(2, -1, 1) : f32[48,16]
    %hidden = matmul(%x, %w) from "first layer"
    %active = abs(%hidden)
    %y = matmul(%active, %v) from "second layer"
    output(%y) {name = "y"} }"""


def test_bench_prints_json(graft, compiled_scaler):
    printed = graft("bench", compiled_scaler, "--json", "--seconds", 0, "--threads", 2).stdout
    result = json.loads(printed)
    assert (result["name"], result["threads"], result["runs"]) == ("scaler", 2, 5)
    assert result["min_ms"] <= result["median_ms"] <= result["p99_ms"]


def test_bench_writes_a_program_for_a_board(graft, text_model, tmp_path):
    arguments = ["bench", text_model(LAYERS), "--target=aarch64-linux", "--seconds=0"]
    graft(*arguments, cwd=tmp_path)
    (program,) = tmp_path.glob("*_bench")

    def run(*words):
        return subprocess.run(
            ["qemu-aarch64", program, *words], capture_output=True, text=True, check=False
        )

    times = re.search(r"median (\S+) ms, minimum (\S+) ms, p99 (\S+) ms \(5 runs", run().stdout)
    assert 0 < float(times[2]) <= float(times[1]) <= float(times[3])
    assert run("2", "0").stdout.endswith("2 threads)\n")
    assert "[THREADS [SECONDS]]" in run("--help").stderr
    assert "--profile" in graft.refusal(*arguments, "--profile")


def test_profile_accounts_for_each_kernel(graft, text_model):
    arguments = ["bench", text_model(LAYERS), "--profile", "--seconds", 0]
    kernels = json.loads(graft(*arguments, "--json").stdout)["kernels"]
    assert sum(kernel["multiply_adds"] for kernel in kernels) == 32 * 48 * (64 + 16)
    assert sum(kernel["share_of_time"] for kernel in kernels) == pytest.approx(1)
    sources = {source for kernel in kernels for source in kernel["sources"]}
    assert sources >= {"first layer", "second layer"}
    table = graft(*arguments).stdout
    assert "first layer" in table and "measured peak" in table and "p99" in table


def test_opt_round_trips_through_a_file_and_standard_input(graft, tmp_path):
    graft("opt", "dcfen", "-o", tmp_path / "dcfen.graft")
    text = (tmp_path / "dcfen.graft").read_text()
    assert graft("opt", "-", input=text).stdout == text


def test_opt_runs_only_the_passes_asked_for(graft, text_model):
    model = text_model(LAYERS)
    assert "fused" not in graft("opt", model).stdout
    assert "fused" in graft("opt", model, "--pass", "all", "--check").stdout


def test_opt_lists_the_targets_assembly(graft, text_model):
    listing = graft("opt", text_model(LAYERS), "--emit", "asm", "--target", "aarch64-linux").stdout
    assert "fmla" in listing


def test_exported_built_in_gives_the_same_results(graft, tmp_path):
    dims = [f"--dim={dim}" for dim in ("batch=2", "height=48", "width=64", "classes=3")]
    graft("export", "dcfen", *dims, "-o", tmp_path / "dcfen.onnx")
    images = {"image": random_array(2, 3, 48, 64)}
    expected = run_onnxruntime(tmp_path / "dcfen.onnx", images)
    assert expected["logits"].shape == (2, 3)
    assert_close(graft.run("dcfen", images, *dims), expected)
