"""Networks that Graft has no built-in for, exported from PyTorch with their norms and dropout."""

import importlib
import sys
import warnings
from pathlib import Path
from types import ModuleType

import torch
from safetensors.torch import load_file
from torch import nn
from torchvision import models

from papers.experiments import PRETRAINED

PRETRAINED_REPOSITORY = "timm/resnet18.a1_in1k"
CLASSES = 10  # Training gives each network a new last layer.


def optional(package: str) -> ModuleType:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError:
        requirements = Path(__file__).parents[1] / "requirements-models.txt"
        sys.exit(f"{package} is missing; run: {sys.executable} -m pip install -r {requirements}")


def build(name: str, size: int) -> nn.Module:
    network: nn.Module
    if name == PRETRAINED:
        hub = optional("huggingface_hub")
        weights = hub.hf_hub_download(PRETRAINED_REPOSITORY, "model.safetensors")
        network = models.resnet18()
        network.load_state_dict(load_file(weights))
    elif name == "resnet10":
        network = models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], CLASSES)
    elif name in models.list_models():
        options: dict[str, dict[str, int]] = {
            "inception_v3": {"aux_logits": False, "init_weights": True},
            "vit_b_16": {"image_size": size},
        }
        network = models.get_model(name, num_classes=CLASSES, **options.get(name, {}))
    else:
        network = optional("timm").create_model(name, num_classes=CLASSES)
    return network


def export_for_training(network: nn.Module, path: Path, size: int) -> None:
    """By the call that docs/onnx.md gives. The file appears only once it is whole."""
    network.eval()
    for layer in network.modules():
        if isinstance(layer, nn.Dropout):
            layer.train()
    partial = path.with_suffix(".partial")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of deprecation, and of shapes traced as constants.
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, size, size),),
            partial,
            dynamo=False,
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
        )
    partial.rename(path)


def export(name: str, path: Path, size: int, seed: int) -> None:
    torch.manual_seed(seed)
    export_for_training(build(name, size), path, size)
