#!/usr/bin/env python3
"""Writes a folder that checks and times the CUDA back end where there are only nvcc and PyTorch.

On that machine, run `python3 FOLDER/check.py`.
"""

import argparse
import bz2
import copy
import itertools
import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

import networks
import quantising
from built_ins import BUILT_INS
from gpu_check.cases import PICTURE_STEP, PRECISIONS, TRAININGS, Case, cut_pictures, picture_count
from measuring import PLAIN_RECIPE, graft

TOOLS = Path(__file__).resolve().parent
# Few enough to compress well. None is exact in half precision, which would flatter PyTorch.
WEIGHT_LEVELS = torch.tensor([-1.31, -0.53, 0.47, 1.37])


def compressible(name: str, pictures: Tensor) -> nn.Module:
    """The network with seeded weights of few distinct values, even once batch norm is folded.

    Each precision and batch size packs the weights its own way, which would otherwise take 150 MB.
    """

    def calibrate(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        variance, norm.running_mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        norm.running_var = 2 ** variance.clamp(min=1e-2).log2().round()

    torch.manual_seed(0)
    network = BUILT_INS[name]().eval().requires_grad_(False)
    hooks = []
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            levels = WEIGHT_LEVELS / layer.weight[0].numel() ** 0.5
            layer.weight.copy_(levels[torch.randint(len(levels), layer.weight.shape)])
        elif isinstance(layer, nn.BatchNorm2d):
            layer.bias.uniform_(-0.5, 0.5)
            hooks.append(layer.register_forward_pre_hook(calibrate))
    network(pictures)
    for hook in hooks:
        hook.remove()
    return network


def exact_logits(network: nn.Module, pictures: Tensor) -> Tensor:
    exact = copy.deepcopy(network).double()
    return torch.cat([exact(few.double()) for few in torch.split(pictures, 8)])


def quantised_logits(scratch: Path, name: str, pictures: Tensor) -> Tensor:
    """Leaves the quantised file in `scratch`, with its batch open."""
    np.save(scratch / "samples.npy", pictures[:8].numpy())
    file, size = scratch / f"{name}.int8.onnx", pictures.shape[-1]
    graft(
        *("export", name, "--weights", scratch / f"{name}.safetensors", "-o", file),
        *(f"--dim=height={size}", f"--dim=width={size}"),
        *("--precision=int8", "--calibrate", scratch / "samples.npy"),
    )
    session = quantising.plain_session(file)
    return torch.tensor(
        np.concatenate([session.run(None, {"image": one[None]})[0] for one in pictures.numpy()])
    )


def write_network(folder: Path, scratch: Path, name: str, pictures: Tensor, int8: bool) -> None:
    network = compressible(name, pictures[:8])
    save_file(network.state_dict(), scratch / f"{name}.safetensors")
    torch.save(network.state_dict(), scratch / "state.pt")
    (folder / f"{name}.pt.bz2").write_bytes(bz2.compress((scratch / "state.pt").read_bytes()))
    torch.save(exact_logits(network, pictures), folder / f"{name}.logits.pt")
    if int8:
        torch.save(quantised_logits(scratch, name, pictures), folder / f"{name}.int8.pt")
    if any(training.teacher == name for training in TRAININGS.values()):
        networks.export(network, scratch / f"{name}.onnx", (1, *pictures.shape[1:]), "torchscript")


def model_options(case: Case, scratch: Path, size: int) -> list[str | Path]:
    if case.precision == "int8":
        return [scratch / f"{case.network}.int8.onnx", f"--dim=batch={case.batch}"]
    training = TRAININGS.get(case.network)
    name = training.student if training else case.network
    options: list[str | Path] = [name, "--weights", scratch / f"{name}.safetensors"]
    options += [f"--dim=batch={case.batch}", f"--dim=height={size}", f"--dim=width={size}"]
    if training:
        options += ["--mode=training", *PLAIN_RECIPE, "--set=model.dropout=false"]
    if training and training.teacher:
        options += ["--teacher", scratch / f"{training.teacher}.onnx"]
    return options


def write_sources(options: argparse.Namespace, scratch: Path, case: Case) -> None:
    compiled, kept = scratch / str(case), options.folder / "sources" / str(case)
    graft(
        *("compile", *model_options(case, scratch, options.size), "-o", compiled, "--name=model"),
        *("--target=cuda", f"--cuda-arch={options.cuda_arch}", f"--precision={case.precision}"),
    )
    kept.mkdir(parents=True)
    for file in ("model.cu", "model.h", "model.json"):
        shutil.copy(compiled / file, kept)
    weights = (compiled / "model.weights").read_bytes()
    (kept / "model.weights.bz2").write_bytes(bz2.compress(weights))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a new or empty one")
    add("--cuda-arch", default="sm_90")
    add(
        "--network",
        action="append",
        choices=[*BUILT_INS, *TRAININGS],
        help="may repeat (default: all)",
    )
    add(
        "--batch",
        action="append",
        type=int,
        help="may repeat (default: 1 and 64, or a training's own)",
    )
    add("--precision", action="append", choices=PRECISIONS, help="may repeat (default: all)")
    add("--size", type=int, default=224, help="of the picture's sides")
    options = parser.parse_args()
    if options.folder.exists() and (options.folder.is_file() or any(options.folder.iterdir())):
        parser.error(f"{options.folder} is not an empty folder")
    if min([options.size, *(options.batch or [])]) < 1:
        parser.error("--size and --batch must be positive")
    return options


def chosen_cases(options: argparse.Namespace) -> list[Case]:
    names = options.network or [*BUILT_INS, *TRAININGS]
    usual = [p for p in PRECISIONS if p != "bf16" or options.cuda_arch != "sm_75"]
    choices = itertools.product(options.precision or usual, options.batch or [1, 64], names)
    cases = [Case(name, batch, precision) for precision, batch, name in choices]
    trainings = [
        Case(case.network, case.batch if options.batch else TRAININGS[case.network].batch, "fp32")
        for case in cases
        if case.trains
    ]
    return list(dict.fromkeys([case for case in cases if not case.trains] + trainings))


def networks_of(case: Case) -> list[str]:
    training = TRAININGS.get(case.network)
    return list(filter(None, [training.student, training.teacher])) if training else [case.network]


def main() -> None:
    options = parse_options()
    folder: Path = options.folder
    cases = chosen_cases(options)

    (folder / "networks").mkdir(parents=True)
    unwanted = shutil.ignore_patterns("__pycache__", "check.py")
    shutil.copytree(TOOLS / "gpu_check", folder / "gpu_check", ignore=unwanted)
    shutil.copy(TOOLS / "gpu_check/check.py", folder)
    for module in ("built_ins.py", "training_steps.py"):
        shutil.copy(TOOLS / module, folder)

    count = max(picture_count(case.batch) for case in cases)
    torch.manual_seed(1)
    noise = torch.randn(3 * options.size**2 + count * PICTURE_STEP)
    torch.save(noise, folder / "noise.pt")
    pictures = cut_pictures(noise, options.size, count)
    os.environ.update(NVCC="", PATH="")  # Without nvcc, `graft compile` writes only sources.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        for name in sorted({name for case in cases for name in networks_of(case)}):
            int8 = any(case.network == name and case.precision == "int8" for case in cases)
            write_network(folder / "networks", Path(scratch), name, pictures, int8)
        list(pool.map(partial(write_sources, options, Path(scratch)), cases))

    contents = {"size": options.size, "architecture": options.cuda_arch}
    (folder / "contents.json").write_text(
        json.dumps(contents | {"cases": [asdict(case) for case in cases]}, indent=1)
    )
    size = sum(file.stat().st_size for file in folder.rglob("*"))
    print(f"wrote {folder} ({size / 1e6:.1f} MB); on the GPU's machine, run check.py in it")


if __name__ == "__main__":
    main()
