"""What is particular to 32-bit ARM and to Android."""

import re
import subprocess

import numpy as np
import pytest
from harness import run_onnxruntime
from onnx_graphs import Graph, assert_same

ARMV7 = "--target=armv7-linux"


def readelf(*arguments):
    command = ["llvm-readelf-19", "--wide", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_armv7_rounds_without_an_instruction_for_it(graft, tmp_path, dtype):
    edges = [2**22 + 0.5, 2**23 - 0.5, 2**23 + 1, 2**51 + 0.5, 2**52 + 1, 1e30, np.inf, np.nan]
    values = np.array([0, 0.3, 0.5, 1, 1.5, 2.5, 2.7, *edges], dtype)
    values = np.concatenate([values, -values])
    g = Graph()
    x = g.feed(values)
    g.Floor(x), g.Ceil(x), g.Round(x)
    results = graft.run(g.save(tmp_path), g.feeds, ARMV7)
    for name, rounding in zip(sorted(results), [np.ceil, np.floor, np.rint], strict=True):
        np.testing.assert_array_equal(results[name], rounding(values))


def test_armv7_divides_and_converts_64_bit_integers(graft, tmp_path):
    g = Graph()
    x = g.feed(np.array([2**62 + 7, -(2**40) - 1, 5, -9], np.int64))
    g.Div(x, g.feed(np.array([3, 2**20, -2, 4], np.int64)))
    g.Cast(g.Cast(x, to=1), to=7)
    model = g.save(tmp_path)
    assert_same(graft.run(model, g.feeds, ARMV7), run_onnxruntime(model, g.feeds))


def test_an_armv7_processor_without_vfpv4_gets_an_error(graft):
    assert "processor" in graft.refusal(
        "verify", "dcfen", "--dim=height=32", "--dim=width=32", ARMV7,
        "--emulator=qemu-arm -cpu cortex-a9",
    )  # fmt: skip


def test_a_model_past_32_bit_addresses_is_refused(graft, tmp_path):
    options = ["--dim=batch=96", "--dim=height=1024", "--dim=width=1024", ARMV7, "-o", tmp_path]
    assert "32-bit addresses" in graft.refusal("compile", "dfcanet", *options)


def test_an_android_library_follows_the_systems_rules(graft, tmp_path):
    model = ["dcfen", "--dim=height=32", "--dim=width=32", "--target=aarch64-android"]
    graft("verify", *model)
    graft("compile", *model, "--name=net", "-o", tmp_path)
    library = tmp_path / "libnet.so"
    assert set(readelf("--needed-libs", library).split()[2:-1]) <= {"libc.so", "libm.so"}
    imports = re.findall(r" UND (\w+)@(\w+)", readelf("--dyn-syms", library))
    assert {version for _, version in imports} == {"LIBC"}
    # Bionic lacks the first, and keeps the second in another library.
    assert not {"bcmp", "dl_iterate_phdr"} & {name for name, _ in imports}

    page = 16384
    segments = [line.split() for line in readelf("--program-headers", library).splitlines()]
    alignments = [int(words[-1], 16) for words in segments if words[:1] == ["LOAD"]]
    assert alignments and all(alignment % page == 0 for alignment in alignments)
    [protected] = [words for words in segments if words[:1] == ["GNU_RELRO"]]
    assert (int(protected[2], 16) + int(protected[5], 16)) % page == 0

    # Android keeps its shadow call stack in this register.
    code = subprocess.check_output(["llvm-objdump-19", "-d", library], text=True)
    assert "fmla" in code and not re.search(r"\b[wx]18\b", code)
