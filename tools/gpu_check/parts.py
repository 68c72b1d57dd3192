"""The parts of the check. Each adds to a case's row of results."""

import bz2
import json
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch

from gpu_check import gradients, peer
from gpu_check.cases import Case, Folder, picture_count, relative_error, tolerance
from gpu_check.programs import CheckError, NotDoneError, run
from gpu_check.results import Results

NVCC = os.environ.get("NVCC", "nvcc")
PROFILED_CALLS = 9


def sanitizer() -> str:
    beside_nvcc = Path(shutil.which(NVCC) or NVCC).resolve().with_name("compute-sanitizer")
    return str(beside_nvcc) if beside_nvcc.exists() else beside_nvcc.name


def require_gpu() -> None:
    if not torch.cuda.is_available():
        raise NotDoneError("PyTorch finds no GPU")


def logits_error_and_allowed(
    folder: Folder, case: Case, values: torch.Tensor, device: str
) -> tuple[float, float]:
    count = picture_count(case.batch)
    expected, pictures = folder.expected(case.network, count), folder.pictures(count).to(device)
    if case.precision == "int8":
        # One flipped level can grow to a good part of what quantising costs.
        quantised = folder.expected(case.network, count, "int8")
        return relative_error(values.view(quantised.shape), quantised), relative_error(
            quantised, expected
        )
    allowed = tolerance(folder.network(case.network), pictures, expected, case.precision)
    return relative_error(values.view(expected.shape), expected), allowed


class Check:
    def __init__(self, folder: Folder, results: Results, jobs: int) -> None:
        self.folder, self.results, self.jobs = folder, results, jobs
        self.deadline = 0.0
        self.scratch = folder.path / "build"
        self.scratch.mkdir(exist_ok=True)
        for batch in {case.batch for case in folder.cases}:
            pictures = folder.pictures(picture_count(batch)).clone()
            file = self.pictures(batch)
            torch.from_file(str(file), True, pictures.numel()).copy_(pictures.flatten())

    def build(self, cases: list[Case]) -> None:
        self.each("build", self.build_one, cases, self.jobs)

    def values(self, cases: list[Case]) -> None:
        self.each("values", self.compare_one, cases)

    def sanitize(self, cases: list[Case]) -> None:
        cases = sorted(cases, key=lambda case: case.batch)  # Large batches may use up the time.
        for tool in ("memcheck", "racecheck"):
            self.each(tool, partial(self.sanitize_one, tool), cases, self.jobs)

    def time(self, cases: list[Case]) -> None:
        # Compiling is most of PyTorch's time, so it is done in parallel, into a cache on disk.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self.scratch / "inductor")
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "2"
        self.each("time Graft", self.time_graft, cases)
        halfway = (time.monotonic() + self.deadline) / 2
        with ThreadPoolExecutor(self.jobs) as pool:  # Any failure here recurs when timing.
            for case in cases:
                pool.submit(self.run_peer, "compile", [case], halfway)
        self.time_pytorch(cases)

    def profile(self, cases: list[Case]) -> None:
        self.each("profile", self.profile_one, cases)

    def each(self, task: str, do: Callable[[Case], None], cases: list[Case], jobs: int = 1) -> None:
        def attempt(case: Case) -> None:
            try:
                do(case)
            except CheckError as error:
                self.results.add_problem(case, task, error)

        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(attempt, cases))

    def pictures(self, batch: int) -> Path:
        return self.scratch / f"pictures-{batch}.bin"

    def harness(self, case: Case, action: str, argument: object, *wrapper: str) -> str:
        program = self.scratch / str(case) / "harness"
        if not program.exists():
            raise NotDoneError("not built")
        command = [*wrapper, program, action, self.pictures(case.batch), argument]
        return run(command, program.parent, self.deadline)

    def build_one(self, case: Case) -> None:
        sources, place = self.folder.sources(case), self.scratch / str(case)
        place.mkdir(exist_ok=True)
        (place / "harness").unlink(missing_ok=True)
        weights = bz2.decompress((sources / "model.weights.bz2").read_bytes())
        (place / "model.weights").write_bytes(weights)
        flags = ["-std=c++17", "-O2", "-lineinfo", f"-arch={self.folder.architecture}"]
        files = [sources / "model.cu", Path(__file__).with_name("harness.c")]
        run([NVCC, *flags, "-I", sources, *files, "-o", "harness"], place, self.deadline)

    def compare_one(self, case: Case) -> None:
        self.harness(case, "values", "values.bin")
        written = bytearray((self.scratch / str(case) / "values.bin").read_bytes())
        values = torch.frombuffer(written, dtype=torch.float32)
        judge = gradients.error_and_allowed if case.trains else logits_error_and_allowed
        error, allowed = judge(
            self.folder, case, values, "cuda" if torch.cuda.is_available() else "cpu"
        )
        self.results.row(case).update({"Error": error, "Allowed": allowed})
        if not error <= allowed:
            raise CheckError(f"the error is {error:.2g}, and {allowed:.2g} is allowed")

    def sanitize_one(self, tool: str, case: Case) -> None:
        require_gpu()
        wrapper = [sanitizer(), f"--tool={tool}", "--error-exitcode=1"]
        self.harness(case, "values", f"{tool}.bin", *wrapper)
        self.results.row(case)[tool] = "clean"

    def time_graft(self, case: Case) -> None:
        require_gpu()
        times = [float(line) for line in self.harness(case, "time", peer.SECONDS_TIMED).split()]
        self.results.row(case)["Graft"] = peer.settled_median(times)

    def run_peer(self, action: str, cases: list[Case], deadline: float) -> str:
        require_gpu()
        command = [sys.executable, "-m", peer.__name__, self.folder.path, action, *cases]
        return run(command, self.folder.path, deadline)

    def time_pytorch(self, cases: list[Case]) -> None:
        stopped = CheckError("PyTorch gave no time")
        try:
            output = self.run_peer("time", cases, self.deadline)
        except CheckError as error:
            output, stopped = error.output, error
        outcomes = {}
        for line in output.splitlines():
            with suppress(ValueError, TypeError):  # PyTorch may print lines of its own.
                name, mode, outcome = json.loads(line)
                outcomes[name, mode] = outcome
        for case in cases:
            for mode in peer.MODES:
                outcome = outcomes.get((str(case), mode))
                if isinstance(outcome, float):
                    self.results.row(case)[mode] = outcome
                else:
                    problem = stopped if outcome is None else CheckError(outcome)
                    self.results.add_problem(case, f"time PyTorch ({mode})", problem)

    def profile_one(self, case: Case) -> None:
        require_gpu()
        calls = [
            line.split() for line in self.harness(case, "profile", PROFILED_CALLS).splitlines()
        ]
        steps = [statistics.median(map(int, step)) / 1e3 for step in zip(*calls, strict=True)]
        self.results.row(case)["Microseconds by step"] = [
            [kernel["summary"], steps[kernel["first_step"] :][: kernel["step_count"]]]
            for kernel in self.folder.manifest(case)["entries"][0]["kernels"]
        ]
