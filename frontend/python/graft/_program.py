"""Runs the graft program that the package carries."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NoReturn, cast

from ._loader import Error

PROGRAM = Path(__file__).absolute().parent / "bin/graft"
ERROR_MARK = "graft: error: "


def main() -> NoReturn:
    """The `graft` command."""
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])


def run(words: Sequence[str], *, quiet: bool, prints_progress: bool = False) -> str:
    """What the program prints, unless that is progress, which goes to `sys.stderr` as its notes do.

    Passing them through Python lets a notebook show them.
    """
    with tempfile.TemporaryFile() as printed:
        process = subprocess.Popen(
            [PROGRAM, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if prints_progress else printed,
            stderr=subprocess.STDOUT if prints_progress else subprocess.PIPE,
            encoding="utf-8",
            errors="backslashreplace",
        )
        with cast(IO[str], process.stdout or process.stderr) as notes:
            try:
                last = relay(notes, quiet)
                status = process.wait()
            except BaseException as interruption:
                if (last := stop(process, notes)).startswith(ERROR_MARK):
                    interruption.add_note(last.removeprefix(ERROR_MARK))
                raise
        if last.startswith(ERROR_MARK):
            raise Error(last.removeprefix(ERROR_MARK))
        if status != 0:
            ending = f"signal {-status}" if status < 0 else f"exit status {status}"
            raise Error(f"graft {words[0]} ended with {ending}\n{last}".rstrip())
        printed.seek(0)
        return os.fsdecode(printed.read())


def relay(notes: IO[str], quiet: bool) -> str:
    """Passes lines on until the program ends. Gives the last, or the whole of a refusal."""
    line = ""
    for line in notes:
        if line.startswith(ERROR_MARK):
            return (line + notes.read()).rstrip()
        if not quiet:
            print(line, end="", file=sys.stderr, flush=True)
    return line


def stop(process: subprocess.Popen[str], notes: IO[str]) -> str:
    """Training takes a moment to write its checkpoint. A second Ctrl-C does not wait for that."""
    try:
        process.terminate()
        last = relay(notes, quiet=True)
        process.wait()
        return last
    finally:
        process.kill()
        process.wait()
