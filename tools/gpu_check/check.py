#!/usr/bin/env python3
"""Builds, checks and times the CUDA libraries in this folder. Needs only nvcc and PyTorch.

Exits with 1 if anything failed, or else with 3 if anything was not done.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import torch

from gpu_check.cases import Case, Folder
from gpu_check.parts import Check
from gpu_check.results import Results

# The most that each may take of the time left, so that none starves those after it.
SHARES = {"build": 0.5, "values": 0.4, "sanitize": 0.25, "time": 1.0, "profile": 1.0}
USUAL_PARTS = ["build", "values", "sanitize", "time"]
USUALLY_TIMED = ["fp16", "fp32"]


def parse_options(folder: Folder) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", help=f"of {', '.join(SHARES)} (default: all but profile)")
    for field, kind in (("network", str), ("batch", int), ("precision", str)):
        known = sorted({getattr(case, field) for case in folder.cases})
        add(f"--{field}", type=kind, choices=known, action="append", help="only this; may repeat")
    add("--seconds", type=float, default=450, help="the budget for everything")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="programs run at once")
    add("--json", type=Path, default=folder.path / "results.json", help="where to write results")
    options = parser.parse_args()
    for part in set(options.parts) - set(SHARES):
        parser.error(f"there is no part '{part}'; choose from {', '.join(SHARES)}")
    return options


def chosen(folder: Folder, options: argparse.Namespace, part: str = "") -> list[Case]:
    precisions = options.precision or (USUALLY_TIMED if part == "time" else None)
    wanted = {"network": options.network, "batch": options.batch, "precision": precisions}
    return [
        case
        for case in folder.cases
        if all(not values or getattr(case, field) in values for field, values in wanted.items())
    ]


def main() -> None:
    start = time.monotonic()
    folder = Folder(Path(__file__).resolve().parent)
    options = parse_options(folder)
    setting = {
        "GPU": torch.cuda.get_device_name() if torch.cuda.is_available() else "none",
        "architecture": folder.architecture,
        "picture": f"{folder.size}x{folder.size}",
        "PyTorch": str(torch.__version__),
    }
    results = Results(setting, chosen(folder, options))
    check = Check(folder, results, options.jobs)
    parts = [part for part in SHARES if part in (options.parts or USUAL_PARTS)]
    for part in parts:
        began = time.monotonic()
        share = 1 if part == parts[-1] else SHARES[part]
        check.deadline = began + share * (start + options.seconds - began)
        getattr(check, part)(chosen(folder, options, part))
        results.seconds_by_part[part] = round(time.monotonic() - began, 1)
        print(f"{part} took {results.seconds_by_part[part]} s", flush=True)
        options.json.write_text(results.json())
    print(results.text())
    sys.exit(1 if results.failures else 3 if results.not_done else 0)


if __name__ == "__main__":
    main()
