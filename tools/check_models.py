#!/usr/bin/env python3
"""Compares Graft with ONNX Runtime on the papers' baselines and on published models.

Prints a table in Markdown, and exits 1 if a model is refused, is wrong or has unfused attention.
Exported files are kept in the folder, so a second run starts at once.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch

import networks
from engines import Library, compile_library, onnxruntime_engine
from measuring import Arrays, Row, markdown
from papers import baselines
from papers.experiments import CORN_BASELINES, PRETRAINED, TOMATO_BASELINES

TOLERANCE = 1e-4
PICTURE = (1, 3, 224, 224)
TOKENS = 24


@dataclass(frozen=True)
class Model:
    name: str
    origin: str
    file: Callable[[Path], Path]
    """Gives the ONNX file, which it may write in the folder."""
    options: tuple[str, ...] = ()


def keep_statistics_if_pooled(norm: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    if norm.training and inputs[0].shape[2:] == (1, 1):
        norm.eval()


def baseline(name: str) -> torch.nn.Module:
    network = baselines.build(name, PICTURE[-1])
    if name == PRETRAINED:
        return network
    with torch.no_grad():
        # A head or a layer scale that starts at about zero would hide whatever comes before it.
        for weights in network.parameters():
            if weights.abs().max() < 1e-4:
                weights.uniform_(-0.1, 0.1)
    for layer in network.modules():
        # Pooled noise hardly varies, so a norm after a pool would multiply any runtime's rounding.
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.register_forward_pre_hook(keep_statistics_if_pooled)
    return networks.calibrate(network, PICTURE[-1], pictures=4)


class Encoder(torch.nn.Module):
    """A transformer of the hub, which gives its last hidden states alone."""

    def __init__(self, repository: str) -> None:
        super().__init__()
        whole = baselines.optional("transformers").AutoModel.from_pretrained(repository)
        self.body = whole.get_encoder() if whole.config.is_encoder_decoder else whole

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.body(values).last_hidden_state
        return states


def exports(
    name: str, build: Callable[[str], torch.nn.Module], shape: tuple[int, ...] = PICTURE
) -> Iterator[Model]:
    def write(exporter: str, folder: Path) -> Path:
        place = folder / f"{name.replace('/', '-')}-{exporter}"
        if not place.exists():
            torch.manual_seed(0)
            unfinished = Path(tempfile.mkdtemp(dir=folder))
            networks.export(build(name).eval(), unfinished / "model.onnx", shape, exporter)
            unfinished.rename(place)
        return place / "model.onnx"

    for exporter in networks.EXPORTERS:
        yield Model(name, exporter, partial(write, exporter))


def models() -> Iterator[Model]:
    for name in sorted({*TOMATO_BASELINES, *CORN_BASELINES, PRETRAINED} - {"dfcanet"}):
        yield from exports(name, baseline)
    yield from exports("facebook/dinov2-small", Encoder)
    yield from exports("openai/whisper-tiny", Encoder, (1, 80, 3000))

    sentences = "Xenova/all-MiniLM-L6-v2"

    def download(_: Path) -> Path:
        hub = baselines.optional("huggingface_hub")
        return Path(hub.hf_hub_download(sentences, "onnx/model.onnx"))

    yield Model(sentences, "as published", download, (f"--dim=sequence_length={TOKENS}",))


def inputs_for(library: Library) -> Arrays:
    """Noise, or a sentence of random words whose last quarter is padding."""
    inputs = library.random_inputs()
    if "input_ids" in inputs:
        inputs["input_ids"][...] = np.random.default_rng(0).integers(1000, 30000, TOKENS)
        inputs["attention_mask"][:, : TOKENS * 3 // 4] = 1
    return inputs


def attention_count(file: Path) -> int:
    """Of the softmaxes from which a product is at most three nodes away."""
    nodes = onnx.load(file, load_external_data=False).graph.node
    steps_left: dict[str, int] = {}
    for node in reversed(nodes):
        after = max(steps_left.get(name, 0) for name in node.output)
        steps = 4 if node.op_type == "MatMul" else after - 1
        steps_left |= {name: max(steps, steps_left.get(name, 0)) for name in node.input}
    return sum(
        node.op_type == "Attention"
        or (node.op_type == "Softmax" and steps_left.get(node.output[0], 0) > 0)
        for node in nodes
    )


def check(model: Model, folder: Path, failures: list[str]) -> Row:
    file, label = model.file(folder), f"{model.name} ({model.origin})"
    row: Row = {"Model": model.name, "File": model.origin, "Error": "refused"}
    row["Attentions fused"] = ""
    with tempfile.TemporaryDirectory() as compiled:
        try:
            library = compile_library(file, Path(compiled), model.options)
        except SystemExit as refusal:
            failures.append(f"{label}: {refusal}")
            return row
        inputs = inputs_for(library)
        peer = onnxruntime_engine(file, inputs, library.new_outputs(), threads=1, dims={})
        peer.run()
        with library.engine(inputs, threads=1) as own:
            own.run()
    error = np.max(
        [np.abs(own.outputs[key] - y).max() / np.abs(y).max() for key, y in peer.outputs.items()]
    )
    if not error <= TOLERANCE:
        failures.append(f"{label} differs by {error:.1e}")
    kernels = library.manifest["entries"][0]["kernels"]
    fused, present = sum("attention" in each["fusions"] for each in kernels), attention_count(file)
    if fused < present:
        failures.append(f"{label} has attention that is not fused")
    row["Error"] = f"{error:.1e}"
    row["Attentions fused"] = f"{fused} of {present}" if fused or present else ""
    print(*row.values(), file=sys.stderr, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the exported files, about 4 GB")
    names = list(dict.fromkeys(model.name for model in models()))
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    options = parser.parse_args()
    for name in set(options.names) - set(names):
        parser.error(f"there is no model '{name}'; choose from {', '.join(names)}")

    options.folder.mkdir(parents=True, exist_ok=True)
    failures: list[str] = []
    chosen = [model for model in models() if model.name in (options.names or names)]
    print(markdown([check(model, options.folder, failures) for model in chosen]))
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
