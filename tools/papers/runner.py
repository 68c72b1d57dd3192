"""Makes runs with the graft program, in folders whose names follow from what they are."""

import hashlib
import json
import math
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from measuring import GRAFT, graft
from papers.experiments import PRETRAINED, Training

Json = dict[str, Any]

BUILT_INS = ("dcfen", "dfcanet", "mobilenet_v3_small", "mobilenet_v3_large")
# What a built-in takes, so that teacher and student see the very same pictures.
PREPROCESSING = (
    "--mean=0.485,0.456,0.406",
    "--deviation=0.229,0.224,0.225",
    "--resize=stretch",
    "--filter=bilinear",
)


class RunFailed(Exception):
    """Other runs may still succeed."""


def read_json(path: Path) -> Json:
    return dict(json.loads(path.read_text())) if path.exists() else {}


def recipe_keys(text: str) -> Json:
    """By their dotted names."""
    keys: Json = {}
    for name, value in tomllib.loads(text).items():
        if isinstance(value, dict):
            keys |= {f"{name}.{inner}": setting for inner, setting in value.items()}
        else:
            keys[name] = value
    return keys


@dataclass
class Runner:
    output: Path
    data: dict[str, Path]
    fraction: float = 1
    size: int = 224
    settings: tuple[str, ...] = ()
    """For every run's recipe, unless the experiment sets the same key."""
    machine: tuple[str, ...] = ()
    """Options that say where a run is computed."""
    trains: bool = True
    """False only reads what has been made."""
    failures: dict[Path, str] = field(default_factory=dict)

    def metrics(self, training: Training, seed: int) -> Json:
        return read_json(self.finish(training, seed) / "metrics.json")

    def finish(self, training: Training, seed: int) -> Path:
        """The folder of the finished run, which is made or resumed if need be."""
        seed = 0 if training.one_seed else seed
        epochs, side = self.epochs(training), round(self.size * training.side)
        recipe = [training.recipe, f"--seed={seed}", f"--size={side}"]
        recipe += [f"--set={setting}" for setting in self.settings + training.settings]
        recipe += [f"--epochs={epochs}"] if epochs else []
        teacher = self.finish(training.teacher, seed) if training.teacher else None
        run = self.folder(training, recipe, teacher, seed)
        if run in self.failures:
            raise RunFailed(self.failures[run])
        self.check_unchanged(run, recipe, self.data[training.data])
        if read_json(run / "metrics.json").get("finished"):
            return run
        if not self.trains:
            raise RunFailed(f"{run} is not finished")

        # With the whole command, --resume also begins a run that does not exist.
        command = [GRAFT, "train", *self.model(training.model, side, seed), "-o", run, "--resume"]
        command += ["--data", self.data[training.data], "--recipe", *recipe, *self.machine]
        command += ["--teacher", teacher] if teacher else []
        print(shlex.join(map(str, command)), file=sys.stderr, flush=True)
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            try:
                process.wait()
            except KeyboardInterrupt:
                process.wait()  # It got the signal too, and is writing a checkpoint.
                raise
        if process.returncode != 0:
            self.failures[run] = f"{run} failed; the message is above"
            raise RunFailed(self.failures[run])
        return run

    def epochs(self, training: Training) -> int | None:
        if training.minutes:
            trial = self.metrics(replace(training, minutes=None, epochs=1), seed=0)
            seconds = 60 * training.minutes * self.fraction
            return max(int(seconds / trial["epochs"][0]["seconds"]), 1)
        if self.fraction == 1:
            return training.epochs
        whole = training.epochs or recipe_keys(graft("recipe", training.recipe))["epochs"]
        return math.ceil(whole * self.fraction)

    def folder(
        self, training: Training, recipe: list[str], teacher: Path | None, seed: int
    ) -> Path:
        identity = json.dumps([training.model, recipe, teacher and teacher.name])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
        words = [training.model, training.recipe, *(["distilled"] if teacher else [])]
        name = re.sub(r"\W+", "-", " ".join([*words, f"seed{seed}", digest]))
        return self.output / training.data / name

    def model(self, name: str, side: int, seed: int) -> list[str | Path]:
        if name.split(":")[0] in BUILT_INS:
            return [name]
        seed = 0 if name == PRETRAINED else seed
        path = self.output / "networks" / f"{name}-{side}-seed{seed}.onnx"
        if not path.exists():
            from papers import baselines  # PyTorch is slow to load.

            path.parent.mkdir(parents=True, exist_ok=True)
            baselines.export(name, path, side, seed)
        return [path, *PREPROCESSING]

    def check_unchanged(self, run: Path, recipe: list[str], data: Path) -> None:
        """A run's name covers neither its data's place nor the contents of a built-in recipe."""
        record = read_json(run / "run.json")
        if not record:
            return
        now, before = recipe_keys(graft("recipe", *recipe)), recipe_keys(record["asked_recipe"])
        if changed := [key for key in before if now.get(key) != before[key]]:
            raise RunFailed(f"{run} was made with another {changed[0]}; delete it, or change -o")
        if (place := Path(record["options"]["--data"][0])).exists() and not place.samefile(data):
            raise RunFailed(f"{run} was trained on {place}; delete it, or change -o")
