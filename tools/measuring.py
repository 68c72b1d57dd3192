"""What the benchmarks share. It loads no peer."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

GRAFT = Path(os.environ.get("GRAFT", Path(__file__).resolve().parents[1] / "build/bin/graft"))

# The recipe whose step `training_steps` states in PyTorch.
PLAIN_RECIPE = ("--recipe=cgkd", "--set=distillation.scale_taps=true")

Arrays = dict[str, NDArray[Any]]
Row = dict[str, Any]


def graft(*arguments: object, cache: Path | None = None) -> str:
    """What the program prints. Its refusal ends this program too."""
    if not GRAFT.exists():
        sys.exit(f"{GRAFT} is missing; run make")
    environment = os.environ | ({"GRAFT_CACHE_DIR": str(cache)} if cache else {})
    command = [str(word) for word in (GRAFT, *arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr.strip())
    return result.stdout


def time_calls(call: Callable[[], object], seconds: float, fewest: int = 3) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < fewest or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def peak_bytes(process: int) -> int:
    """The most memory that a running process has held."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(kibibytes)


def processor_name() -> str:
    """With its family and model, since a virtual machine's name may say little."""
    text = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    if "cpu family" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def markdown(rows: list[Row]) -> str:
    def cell(column: str, value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3f}" if column.endswith("(ms)") else f"{value:.2f}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    columns = list(rows[0])
    lines = [columns, ["---"] + ["---:"] * (len(columns) - 1)]
    lines += [[cell(column, row.get(column, "")) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)
