"""The program's commands, as functions. Further keywords are the command's options."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from . import _program
from ._loader import Error
from ._model import Model, load, unloaded
from ._options import spell_options
from ._sources import FilePath, Source, spell_model


def compile(
    model: Source,
    example: Any = None,
    *,
    output: FilePath | None = None,
    threads: int = 1,
    quiet: bool = False,
    **options: Any,
) -> Model:
    """Compiles a model, as `graft compile` does, and loads it.

    `model` is a file, a run's folder, a built-in's name, an `onnx.ModelProto` or its bytes, or a
    `torch.nn.Module` with `example` inputs. `output` is a folder that keeps the library; one that
    cannot run on this machine needs it. `threads` work on each call, and 0 is one for each
    processor. `quiet` holds the program's notes back from `sys.stderr`.
    """
    with scratch_folder() as scratch:
        folder = scratch / "library" if output is None else Path(output)
        to_train = options.get("mode") == "training"
        source = spell_model(model, example, options, scratch, to_train=to_train)
        words = command("compile", {"output": folder, **options}, [source], scratch)
        # The folder may hold other libraries, and the program chooses this one's name.
        manifest = folder / re.findall(r"\w+\.json", _program.run(words, quiet=quiet))[0]
        try:
            return load(manifest, threads=threads)
        except Error as error:
            if options.get("target") in (None, "host"):
                raise
            if output is None:
                raise Error(f"{error}, or give output=FOLDER to keep it") from None
            return unloaded(manifest, str(error))


def train(
    model: "Source | None" = None,
    example: Any = None,
    *,
    data: FilePath | None = None,
    output: FilePath,
    quiet: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Trains a classifier, as `graft train` does, and gives the run's `metrics.json`.

    Progress goes to `sys.stderr`, unless `quiet`. Ctrl-C writes a checkpoint, from which
    `train(output=RUN, resume=True)` goes on.
    """
    with scratch_folder() as scratch:
        sources = [] if model is None else [spell_model(model, example, {}, scratch, to_train=True)]
        words = command("train", {"data": data, "output": output, **options}, sources, scratch)
        _program.run(words, quiet=quiet, prints_progress=True)
    return cast(dict[str, Any], json.loads(Path(output, "metrics.json").read_bytes()))


def evaluate(
    model: Source, example: Any = None, *, data: FilePath, quiet: bool = False, **options: Any
) -> dict[str, Any]:
    """Scores a classifier on labelled pictures, and gives what `graft eval --json` prints."""
    return cast(dict[str, Any], ask("eval", model, example, [], {"data": data, **options}, quiet))


def predict(
    model: Source,
    pictures: FilePath | Iterable[FilePath],
    *,
    example: Any = None,
    quiet: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """Names the class of each picture's file, and gives what `graft predict --json` prints."""
    files = [pictures] if isinstance(pictures, str | os.PathLike) else pictures
    words = [os.fspath(file) for file in files]
    if not words:
        return []
    return cast(list[dict[str, Any]], ask("predict", model, example, words, options, quiet))


def ask(
    name: str, model: Source, example: Any, files: list[str], options: dict[str, Any], quiet: bool
) -> Any:
    with scratch_folder() as scratch:
        source = spell_model(model, example, options, scratch)
        words = command(name, {**options, "json": True}, [source, *files], scratch)
        return json.loads(_program.run(words, quiet=quiet))


def command(name: str, options: Mapping[str, Any], files: list[str], scratch: Path) -> list[str]:
    # After `--`, a file's name may start with a dash.
    return [name, *spell_options(options, scratch), *(["--", *files] if files else [])]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # A TemporaryDirectory would also be removed by the exit of a child forked in the meantime.
    folder = tempfile.mkdtemp(prefix="graft-")
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder)
