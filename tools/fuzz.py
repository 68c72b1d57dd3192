#!/usr/bin/env python3
"""Fuzzes the ONNX importer and Graft's other parsers, with libFuzzer, ASan and UBSan.

It builds the fuzzer in build-fuzz, where the corpus stays for the next run. The exit status is 1 if
an input crashes a parser, hangs it, or takes more memory than the limits on models allow.
"""

import argparse
import io
import json
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy

from node_tests.cases import all_cases

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-fuzz"
FUZZER = BUILD / "bin/graft_fuzzer"
RUN = ROOT / "test/e2e/runs_of_format_1/student"
RECIPES = ROOT / "runtime/training/recipes"
LONGEST_INPUT = 8192
ARRAYS = [np.ones((2, 3), "<f4"), np.ones((2, 1, 2), ">i2", order="F"), np.array(True)]


def onnx_seeds() -> Iterator[bytes]:
    for case in all_cases():
        if case.original is case:
            yield case.bound()[0].SerializeToString()
    model = onnx.load(RUN / "model.onnx")
    yield model.SerializeToString()

    graph = model.graph
    inputs = [graph.input[0].name, *(tensor.name for tensor in graph.initializer)]
    outputs = [graph.output[0].name]
    model.functions.append(
        onnx.helper.make_function("own", "Net", inputs, outputs, graph.node, model.opset_import)
    )
    del graph.node[:]
    graph.node.append(onnx.helper.make_node("Net", inputs, outputs, domain="own"))
    bias = min(graph.initializer, key=lambda tensor: len(tensor.raw_data))
    onnx.external_data_helper.set_external_data(bias, "data", 4, len(bias.raw_data))
    yield model.SerializeToString()


def text_seeds() -> Iterator[bytes]:
    """Each entry of the tests' files on its own, with the states before the first."""
    for path in sorted((ROOT / "test").rglob("*.graft")):
        text = re.sub(r"\s*//.*", "", path.read_text())
        start, *entries = re.split(r"(?m)^(?=entry )", text)
        yield from ((start + entry).encode() for entry in entries)


def npy_seeds() -> Iterator[bytes]:
    for version, array in enumerate(ARRAYS, 1):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, (version, 0))
        yield stream.getvalue()


def safetensors_seeds() -> Iterator[bytes]:
    yield safetensors.numpy.save({"a": ARRAYS[0], "b": ARRAYS[2]}, {"format": "pt"})


def label_seeds() -> Iterator[bytes]:
    table = 'Leaves\r\nimage,labels,group,split\r\n"a, b.png",rust scab,1,train\r\nc,Blätter,2,val'
    for delimiter, encoding in [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")]:
        yield table.replace(",", delimiter).encode(encoding)
    yield b"healthy\nrust\n"


def recipe_seeds() -> Iterator[bytes]:
    for path in RECIPES.glob("*.toml"):
        yield re.sub(rb" *#.*", b"", path.read_bytes())


def record_seeds() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in RUN.glob("*.json"))
    yield from (entry.value.encode() for entry in onnx.load(RUN / "model.onnx").metadata_props)
    with safetensors.safe_open(RUN / "checkpoint.safetensors", "numpy") as checkpoint:
        yield from (text.encode() for text in checkpoint.metadata().values())
    tensor = {"name": "x", "dtype": "f32", "shape": [1], "bytes": 4}
    entry = {"name": "run", "inputs": [tensor], "outputs": [], "step_count": 0, "kernels": []}
    yield json.dumps(
        {"graft_format": 1, "variants": ["avx2"], "entries": [entry], "batch_sizes": [1]}
        | dict.fromkeys(["name", "target", "architecture", "precision"], "a")
        | dict.fromkeys(["workspace_bytes", "weight_bytes", "library_bytes", "checksum"], 1)
    ).encode()


def option_seeds() -> Iterator[bytes]:
    yield from b"dfcanet:attention=se,a=b batch=1,8 x86-64-linux+avx2 sm_87 32x48 0.5,1,2".split()
    for name, value in tomllib.loads((RECIPES / "cgkd.toml").read_text()).items():
        keys = {f"{name}.{key}": value[key] for key in value} if isinstance(value, dict) else {}
        for key, setting in (keys or {name: value}).items():
            yield f"{key}={json.dumps(setting)}".encode()


# Each parser's seeds, and its share of the time.
PARSERS: dict[str, tuple[Callable[[], Iterator[bytes]], int]] = {
    "onnx": (onnx_seeds, 12),
    "text": (text_seeds, 4),
    "npy": (npy_seeds, 1),
    "safetensors": (safetensors_seeds, 1),
    "labels": (label_seeds, 1),
    "recipe": (recipe_seeds, 1),
    "records": (record_seeds, 1),
    "options": (option_seeds, 1),
}


def build() -> None:
    for step in (["--preset", "fuzz", "--log-level=WARNING"], ["--build", "--preset", "fuzz"]):
        if subprocess.run(["cmake", *step], cwd=ROOT, check=False).returncode != 0:
            sys.exit("the fuzzer was not built")


def fuzz(parser: str, seconds: int) -> bool:
    corpus, log = BUILD / "corpus" / parser, BUILD / f"{parser}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(PARSERS[parser][0]()):
        if len(seed) <= LONGEST_INPUT:
            (corpus / f"seed{index}").write_bytes(seed)
    flags = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT,
        "timeout": 60,
        "rss_limit_mb": 6144,
        "malloc_limit_mb": 2048,
        "artifact_prefix": BUILD / f"{parser}-",
    }
    command = [str(FUZZER), str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())]
    environment = os.environ | {"GRAFT_PARSER": parser, "UBSAN_OPTIONS": "print_stacktrace=1"}
    with log.open("w") as output:
        status = subprocess.run(command, env=environment, stderr=output, check=False).returncode
    lines = log.read_text(errors="replace").splitlines()
    if status == 0:
        print(f"{parser}: no fault. {lines[-1]}", flush=True)
    else:
        findings = [line for line in lines if re.search("SUMMARY|Test unit written", line)]
        print(f"{parser}: FAULT; see {log}", *findings, sep="\n  ", flush=True)
    return status == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", metavar="PARSER", help=f"of {', '.join(PARSERS)}")
    parser.add_argument("--minutes", type=float, default=30, help="in all (default: 30)")
    options = parser.parse_args()
    if unknown := set(options.parsers) - set(PARSERS):
        parser.error(f"there is no parser '{unknown.pop()}'")
    build()
    shares = {name: PARSERS[name][1] for name in options.parsers or PARSERS}
    unit = 60 * options.minutes / sum(shares.values())
    passed = [fuzz(name, max(1, round(share * unit))) for name, share in shares.items()]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
