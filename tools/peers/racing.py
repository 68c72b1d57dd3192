"""Runs one case: every engine loads in turn, and then they take turns at being timed."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import engines
from measuring import Row
from peers.contestant import KINDS
from peers.suites import Case

# Wide enough for other ways of summing, and too narrow for a lower precision.
TOLERANCE = 1e-3


class Contestant:
    """It is stopped between its turns, since idle workers spin."""

    def __init__(self, engine: str, case: Case, folder: Path, scratch: Path) -> None:
        self.log = scratch / f"{engine}.log"
        arguments = [engine, str(folder), str(case.threads), "avx2" if case.avx2 else "all"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "peers.contestant", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                bufsize=1,
            )
        self.times: list[float] = []

    def reply(self) -> Any:
        """None if it has ended."""
        assert self.process.stdout
        line = self.process.stdout.readline()
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line) if line else None

    def take_turn(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin)
        self.times += self.reply()

    def complaint(self) -> str:
        return (self.log.read_text(errors="replace").strip().splitlines() or ["it crashed"])[-1][
            :100
        ]


def compile_graft(case: Case, folder: Path, scratch: Path) -> tuple[float, int]:
    """The seconds that takes with an empty cache, and the model's multiply-adds."""
    start = time.perf_counter()
    library = engines.compile_library(
        folder / "model.onnx",
        folder / ("graft-avx2" if case.avx2 else "graft"),
        ["--target=x86-64-linux+avx2"] if case.avx2 else [],
        cache=scratch / "cache",
    )
    kernels = library.manifest["entries"][0]["kernels"]
    return time.perf_counter() - start, sum(kernel["multiply_adds"] for kernel in kernels)


def race(
    case: Case,
    names: list[str],
    conversions: dict[str, float | str],
    folder: Path,
    seconds: float,
    rounds: int,
) -> Row:
    """Each engine's figures, or the reason that it has none."""
    results: dict[str, Any] = {}
    started, running = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        compiling, multiply_adds = compile_graft(case, folder, Path(scratch))
        try:
            for name in names:
                converted = compiling if name == "Graft" else conversions.get(name, 0.0)
                if isinstance(converted, str):
                    results[name] = converted
                    continue
                engine = name.removesuffix(", AVX2")
                started.append(contestant := Contestant(engine, case, folder, Path(scratch)))
                loaded = contestant.reply()
                if loaded is None:
                    results[name] = f"not loaded: {contestant.complaint()}"
                elif not loaded["error"] <= TOLERANCE:
                    results[name] = f"differs from PyTorch by {loaded['error']:.1g}"
                else:
                    size = sum(
                        file.stat().st_size
                        for each in KINDS[engine].files
                        for file in folder.glob(each)
                    )
                    results[name] = loaded | {"convert_s": converted, "file_bytes": size}
                    running[name] = contestant
            order = list(running.values())
            for _ in range(rounds):
                for contestant in order:
                    contestant.take_turn(seconds / rounds)
                order.append(order.pop(0))
        finally:
            for contestant in started:
                contestant.process.kill()
                contestant.process.wait()
    if "Graft" not in running:
        sys.exit(f"{case.model}: Graft: {results['Graft']}")
    for name, contestant in running.items():
        median, p99 = 1e3 * np.quantile(contestant.times, [0.5, 0.99])
        results[name] |= {"median_ms": median, "p99_ms": p99, "runs": len(contestant.times)}
    weights = engines.weight_bytes(folder / "model.onnx")
    facts = {"model": case.model, "multiply_adds": multiply_adds, "weight_bytes": weights}
    return facts | {"threads": case.threads, "avx2": case.avx2, "engines": results}
