"""Spells keyword arguments as the program's options."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

# Other options take a list with commas.
REPEATED = ("calibrate", "dim", "no_fuse", "set")
SIZES = ("size", "teacher_size")
LABELS = ("labels", "teacher_labels")


def spell_options(options: Mapping[str, Any], scratch: Path) -> list[str]:
    """Values that the program reads from files are written to `scratch`."""
    words = []
    for keyword, value in options.items():
        option = "--" + keyword.rstrip("_").replace("_", "-")
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            for text in spell_values(keyword, value, scratch):
                # Apart, a misspelt option's value would be taken for MODEL, and blamed instead.
                words += [f"{option}={text}"] if text else [option, text]
    return words


def spell_values(keyword: str, value: Any, scratch: Path) -> list[str]:
    def spell_one(item: Any) -> str:
        if keyword == "calibrate" and hasattr(item, "__array__"):
            return write_array(item, scratch)
        return spell(item, "x" if keyword in SIZES else ",")

    if keyword in LABELS and is_list(value):
        return [spell_labels([str(label) for label in value], scratch / f"{keyword}.txt")]
    if isinstance(value, Mapping):
        return [f"{key}={spell_one(item)}" for key, item in value.items()]
    if keyword in REPEATED and isinstance(value, list | tuple | set):
        return [spell_one(item) for item in value]
    return [spell_one(value)]


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def spell(value: Any, separator: str = ",") -> str:
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, bool):
        return str(value).lower()
    return separator.join(map(spell, value)) if is_list(value) else str(value)


def spell_labels(labels: list[str], file: Path) -> str:
    """A run records this for resuming, so a file is used only where commas cannot be."""
    if any("\n" in label for label in labels):
        raise ValueError("a label cannot hold a line break")
    if len(labels) > 1 and not any("," in label for label in labels):
        return ",".join(labels)
    file.write_text("\n".join(labels), encoding="utf-8")
    return str(file)


def write_array(array: Any, scratch: Path) -> str:
    with tempfile.NamedTemporaryFile(suffix=".npy", dir=scratch, delete=False) as file:
        np.save(file, np.asarray(array), allow_pickle=False)
    return file.name
