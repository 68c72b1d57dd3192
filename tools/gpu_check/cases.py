"""What a GPU check's folder holds, and how values are judged."""

import bz2
import copy
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from built_ins import BUILT_INS
from training_steps import Step, distillation, without_dropout

# In the order in which they are taken, so that fp16 is done if time runs out. Each has the type
# that PyTorch is timed in, which has no int8 convolution for a GPU.
PRECISIONS = {
    "fp16": torch.float16,
    "fp32": torch.float32,
    "int8": torch.float16,
    "bf16": torch.bfloat16,
}
FP32_TOLERANCE = 1e-4
PICTURE_STEP = 1009


@dataclass(frozen=True)
class Training:
    student: str
    batch: int
    teacher: str | None = None


# Steps of training, which a case names in place of a network. The batches are the papers'.
TRAININGS = {
    "train_dcfen": Training("dcfen", 64),
    "train_dfcanet": Training("dfcanet", 32),
    "train_distillation": Training("mobilenet_v3_small", 64, "dcfen"),
}


@dataclass(frozen=True)
class Case:
    network: str
    batch: int
    precision: str

    def __str__(self) -> str:
        return f"{self.network}-{self.batch}-{self.precision}"

    @property
    def trains(self) -> bool:
        return self.network in TRAININGS


def picture_count(batch: int) -> int:
    """Whole batches. One picture's few logits would make the two errors a noisy comparison."""
    return -(-8 // batch) * batch


def cut_pictures(noise: Tensor, size: int, count: int) -> Tensor:
    """Overlapping windows on `noise`, which is far smaller to store than the pictures."""
    return noise.unfold(0, 3 * size * size, PICTURE_STEP)[:count].reshape(count, 3, size, size)


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """The largest difference over the largest expected magnitude, as in `graft verify`."""
    return float((actual.double().cpu() - expected).abs().max() / expected.abs().max())


def tolerance(network: nn.Module, pictures: Tensor, expected: Tensor, precision: str) -> float:
    """In half precision, twice PyTorch's own error on the device that holds `pictures`."""
    if precision == "fp32":
        return FP32_TOLERANCE
    dtype = PRECISIONS[precision]
    with torch.no_grad():
        own = copy.deepcopy(network).to(pictures.device, dtype)(pictures.to(dtype))
    return 2 * relative_error(own, expected)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        contents = json.loads((path / "contents.json").read_text())
        self.size: int = contents["size"]
        self.architecture: str = contents["architecture"]
        self.cases = [Case(**case) for case in contents["cases"]]

    def sources(self, case: Case) -> Path:
        return self.path / "sources" / str(case)

    def pictures(self, count: int) -> Tensor:
        return cut_pictures(torch.load(self.path / "noise.pt"), self.size, count)

    def expected(self, network: str, count: int, kind: str = "logits") -> Tensor:
        """From PyTorch in fp64, or for the kind `int8` from ONNX Runtime on the quantised file."""
        logits: Tensor = torch.load(self.path / "networks" / f"{network}.{kind}.pt")
        return logits[:count]

    def network(self, name: str) -> nn.Module:
        packed = (self.path / "networks" / f"{name}.pt.bz2").read_bytes()
        network = BUILT_INS[name]()
        network.load_state_dict(torch.load(io.BytesIO(bz2.decompress(packed))))
        return network.eval()

    def manifest(self, case: Case) -> Any:
        return json.loads((self.sources(case) / "model.json").read_text())

    def step(self, case: Case) -> Step:
        """Without dropout, as the library is."""
        training = TRAININGS[case.network]
        if training.teacher:
            return without_dropout(distillation(teacher=self.network(training.teacher)))
        return without_dropout(Step(BUILT_INS[training.student]()))

    def targets(self, case: Case) -> Tensor:
        """The classes in turn, as in harness.c."""
        classes = self.manifest(case)["entries"][0]["outputs"][1]["shape"][1]
        return torch.eye(classes)[torch.arange(case.batch) % classes]
