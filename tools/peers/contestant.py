"""One engine on one model, in a process of its own, so that its memory and threads are its own.

It prints a line of JSON once loaded, and then one with times for each number of seconds it reads.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import engines
from measuring import peak_bytes, time_calls

Call = Callable[[], Any]


@dataclass
class Job:
    folder: Path
    threads: int
    avx2: bool
    image: np.ndarray
    logits: np.ndarray
    stack: ExitStack

    def through(self, engine: engines.Engine) -> Call:
        def call() -> np.ndarray:
            engine.run()
            return engine.outputs["logits"]

        return call


def graft(job: Job) -> Call:
    library = engines.Library(job.folder / ("graft-avx2" if job.avx2 else "graft"))
    return job.through(job.stack.enter_context(library.engine({"image": job.image}, job.threads)))


def onnxruntime(job: Job) -> Call:
    arrays = {"image": job.image}, {"logits": job.logits}
    return job.through(
        engines.onnxruntime_engine(job.folder / "model.onnx", *arrays, job.threads, {})
    )


def openvino(job: Job) -> Call:
    arrays = {"image": job.image}, {"logits": job.logits}
    return job.through(engines.openvino_engine(job.folder / "model.onnx", *arrays, job.threads))


def ncnn(job: Job) -> Call:
    """It has no batches, so it takes their pictures in turn."""
    package = import_module("ncnn")
    net = package.Net()
    net.opt.num_threads = job.threads
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(str(job.folder / "model.ncnn.param")) != 0:
        sys.exit("it lacks one of the layers")
    net.load_model(str(job.folder / "model.ncnn.bin"))
    pictures = [package.Mat(picture) for picture in job.image]

    def call() -> np.ndarray:
        for picture, logits in zip(pictures, job.logits, strict=True):
            with net.create_extractor() as extractor:
                extractor.input("in0", picture)
                logits[:] = extractor.extract("out0")[1].numpy().ravel()
        return job.logits

    return call


def xnnpack(job: Job) -> Call:
    runtime = import_module("executorch.extension.pybindings.portable_lib")
    runtime._unsafe_reset_threadpool(job.threads)
    program = runtime._load_for_executorch(str(job.folder / "model.pte"))
    inputs = (import_module("torch").from_numpy(job.image),)
    return lambda: program.forward(inputs)[0]


def iree(job: Job) -> Call:
    runtime = import_module("iree.runtime")
    runtime.flags.parse_flags(f"--task_topology_group_count={job.threads}")
    file = job.folder / ("x86-64-v3.vmfb" if job.avx2 else "host.vmfb")
    driver = "local-sync" if job.threads == 1 else "local-task"
    module = runtime.load_vm_flatbuffer_file(str(file), driver=driver)
    image = runtime.asdevicearray(module._context.config.device, job.image)
    return lambda: module.main_graph(image).to_host()


@dataclass(frozen=True)
class Kind:
    load: Callable[[Job], Call]
    package: str
    """Imported before the clock starts. Graft's library needs none."""
    files: tuple[str, ...]
    """What a user would ship, beside the engine itself."""


KINDS = {
    "Graft": Kind(graft, "ctypes", ("graft/libmodel.so",)),
    "ONNX Runtime": Kind(onnxruntime, "onnxruntime", ("model.onnx*",)),
    "OpenVINO": Kind(openvino, "openvino", ("model.onnx*",)),
    "ncnn": Kind(ncnn, "ncnn", ("model.ncnn.param", "model.ncnn.bin")),
    "XNNPACK": Kind(xnnpack, "executorch.extension.pybindings.portable_lib", ("model.pte",)),
    "IREE": Kind(iree, "iree.runtime", ("host.vmfb",)),
}


def main() -> None:
    engine, folder, threads, instructions = sys.argv[1:]
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # The engines print what they like.
    values = np.load(Path(folder) / "values.npz")
    image, expected = values["image"], values["logits"]
    job = Job(Path(folder), int(threads), instructions == "avx2", image, expected * 0, ExitStack())
    if job.avx2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    import_module(KINDS[engine].package)

    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    memory, start = peak_bytes(os.getpid()), time.perf_counter()
    call = KINDS[engine].load(job)
    logits = call()
    first, memory = time.perf_counter() - start, peak_bytes(os.getpid()) - memory
    error = (
        np.abs(np.asarray(logits).reshape(expected.shape) - expected).max() / np.abs(expected).max()
    )
    print(
        json.dumps({"first_ms": first * 1e3, "peak_bytes": memory, "error": float(error)}),
        file=replies,
    )
    for line in sys.stdin:
        time_calls(call, float(line) / 4, fewest=1)  # Refills the caches and wakes the workers.
        print(json.dumps(time_calls(call, float(line), fewest=1)), file=replies)


if __name__ == "__main__":
    main()
