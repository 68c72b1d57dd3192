"""Calls a library that `graft compile --mode training` wrote, by the names of its tensors."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from measuring import GRAFT, Arrays

sys.path.append(str(GRAFT.resolve().parents[1] / "python"))

import graft


class TrainingLibrary:
    def __init__(self, folder: Path, threads: int = 1) -> None:
        self.model = graft.load(folder, threads=threads)

    def gradients(self, **inputs: ArrayLike) -> Arrays:
        """Gives `losses` and `logits`. Unless told otherwise, every sample is real."""
        batch = self.model.entries["gradients"].inputs[0].shape[0]
        given: dict[str, Any] = {"mask": np.ones(batch), "seed": 0, **inputs}
        given["mask"] = np.asarray(given["mask"], np.float32)
        losses, logits = self.model.entries["gradients"](**given)
        return {"losses": losses, "logits": logits}

    def apply(self, learning_rate: float, step: int) -> None:
        self.model.entries["apply"](learning_rate=learning_rate, step=step)

    def evaluate(self, image: ArrayLike) -> NDArray[Any]:
        return np.asarray(self.model.entries["evaluate"](image=image))

    def saliency(self, image: ArrayLike, targets: ArrayLike) -> NDArray[Any]:
        return np.asarray(self.model.entries["saliency"](image=image, targets=targets))

    def statistics(self, image: ArrayLike, mask: ArrayLike, share: float) -> None:
        self.model.entries["statistics"](image=image, mask=mask, share=share)

    def read(self, prefix: str = "") -> Arrays:
        """The states whose names start with `prefix`, by the rest of their names."""
        names = [name for name in self.model.states if name.startswith(prefix)]
        return {name.removeprefix(prefix): self.model.read_state(name) for name in names}

    def write(self, states: Arrays, prefix: str = "") -> None:
        for name, array in states.items():
            self.model.write_state(prefix + name, np.asarray(array, np.float32))
