#!/usr/bin/env python3
"""Models how near fp32 code comes to the multiply-add peak of ARM cores. Nothing is timed.

qemu counts how often each block of instructions runs, and llvm-mca gives the block's cycles in a
steady state. Every load is taken to hit the first-level cache, and every branch to be predicted.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from measuring import Row, graft, markdown

# LLVM gives the A76 the A57's pipeline; the Neoverse N1 is the A76's own design.
CORES = {"A53": "cortex-a53", "A72": "cortex-a72", "A76": "neoverse-n1"}
FEWEST_IN_A_HOT_BLOCK, ITERATIONS = 8, 20
# Side of the map, channels in and out, side of the window, and stride.
LAYERS = [
    (56, 24, 144, 1, 1),
    (28, 240, 40, 1, 1),
    (14, 112, 672, 1, 1),
    (7, 960, 160, 1, 1),
    (56, 144, 144, 3, 1),
    (14, 384, 384, 3, 1),
    (56, 72, 72, 3, 2),
    (28, 120, 120, 5, 1),
    (7, 576, 576, 5, 1),
    (28, 96, 96, 5, 2),
]


@dataclass
class Block:
    instructions: list[str]
    runs: int = 1

    @property
    def multiply_adds(self) -> int:
        return sum(bool(re.match(r"fmla\s+v\d+\.4s", line)) for line in self.instructions)


def llvm(tool: str, text: str, *options: str) -> str:
    command = [f"llvm-{tool}-19", *options]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def blocks_in(log: Path) -> list[Block]:
    """Those of the kernels, from qemu's log."""
    words: dict[int, list[str]] = {}
    runs: Counter[int] = Counter()
    with log.open() as lines:
        for line in lines:
            if line.startswith("IN:"):
                block: list[str] = []
            elif line.startswith("0x"):
                address, word = line.split()[:2]
                if not block:
                    words[int(address[:-1], 16)] = block
                block.append(" ".join(f"{byte:#x}" for byte in bytes.fromhex(word)[::-1]))
            elif "] kernel_" in line:
                runs[int(line.split("/")[1], 16)] += 1
    code = "\n".join(word for start in runs for word in words[start])
    text = map(str.strip, llvm("mc", code, "--disassemble", "--triple=aarch64").splitlines()[1:])
    return [Block([next(text) for _ in words[start]], count) for start, count in runs.items()]


def cycles_of(blocks: list[Block], processor: str) -> list[float]:
    """Of one run of each."""
    regions = "".join(
        "\n".join(["# LLVM-MCA-BEGIN", *block.instructions, "# LLVM-MCA-END\n"]) for block in blocks
    )
    options = ["--mtriple=aarch64", f"--mcpu={processor}", f"--iterations={ITERATIONS}"]
    printed = llvm("mca", regions, *options, "--instruction-info=0", "--resource-pressure=0")
    return [int(total) / ITERATIONS for total in re.findall(r"Total Cycles:\s*(\d+)", printed)]


def trace(model: str, folder: Path) -> list[Block]:
    graft("compile", model, "--target=aarch64-linux", "--name=model", "-o", folder / "library")
    inputs: list[str] = []
    for tensor in json.loads((folder / "library/model.json").read_text())["entries"][0]["inputs"]:
        file = folder / f"{len(inputs)}.npy"
        np.save(file, np.zeros(tensor["shape"], np.float32))
        inputs.append(f"--input={tensor['name']}={file}")
    emulator = f"qemu-aarch64 -d in_asm,exec,nochain -D {folder / 'log'}"
    graft("run", folder / "library", *inputs, "-o", folder / "out", "--emulator", emulator)
    return blocks_in(folder / "log")


def measure(name: str, blocks: list[Block]) -> Row:
    runs = np.array([block.runs for block in blocks])
    each = np.array([block.multiply_adds for block in blocks])
    work, hot = runs * each, each >= FEWEST_IN_A_HOT_BLOCK
    executed = runs @ [len(block.instructions) for block in blocks]
    row: Row = {"Model": name, "Instructions to a multiply-add": executed / work.sum()}
    peak = Block([f"fmla v{number % 24}.4s, v30.4s, v31.4s" for number in range(240)])
    for core, processor in CORES.items():
        at_peak, *cycles = cycles_of([peak, *blocks], processor)
        least, spent = work * at_peak / peak.multiply_adds, runs * cycles
        row[f"{core}, hot loops"] = least[hot].sum() / spent[hot].sum()
        row[f"{core}, whole"] = least.sum() / spent.sum()
    return row


def write_layer(file: Path, side: int, inputs: int, outputs: int, window: int, stride: int) -> str:
    """With the channels last, as between two layers. Returns its name."""
    groups, pad = (inputs if window > 1 else 1), window // 2
    file.write_text(f"""graft 1
entry "run" {{
  %x = input {{name = "x"}} : f32[1,{side},{side},{inputs}]
  %w = constant random(1, -1, 1) : f32[{outputs},{inputs // groups},{window},{window}]
  %first = transpose(%x) {{order = [0,3,1,2]}}
  %y = conv(%first, %w) {{strides = {[stride] * 2}, pads = {[pad] * 4}, groups = {groups}}}
  %last = transpose(%y) {{order = [0,2,3,1]}}
  output(%last) {{name = "y"}}
}}""")
    if window == 1:
        return f"Pointwise, {inputs} to {outputs} at {side}"
    return f"Depthwise {window}x{window}/{stride}, {inputs} at {side}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="built-ins or files (default: single layers)")
    models = parser.parse_args().models
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [measure(Path(model).stem, trace(model, folder)) for model in models]
        for layer in [] if models else LAYERS:
            name = write_layer(folder / "layer.graft", *layer)
            rows.append(measure(name, trace(str(folder / "layer.graft"), folder)))
    print(markdown(rows))


if __name__ == "__main__":
    main()
