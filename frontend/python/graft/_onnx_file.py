"""An ONNX model as it was when it was read, to be compiled for any sizes later."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _program
from ._commands import compile, scratch_folder
from ._loader import Error
from ._model import Model
from ._sources import serialised


class OnnxFile:
    def __init__(self, source: Any) -> None:
        self.contents: dict[str, bytes] = {}
        if isinstance(source, str | os.PathLike):
            self.path = Path(source)
            self.declared = inspect(self.path)
            for name in (self.path.name, *self.declared["external_files"]):
                self.contents[name] = (self.path.parent / name).read_bytes()
        else:
            self.path = Path("model.onnx")
            self.contents[self.path.name] = serialised(source)
            with self.written() as file:
                self.declared = inspect(file)

    def compile(self, dims: dict[str, int], options: dict[str, Any]) -> Model:
        with self.written() as file:
            return compile(file, dim=dims, **options)

    @contextmanager
    def written(self) -> Iterator[Path]:
        """A copy of the model's file, beside its external weights."""
        with scratch_folder() as scratch:
            for name, content in self.contents.items():
                if not Path(os.path.normpath(scratch / name)).is_relative_to(scratch):
                    raise Error(f"{self.path}: its external file '{name}' is outside its folder")
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(content)
            copy = scratch / self.path.name
            try:
                yield copy
            except Error as error:
                raise Error(str(error).replace(str(copy), str(self.path))) from None


def inspect(file: Path) -> Any:
    return json.loads(_program.run(["inspect", "--", str(file)], quiet=True))
