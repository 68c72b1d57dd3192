#!/usr/bin/env python3
"""Races Graft's training steps against each of PyTorch's modes, in fp32 with AdamW.

Every contestant has a process of its own, whose peak memory is reported. They take turns, so that
the machine's drift hits all alike. With --data, whole epochs of `graft train` are timed too.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

import numpy as np

from measuring import (
    GRAFT,
    PLAIN_RECIPE,
    Row,
    graft,
    markdown,
    peak_bytes,
    positive,
    processor_name,
    time_calls,
)
from training_library import TrainingLibrary

TEACHER = "dcfen"
CASES = {"dcfen": "dcfen", "dfcanet": "dfcanet", "distillation": "mobilenet_v3_small"}

# By default glibc returns each large tensor to the kernel, and PyTorch then faults it in again.
KEEP_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


@dataclass(frozen=True)
class Mode:
    channels_last: bool = True
    keep_memory: bool = False
    compiled: bool = False


MODES = {
    "eager": Mode(channels_last=False),
    "channels-last": Mode(),
    "tuned": Mode(keep_memory=True),
    "compiled": Mode(keep_memory=True, compiled=True),
}

Step = Callable[[], object]


def random_batch(classes: int, options: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    image = random.standard_normal((options.batch, 3, options.size, options.size), np.float32)
    return image, np.eye(classes, dtype=np.float32)[random.integers(classes, size=options.batch)]


def graft_step(folder: Path, options: argparse.Namespace) -> Step:
    library = TrainingLibrary(folder, options.threads)
    image, targets = random_batch(library.model.outputs[1].shape[1], options)

    def step() -> None:
        library.gradients(image=image, targets=targets)
        library.apply(1e-4, 1)

    return step


def pytorch_step(case: str, mode: Mode, options: argparse.Namespace) -> Step:
    import torch  # Not in Graft's process, whose memory it would add to.

    import training_steps
    from built_ins import BUILT_INS

    torch.set_num_threads(options.threads)
    network = (
        training_steps.distillation()
        if case == "distillation"
        else training_steps.Step(BUILT_INS[case]())
    )
    classes = [*network.student.parameters()][-1].numel()  # The head's bias.
    image, targets = map(torch.from_numpy, random_batch(classes, options))
    if mode.channels_last:
        network = network.to(memory_format=torch.channels_last)
        image = image.contiguous(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.trained().values(), 1e-4, fused=True)
    forward = torch.compile(network, dynamic=False) if mode.compiled else network

    def step() -> None:
        optimiser.zero_grad()
        forward(image, targets)[0][0].backward()
        optimiser.step()

    return step


def serve(make_step: Callable[[], Step], pipe: Connection) -> None:
    step = make_step()
    while True:
        pipe.send(time_calls(step, pipe.recv()))


class Contestant:
    def __init__(self, make_step: Callable[[], Step], environment: dict[str, str]) -> None:
        spawner = multiprocessing.get_context("spawn")
        self.pipe, other_end = spawner.Pipe()
        self.process = spawner.Process(target=serve, args=(make_step, other_end))
        with mock.patch.dict(os.environ, environment):
            self.process.start()
        other_end.close()
        self.times: list[float] = []

    def run(self, seconds: float) -> list[float]:
        self.pipe.send(seconds)
        return list(self.pipe.recv())


def model_options(case: str, teacher: object, options: argparse.Namespace) -> list[object]:
    taught = ["--teacher", teacher] if case == "distillation" else []
    return [
        CASES[case],
        *taught,
        *PLAIN_RECIPE,
        f"--batch={options.batch}",
        f"--size={options.size}",
    ]


def race(case: str, folder: Path, options: argparse.Namespace) -> Row:
    graft("compile", *model_options(case, TEACHER, options), "--mode=training", "-o", folder)
    makers = {"Graft": (partial(graft_step, folder, options), False)} | {
        name: (partial(pytorch_step, case, MODES[name], options), MODES[name].keep_memory)
        for name in options.modes
    }
    with ExitStack() as stack:
        contestants = {}
        for name, (make_step, keep_memory) in makers.items():
            contestants[name] = Contestant(make_step, KEEP_MEMORY if keep_memory else {})
            stack.callback(contestants[name].process.kill)
            contestants[name].run(0)  # Compiles, and takes the first page faults.
        for _ in range(options.rounds):
            for contestant in contestants.values():
                contestant.times += contestant.run(options.seconds / options.rounds)
        peaks = {
            name: peak_bytes(each.process.pid or 0) >> 20 for name, each in contestants.items()
        }
    rates = {
        name: options.batch / statistics.median(each.times) for name, each in contestants.items()
    }
    best = max(options.modes, key=lambda name: rates[name])
    return {f"{name} (/s)": rate for name, rate in rates.items()} | {
        "Speed of steps": rates["Graft"] / rates[best],
        "Graft (MB)": peaks["Graft"],
        "Fastest mode (MB)": peaks[best],
        "Smallest mode (MB)": min(peaks[name] for name in options.modes),
    }


def train(arguments: list[object], run: Path, cache: Path) -> tuple[float, int]:
    """The seconds until the first step, which starts when the run is recorded, and the peak MB."""
    command = [str(word) for word in (GRAFT, "train", *arguments, "-o", run)]
    environment = os.environ | {"GRAFT_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None and not (run / "run.json").exists():
        time.sleep(0.05)
    seconds = time.perf_counter() - start
    if process.returncode is None:
        _, status, usage = os.wait4(process.pid, 0)
        if status == 0:
            return seconds, usage.ru_maxrss // 1024
    sys.exit(f"{' '.join(command)} failed")


def time_epochs(case: str, folder: Path, options: argparse.Namespace) -> Row:
    common = [f"--data={options.data}", f"--threads={options.threads}"]
    teacher = folder / "teacher"
    if case == "distillation":
        own = model_options(TEACHER, None, options)
        graft("train", *own, *common, "--epochs=1", "-o", teacher)
    arguments = [*model_options(case, teacher, options), *common]
    cold, _ = train([*arguments, "--epochs=1"], folder / "cold", folder / "cache")
    warm, peak = train([*arguments, "--epochs=3"], folder / "warm", folder / "cache")
    epochs = json.loads((folder / "warm/metrics.json").read_text())["epochs"]
    return {
        "Epochs (/s)": statistics.median(epoch["pictures_per_second"] for epoch in epochs),
        "Training (MB)": peak,
        "Cold start (s)": cold,
        "Warm start (s)": warm,
    }


def measure(case: str, folder: Path, options: argparse.Namespace) -> Row:
    row: Row = {"Case": case} | race(case, folder / "library", options)
    if options.data:
        row |= time_epochs(case, folder, options)
        row["Speed of epochs"] = row["Speed of steps"] * row["Epochs (/s)"] / row["Graft (/s)"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=list(CASES))
    add("--modes", nargs="+", choices=MODES, default=list(MODES), help="PyTorch's")
    add("--data", type=Path, help="pictures to train on")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    add("--batch", type=positive, default=32)
    add("--size", type=positive, default=224)
    add("--seconds", type=float, default=4, help="timed for each contestant and case")
    add("--rounds", type=positive, default=4)
    add("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(case, Path(folder) / case, options) for case in options.cases]
    setting = {"processor": processor_name(), "threads": options.threads, "batch": options.batch}
    if options.json:
        print(json.dumps({**setting, "rows": rows}, indent=2))
    else:
        print(markdown(rows))
        print("\n" + "; ".join(f"{key}: {value}" for key, value in setting.items()))


if __name__ == "__main__":
    main()
