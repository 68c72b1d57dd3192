#!/usr/bin/env python3
"""Races Graft's compiled libraries, through their C interface, against ONNX Runtime and OpenVINO.

Outputs are compared first. The engines then take turns, so that the machine's drift hits all alike.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import engines
import quantising
from engines import Engine, compile_library
from measuring import Row, graft, markdown, positive, processor_name, time_calls

TOLERANCE = 1e-4


def differences(contestants: dict[str, Engine], judge: str) -> dict[str, float]:
    """Each engine's largest difference from the judge, over an output's largest magnitude."""
    for engine in contestants.values():
        engine.run()
    wanted = {name: array.astype(np.float64) for name, array in contestants[judge].outputs.items()}
    return {
        name: np.max(
            [
                np.abs(engine.outputs[o] - wanted[o]).max() / (np.abs(wanted[o]).max() or 1)
                for o in wanted
            ]
        )
        for name, engine in contestants.items()
    }


def check_agreement(
    contestants: dict[str, Engine], judge: str, model: Path, tolerance: float = TOLERANCE
) -> None:
    for name, error in differences(contestants, judge).items():
        if not error <= tolerance:
            sys.exit(f"{model.name}: {name} and {judge} differ by {error:.2g}")


def wait_for_idle_workers() -> None:
    """A pool's workers spin for a while after a call, and would take cores from the next engine."""
    pause = 0.01
    for _ in range(300):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return
    print("warning: some workers never stop spinning, which slows the others", file=sys.stderr)


def race(contestants: dict[str, Engine], options: argparse.Namespace) -> dict[str, float]:
    """Each engine's median, in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in contestants}
    order = list(contestants)
    turn = options.seconds / options.rounds
    for _ in range(options.rounds):
        for name in order:
            wait_for_idle_workers()
            time_calls(contestants[name].run, turn / 4)  # Refills the caches and wakes the workers.
            times[name] += time_calls(contestants[name].run, turn)
        order.append(order.pop(0))
    return {name: statistics.median(own) * 1e3 for name, own in times.items()}


def compile_options(options: argparse.Namespace) -> list[str]:
    return [f"--target={options.target}", *(f"--dim={dim}" for dim in options.dim)]


def dims_of(options: argparse.Namespace) -> dict[str, int]:
    return {symbol: int(size) for symbol, size in (dim.rsplit("=", 1) for dim in options.dim)}


def measure_peers(model: Path, folder: Path, options: argparse.Namespace) -> Row:
    library = compile_library(model, folder, compile_options(options))
    inputs, threads = library.random_inputs(), options.threads
    peers = {
        "ONNX Runtime": engines.onnxruntime_engine(
            model, inputs, library.new_outputs(), threads, dims_of(options)
        ),
        "OpenVINO": engines.openvino_engine(model, inputs, library.new_outputs(), threads),
    }
    with library.engine(inputs, threads) as own:
        contestants = {"Graft": own, **peers}
        check_agreement(contestants, "ONNX Runtime", model)
        medians = race(contestants, options)
    return {f"{name} (ms)": median for name, median in medians.items()} | {
        "Speed over the faster peer": min(medians[name] for name in peers) / medians["Graft"]
    }


def measure_precision(model: Path, folder: Path, options: argparse.Namespace) -> Row:
    """In int8 all take one file from ONNX Runtime's quantiser. In bf16 only OpenVINO is a peer."""
    plain = compile_library(model, folder / "fp32", compile_options(options))
    inputs, threads, file = plain.random_inputs(), options.threads, model
    peers = {}
    if options.precision == "int8":
        feeds = (plain.random_inputs(seed) for seed in range(1, 9))
        file = quantising.quantise(model, folder / "quantised.onnx", feeds)
        outputs = plain.new_outputs()
        peers["ONNX Runtime"] = engines.onnxruntime_engine(
            file, inputs, outputs, threads, dims_of(options)
        )
    # What a quantised file leaves in float, OpenVINO computes in the precision that it is given.
    for hint in ["f32", "bf16"] if options.precision == "int8" else ["bf16"]:
        peers[f"OpenVINO, {hint}"] = engines.openvino_engine(
            file, inputs, plain.new_outputs(), threads, hint
        )
    narrow = compile_library(
        file, folder / "narrow", [*compile_options(options), f"--precision={options.precision}"]
    )
    with narrow.engine(inputs, threads) as own, plain.engine(inputs, threads) as wide:
        contestants = {"Graft": own, **peers, "Graft, fp32": wide}
        # Each engine rounds in its own way, so Graft is held to what the peers lose.
        errors = differences(contestants, "Graft, fp32")
        allowed = 3 * max(errors[name] for name in peers) + TOLERANCE
        check_agreement(contestants, "Graft, fp32", model, allowed)
        medians = race(contestants, options)
    return {f"{name} (ms)": median for name, median in medians.items()} | {
        "Speed over the faster peer": min(medians[name] for name in peers) / medians["Graft"],
        "Speed over fp32": medians["Graft, fp32"] / medians["Graft"],
        "Library over fp32's": narrow.path.stat().st_size / plain.path.stat().st_size,
    }


def fusion_names() -> list[str]:
    (names,) = re.findall(r"--no-fuse \S*\{(\S+)\}", graft("compile", "--help"))
    return [name for name in names.split(",") if name != "training"]


def measure_fusions(model: Path, folder: Path, options: argparse.Namespace) -> Row:
    fusions = fusion_names()
    switches = {name: [f"--no-fuse={name}"] for name in fusions}
    switches["all"] = []
    libraries = {
        name: compile_library(model, folder / name, compile_options(options) + switch)
        for name, switch in switches.items()
    }
    inputs = libraries["all"].random_inputs()
    with ExitStack() as stack:
        contestants = {
            name: stack.enter_context(library.engine(inputs, options.threads))
            for name, library in libraries.items()
        }
        check_agreement(contestants, "all", model)
        medians = race(contestants, options)
    return {"All fusions (ms)": medians["all"]} | {
        f"Speed from {name}": medians[name] / medians["all"] for name in fusions
    }


def measure_footprint(model: Path, folder: Path, options: argparse.Namespace) -> Row:
    start = time.perf_counter()
    library = compile_library(
        model, folder / "library", compile_options(options), cache=folder / "cache"
    )
    seconds = time.perf_counter() - start
    weights = engines.weight_bytes(model)
    return {
        "Compile time, empty cache (s)": seconds,
        "Weights (bytes)": weights,
        "Library over weights (bytes)": library.path.stat().st_size - weights,
        "Workspace, one thread (bytes)": library.manifest["workspace_bytes"],
    }


def find_models(options: argparse.Namespace, folder: Path) -> list[Path]:
    """The ONNX files that were named, and an export of each network that was."""
    if options.models and all(Path(model).is_file() for model in options.models):
        return [Path(model) for model in options.models]
    import networks  # PyTorch is slow to load.

    files = []
    for model in options.models or networks.NETWORKS:
        if Path(model).is_file():
            files.append(Path(model))
        elif model in networks.NETWORKS:
            files.append(folder / f"{model}.onnx")
            shape = (options.batch, 3, options.size, options.size)
            networks.export(networks.calibrated(model), files[-1], shape, "torchscript")
        else:
            sys.exit(f"{model} is neither a file nor one of {', '.join(networks.NETWORKS)}")
    return files


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="ONNX files, or names from networks.py (default: all of those)")
    add("--threads", type=positive, default=1)
    add("--batch", type=positive, default=1, help="for the named networks")
    add("--size", type=positive, default=224, help="of the picture, for the named networks")
    add("--dim", action="append", default=[], metavar="SYMBOL=N", help="for ONNX files")
    add("--target", default="host", help="of Graft's libraries; the peers use all that they can")
    add("--seconds", type=float, default=2, help="timed for each engine and model")
    add("--rounds", type=positive, default=10)
    add("--json", action="store_true")
    parser.set_defaults(measure=measure_peers)
    mode = parser.add_mutually_exclusive_group()
    for flag, measure, summary in [
        ("--fusions", measure_fusions, "compare with libraries that each lack one fusion"),
        ("--footprint", measure_footprint, "give compile time, library size and workspace"),
    ]:
        mode.add_argument(flag, dest="measure", action="store_const", const=measure, help=summary)
    mode.add_argument(
        "--precision", choices=["int8", "bf16"], help="race in this, and against fp32"
    )
    options = parser.parse_args()
    if options.precision:
        options.measure = measure_precision
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        rows = [
            {"Network": model.stem, **options.measure(model, folder / str(index), options)}
            for index, model in enumerate(find_models(options, folder))
        ]
    ratios = [column for column in rows[0] if column.startswith("Speed")]
    means = {column: statistics.geometric_mean(row[column] for row in rows) for column in ratios}
    setting = {"processor": processor_name(), "target": options.target, "threads": options.threads}
    if options.measure in (measure_peers, measure_precision):
        setting |= engines.peer_versions()
    if options.json:
        print(json.dumps({**setting, "rows": rows, "geometric_mean": means}, indent=2))
    else:
        print(markdown([*rows, {"Network": "Geometric mean", **means}] if means else rows))
        print("\n" + "; ".join(f"{key}: {value}" for key, value in setting.items()))


if __name__ == "__main__":
    main()
