"""Which networks are raced, and at what sizes."""

import random
from dataclasses import dataclass

import torch
from torch.utils.flop_counter import FlopCounterMode

import check_models
import networks
from papers import baselines
from papers.experiments import CORN_BASELINES, TOMATO_BASELINES

SEVEN = list(networks.NETWORKS)
BUILT_INS = SEVEN[:4]
MOST_PARAMETERS, MOST_MULTIPLY_ADDS = 12e6, 1.5e9
MOST_ROUNDING = 1e-3


@dataclass(frozen=True)
class Case:
    network: str
    batch: int = 1
    size: int = 224
    threads: int = 1
    avx2: bool = False

    @property
    def model(self) -> str:
        """Cases that differ only in how they are run share their files."""
        usual = (self.batch, self.size) == (1, 224)
        return self.network + ("" if usual else f"-{self.batch}x{self.size}")


def is_small(name: str) -> bool:
    counter = FlopCounterMode(display=False)
    try:
        with torch.device("meta"):
            network = baselines.build(name, 224).eval()
            if sum(weights.numel() for weights in network.parameters()) > MOST_PARAMETERS:
                return False
            with counter:
                network(torch.zeros(1, 3, 224, 224))
    except Exception:  # It takes only another size.
        return False
    return counter.get_total_flops() / 2 <= MOST_MULTIPLY_ADDS


def is_checkable(name: str) -> bool:
    """With seeded weights, some networks magnify rounding so much that no two engines agree."""
    torch.manual_seed(0)
    network, picture = check_models.baseline(name).eval(), torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        single, double = network(picture), network.double()(picture.double())
    return bool((single - double).abs().max() <= MOST_ROUNDING * double.abs().max())


def dozen(seed: int) -> list[str]:
    """Small networks of timm's, each from another of its families."""
    timm, generator = baselines.optional("timm"), random.Random(seed)
    families = timm.list_modules()
    drawn: list[str] = []
    for family in generator.sample(families, len(families)):
        names = timm.list_models(module=family, pretrained=False, exclude_filters="test_*")
        tried = generator.sample(names, min(len(names), 6))
        small = (name for name in tried if name not in SEVEN and is_small(name))
        if name := next(filter(is_checkable, small), None):
            drawn.append(name)
        if len(drawn) == 12:
            break
    return drawn


def cases_of(suite: str, seed: int) -> list[Case]:
    if suite == "dozen":
        return [Case(name) for name in dozen(seed)]
    others = sorted({*TOMATO_BASELINES, *CORN_BASELINES} - {*SEVEN, "shufflenet_v2_x1_0"})
    shapes = [(8, 224), (64, 96), (1, 96), (1, 512), (1, 171)]
    return {
        "one-thread": [Case(name) for name in SEVEN],
        "two-threads": [Case(name, threads=2) for name in SEVEN],
        "baselines": [Case(name) for name in others],
        "shapes": [Case(name, *shape) for shape in shapes for name in BUILT_INS],
        "avx2": [Case(name, avx2=True) for name in SEVEN],
    }[suite]
