#!/usr/bin/env python3
"""The networks that Graft is tested and timed on, in PyTorch, with seeded weights.

Writes each as NAME.onnx, and its weights as NAME.safetensors.
"""

import argparse
import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torchvision import models

from built_ins import dcfen, dfcanet

EXPORTERS = ("torchscript", "dynamo")

NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "dfcanet": dfcanet,
    "dcfen": dcfen,
    "mobilenet_v3_small": partial(models.mobilenet_v3_small, num_classes=10),
    "mobilenet_v3_large": partial(models.mobilenet_v3_large, num_classes=10),
    "mobilenet_v2": partial(models.mobilenet_v2, num_classes=10),
    "shufflenet_v2": partial(models.shufflenet_v2_x1_0, num_classes=10),
    "efficientnet_b0": partial(models.efficientnet_b0, num_classes=10),
}


def calibrate(network: nn.Module, size: int, pictures: int = 8) -> nn.Module:
    """The network in evaluation mode, with batch norm's statistics measured on noise.

    With PyTorch's initial statistics the signal dies away, which hides errors and times denormals.
    """
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    with torch.no_grad():
        for norm in norms:
            norm.momentum = None  # A plain average, here of one batch.
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.uniform_(-0.5, 0.5)
        if norms:
            network.train()(torch.randn(pictures, 3, size, size))
    return network.eval()


def calibrated(name: str, size: int = 224, **options: str) -> nn.Module:
    torch.manual_seed(0)
    return calibrate(NETWORKS[name](**options), size)


def export(network: nn.Module, path: Path, shape: tuple[int, ...], exporter: str) -> None:
    """Writes ONNX from `image` to `logits`. Dynamo puts the weights in a second file."""
    dynamo = exporter == "dynamo"
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It warns of ops that none here use.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of deprecation, and of shapes traced as constants.
        torch.onnx.export(
            network,
            (torch.zeros(shape),),
            path,
            input_names=["image"],
            output_names=["logits"],
            opset_version=None if dynamo else 17,
            dynamo=dynamo,
            verbose=False,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NETWORKS))
    parser.add_argument("--exporter", choices=EXPORTERS, default=EXPORTERS[0])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--size", type=int, default=224, help="of the picture's sides")
    options = parser.parse_args()
    for name in set(options.names) - set(NETWORKS):
        parser.error(f"there is no network '{name}'; choose from {', '.join(NETWORKS)}")

    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names or NETWORKS:
        network = calibrated(name)
        path = options.folder / f"{name}.onnx"
        export(network, path, (options.batch, 3, options.size, options.size), options.exporter)
        save_file(network.state_dict(), path.with_suffix(".safetensors"))
        print(f"wrote {path} and {path.with_suffix('.safetensors')}")


if __name__ == "__main__":
    main()
