"""Runs other programs against a deadline."""

import os
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


class CheckError(Exception):
    """Something is wrong. `output` is what a program had printed by then."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


class NotDoneError(CheckError):
    """There was no time for something, or no means to do it."""


def run(command: Sequence[object], folder: Path, deadline: float) -> str:
    """What the program prints."""
    words = [str(word) for word in command]
    if time.monotonic() >= deadline:
        raise NotDoneError("out of time")
    try:
        process = subprocess.Popen(
            words,
            cwd=folder,
            text=True,
            errors="replace",
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # So that its children can be stopped with it.
        )
    except FileNotFoundError:
        raise NotDoneError(f"{words[0]} is not installed") from None
    try:
        output, complaints = process.communicate(timeout=deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise NotDoneError("out of time", process.communicate()[0]) from None
    if process.returncode != 0:
        said = (complaints or output).strip()[:2000]
        raise CheckError(f"{words[0]} exited with {process.returncode}: {said}", output)
    return output
