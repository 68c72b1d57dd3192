"""A compiled library in this process."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._contexts import Contexts, Pool, Shared, Unavailable
from ._entry import BatchEntry, Entry
from ._loader import Context, Error, Library, read_manifest
from ._sources import FilePath
from ._tensor import Array, Tensor, fit


class Model:
    """What `compile` and `load` give. Calling it calls its first entry."""

    def __init__(self, manifest: dict[str, Any], contexts: Contexts) -> None:
        entries = [Entry(manifest, index, contexts) for index in range(len(manifest["entries"]))]
        self._main = BatchEntry(manifest, contexts) if "batch_sizes" in manifest else entries[0]
        self._contexts = contexts
        self.manifest = manifest
        self.name: str = manifest["name"]
        self.inputs = self._main.inputs
        self.outputs = self._main.outputs
        self.entries = {entry.name: entry for entry in entries}
        self.states = {
            state["name"]: Tensor._from_manifest(state) for state in manifest.get("states", [])
        }
        self.labels: list[str] = manifest.get("classifier", {}).get("labels", [])

    def __call__(
        self, /, *inputs: ArrayLike, out: Array | Sequence[Array] | None = None, **named: ArrayLike
    ) -> Any:
        """As `Entry.__call__`. With several batch sizes, it takes any number of samples."""
        return self._main(*inputs, out=out, **named)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{tensor.name}: {tensor.dtype}{list(tensor.shape)}" for tensor in tensors)
            for tensors in (self.inputs, self.outputs)
        )
        return f"<graft.Model {self.name}({inputs}) -> ({outputs})>"

    def read_state(self, name: str) -> Array:
        """A copy of one of `states`."""
        index = self._state_index(name)
        array = np.empty(self.states[name].shape, self.states[name].dtype)
        self._contexts.call(Context.read_state, index, array)
        return array

    def write_state(self, name: str, value: ArrayLike) -> None:
        index = self._state_index(name)
        self._contexts.call(Context.write_state, index, fit(value, self.states[name]))

    def save_states(self) -> bytes:
        """A block that any library with the same states restores, from C too."""
        return self._contexts.call(Context.save_states)

    def restore_states(self, block: bytes) -> None:
        self._contexts.call(Context.restore_states, block)

    def _state_index(self, name: str) -> int:
        if name not in self.states:
            raise Error(f"{self.name} has no state named '{name}'")
        return list(self.states).index(name)


def load(path: FilePath, *, threads: int = 1) -> Model:
    """Loads a folder that `graft compile` wrote, or one `NAME.json` in it.

    The model has a private copy of the library, so the files may then be replaced or removed.
    """
    library = Library(path)
    manifest = json.loads(library.manifest())
    return Model(manifest, (Shared if "states" in manifest else Pool)(library, threads))


def unloaded(path: FilePath, reason: str) -> Model:
    """Describes a library for another machine, and refuses calls with `reason`."""
    return Model(json.loads(read_manifest(path)), Unavailable(reason))
