#!/usr/bin/env python3
"""The networks that Graft is tested and timed on, in PyTorch, with seeded weights.

Writes each as NAME.onnx, and its weights as NAME.safetensors.
"""

import argparse
import logging
import math
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torchvision import models

EXPORTERS = ("torchscript", "dynamo")


class ConvNorm(nn.Sequential):
    """A convolution that keeps the picture's size at stride 1, batch norm, and any activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *activation: nn.Module,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
    ) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            *activation,
        )


class Depthwise(ConvNorm):
    def __init__(self, width: int, *activation: nn.Module, kernel: int = 3, stride: int = 1):
        super().__init__(width, width, *activation, kernel=kernel, stride=stride, groups=width)


class Classifier(nn.Module):
    def __init__(self, features: list[nn.Module], head: nn.Module) -> None:
        super().__init__()
        self.features = nn.Sequential(*features)
        self.classifier = head

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(image).mean(dim=(2, 3)))
        return logits


class CoordinateAttention(nn.Module):
    """Gates each row and each column, from their means passed through one narrow layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // 32, 8)
        self.squeeze = ConvNorm(width, narrow, nn.Hardswish())
        self.row_gate = nn.Conv2d(narrow, width, 1)
        self.column_gate = nn.Conv2d(narrow, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        means = [x.mean(dim=3, keepdim=True), x.mean(dim=2, keepdim=True).transpose(2, 3)]
        squeezed = self.squeeze(torch.cat(means, dim=2))
        by_row, by_column = torch.split(squeezed, [x.size(2), x.size(3)], dim=2)
        row_weights = torch.sigmoid(self.row_gate(by_row))
        column_weights = torch.sigmoid(self.column_gate(by_column.transpose(2, 3)))
        return x * row_weights * column_weights


class DoubleFusion(nn.Module):
    def __init__(self, width: int, expansion: int = 4) -> None:
        super().__init__()
        self.middle = nn.Sequential(
            Depthwise(width),
            ConvNorm(width, expansion * width, nn.ReLU()),
            ConvNorm(expansion * width, width),
            CoordinateAttention(width),
        )
        self.high = ConvNorm(width, width, nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        high: Tensor = self.high(x + self.middle(x))
        return x + high


def dfcanet(classes: int = 6) -> nn.Module:
    features: list[nn.Module] = []
    previous = 3
    for width in (12, 48, 96, 192, 384):
        halve = Depthwise(previous, stride=2) if features else nn.MaxPool2d(3, stride=2, padding=1)
        features += [halve, ConvNorm(previous, width, nn.ReLU()), DoubleFusion(width)]
        previous = width
    return Classifier([*features, Depthwise(previous, nn.ReLU())], nn.Linear(previous, classes))


class Bottleneck(nn.Module):
    def __init__(self, widths: tuple[int, int, int], kernel: int, stride: int = 1) -> None:
        super().__init__()
        inputs, expanded, outputs = widths
        self.keeps_shape = inputs == outputs and stride == 1
        self.body = nn.Sequential(
            ConvNorm(inputs, expanded, nn.Hardswish()),
            Depthwise(expanded, nn.Hardswish(), kernel=kernel, stride=stride),
            ConvNorm(expanded, outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.body(x)
        return x + y if self.keeps_shape else y


class DualChannelAttention(nn.Module):
    """Attention over positions and attention over channels, each added through a gate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial_qkv = nn.Linear(width, 3 * width, bias=False)
        self.channel_qkv = nn.Linear(width, 3 * width, bias=False)
        self.spatial_gate = nn.Conv2d(width, 1, 1)
        self.channel_gate = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(start_dim=2).transpose(1, 2)

        query, key, value = torch.chunk(self.spatial_qkv(tokens), 3, dim=2)
        scores = query @ key.transpose(1, 2) / math.sqrt(tokens.size(2))
        spatial = (torch.softmax(scores, dim=2) @ value).transpose(1, 2).reshape(x.shape)

        query, key, value = torch.chunk(self.channel_qkv(tokens), 3, dim=2)
        scores = query.transpose(1, 2) @ key / math.sqrt(tokens.size(1))
        channel = (value @ torch.softmax(scores, dim=2)).transpose(1, 2).reshape(x.shape)

        gated_spatial: Tensor = torch.sigmoid(self.spatial_gate(spatial)) * spatial
        gated_channel: Tensor = torch.sigmoid(self.channel_gate(channel)) * channel
        return x + gated_spatial + gated_channel


def dcfen(classes: int = 10) -> nn.Module:
    features: list[nn.Module] = [
        ConvNorm(3, 16, nn.Hardswish(), kernel=3, stride=2),
        nn.Sequential(Depthwise(16, nn.ReLU(), stride=2), ConvNorm(16, 16)),
        nn.Sequential(Bottleneck((16, 72, 24), 3, stride=2), Bottleneck((24, 88, 24), 3)),
        nn.Sequential(Bottleneck((24, 96, 40), 5, stride=2), Bottleneck((40, 240, 40), 5)),
        DualChannelAttention(40),
        Bottleneck((40, 240, 40), 5),
        DualChannelAttention(40),
    ]
    return Classifier(features, nn.Sequential(nn.Dropout(0.2), nn.Linear(40, classes)))


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "dfcanet": dfcanet,
    "dcfen": dcfen,
    "mobilenet_v3_small": partial(models.mobilenet_v3_small, num_classes=10),
    "mobilenet_v3_large": partial(models.mobilenet_v3_large, num_classes=10),
    "mobilenet_v2": partial(models.mobilenet_v2, num_classes=10),
    "shufflenet_v2": partial(models.shufflenet_v2_x1_0, num_classes=10),
    "efficientnet_b0": partial(models.efficientnet_b0, num_classes=10),
}


def calibrated(name: str) -> nn.Module:
    """The network in evaluation mode, with batch norm's statistics measured on noise.

    With PyTorch's initial statistics the signal dies away, which hides errors and times denormals.
    """
    torch.manual_seed(0)
    network = NETWORKS[name]()
    with torch.no_grad():
        for norm in (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)):
            norm.momentum = None  # A plain average, here of one batch.
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.uniform_(-0.5, 0.5)
        network.train()(torch.randn(8, 3, 224, 224))
    return network.eval()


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
