"""Turns a PyTorch network into each engine's own files, by its makers' documented route."""

import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

import check_models
import networks
from peers import PACKAGES
from peers.suites import Case

LONGEST_CONVERSION = 300


def run(*command: object, folder: Path) -> None:
    words = [str(word) for word in command]
    result = subprocess.run(
        words, cwd=folder, capture_output=True, text=True, timeout=LONGEST_CONVERSION, check=False
    )
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip() or f"{Path(words[0]).name} crashed")


def for_ncnn(network: torch.nn.Module, picture: torch.Tensor, folder: Path) -> None:
    # pnnx's own route starts from TorchScript, whose tracer PyTorch no longer makes public.
    from torch.jit._trace import trace

    trace(network, picture).save(folder / "model.pt")  # type: ignore[no-untyped-call]
    shape = ",".join(map(str, picture.shape))
    run(PACKAGES / "pnnx/pnnx", "model.pt", f"inputshape=[{shape}]", "fp16=0", folder=folder)
    for leftover in [folder / "model.pt", *folder.glob("*pnnx*")]:
        leftover.unlink()


def for_xnnpack(network: torch.nn.Module, picture: torch.Tensor, folder: Path) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    program = torch.export.export(network, (picture,))
    lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    (folder / "model.pte").write_bytes(lowered.to_executorch().buffer)


def for_iree(processor: str, _: torch.nn.Module, __: torch.Tensor, folder: Path) -> None:
    importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    run(*importer, "model.onnx", "-o", "model.mlir", folder=folder)
    run(
        *(
            "iree-compile",
            "model.mlir",
            "-o",
            f"{processor}.vmfb",
            "--iree-hal-target-device=local",
        ),
        *("--iree-hal-local-target-device-backends=llvm-cpu", "--iree-opt-level=O3"),
        *(f"--iree-llvmcpu-target-cpu={processor}", "--iree-opt-data-tiling"),
        "--iree-llvmcpu-stack-allocation-limit=1048576",
        folder=folder,
    )
    (folder / "model.mlir").unlink()


CONVERTERS: dict[str, Callable[[torch.nn.Module, torch.Tensor, Path], None]] = {
    "ncnn": for_ncnn,
    "XNNPACK": for_xnnpack,
    "IREE": partial(for_iree, "host"),
    "IREE, AVX2": partial(for_iree, "x86-64-v3"),
}


def convert(case: Case, engines: list[str], folder: Path) -> dict[str, float | str]:
    """For each engine that needs files of its own: the seconds that those took, or why it failed.

    What is already in the folder is kept.
    """
    record = folder / "conversions.json"
    done: dict[str, float | str] = json.loads(record.read_text()) if record.exists() else {}
    missing = [engine for engine in engines if engine in CONVERTERS and engine not in done]
    if record.exists() and not missing:
        return done
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)  # No exporter knows its op.
    build = networks.calibrated if case.network in networks.NETWORKS else check_models.baseline
    network = build(case.network).eval()
    picture = torch.randn(case.batch, 3, case.size, case.size)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of deprecation, and of shapes traced as constants.
        if not record.exists():
            np.savez(folder / "values.npz", image=picture, logits=network(picture))
            export = partial(networks.export, network, folder / "model.onnx", tuple(picture.shape))
            try:
                export("torchscript")
            except torch.onnx.errors.OnnxExporterError:  # The slower exporter takes more models.
                export("dynamo")
        for engine in missing:
            start = time.perf_counter()
            try:
                CONVERTERS[engine](network, picture, folder)
                done[engine] = time.perf_counter() - start
            except Exception as error:  # The other engines may still take it.
                done[engine] = f"not converted: {str(error).strip().splitlines()[0][:100]}"
    record.write_text(json.dumps(done))
    return done
