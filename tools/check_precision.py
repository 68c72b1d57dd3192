#!/usr/bin/env python3
"""Compiles a run in each precision, and counts the pictures that keep the answer they get in fp32.

A few of them also go through the ARM libraries, under qemu, and are compared with this machine's.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from measuring import Row, graft, markdown, positive

PRECISIONS = ["fp32", "bf16", "fp16", "int8"]
PICTURES_IN_A_CALL = 500


def answers(library: Path, pictures: list[Path]) -> list[str]:
    names: list[str] = []
    for first in range(0, len(pictures), PICTURES_IN_A_CALL):
        some = pictures[first : first + PICTURES_IN_A_CALL]
        results = json.loads(graft("predict", library, *some, "--json"))
        names += [result["classes"][0]["name"] for result in results]
    return names


def save_inputs(library: Path, pictures: list[Path], file: Path) -> None:
    """Close to the model's own preprocessing, which is enough to compare two libraries on."""
    manifest = json.loads((library / "model.json").read_text())
    form = manifest["classifier"]["preprocessing"]
    size = form["width"], form["height"]
    pixels = np.array([Image.open(picture).convert("RGB").resize(size) for picture in pictures])
    np.save(file, ((pixels / 255 - form["mean"]) / form["deviation"]).transpose(0, 3, 1, 2))


def compare_with_arm(run: Path, precision: str, inputs: Path, folder: Path) -> Row:
    def logits(*options: str) -> np.ndarray:
        given = [f"--precision={precision}", "--dim=batch=1,2", "--input", inputs]
        graft("run", run, *given, "-o", folder, *options)
        return np.asarray(np.load(folder / "logits.npy"))

    here, there = (
        logits(),
        logits("--target=aarch64-linux", "--emulator=qemu-aarch64 -cpu cortex-a76"),
    )
    return {
        "ARM's answers kept (%)": 100 * float(np.mean(here.argmax(1) == there.argmax(1))),
        "ARM's logits differ by": f"{np.abs(here - there).max() / np.abs(here).max():.1g}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path, help="its class folders")
    parser.add_argument("--arm", type=positive, metavar="N", help="try so many pictures on ARM")
    options = parser.parse_args()
    pictures = sorted(path for path in options.data.glob("*/*") if path.is_file())
    rows, given = [], {}
    with tempfile.TemporaryDirectory() as temporary:
        for precision in PRECISIONS:
            library = Path(temporary) / precision
            graft("compile", options.run, "-o", library, "--name=model", f"--precision={precision}")
            given[precision] = np.array(answers(library, pictures))
            split = ["--data", options.data, "--split", options.run]
            row = {
                "Precision": precision,
                "Answers kept (%)": 100 * float(np.mean(given[precision] == given["fp32"])),
                "Test accuracy (%)": 100
                * json.loads(graft("eval", library, *split, "--json"))["test"]["accuracy"],
                "Library (bytes)": (library / "libmodel.so").stat().st_size,
            }
            if options.arm:
                inputs = library / "inputs.npy"
                save_inputs(library, pictures[:: max(len(pictures) // options.arm, 1)], inputs)
                row |= compare_with_arm(options.run, precision, inputs, library / "outputs")
            rows.append(row)
    print(f"{markdown(rows)}\n\n{len(pictures)} pictures")


if __name__ == "__main__":
    main()
