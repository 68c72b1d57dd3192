"""Includes point one way, as docs/architecture.md says."""

import re
from graphlib import TopologicalSorter

import pytest
from harness import ROOT

# What each part may include, beside whatever those may. A file is in the part whose name is the
# longest start of its path.
USES = {
    "runtime/embedded/": [],
    "runtime/cuda/": [],
    "runtime/": ["runtime/embedded/"],
    "runtime/training/data/": ["runtime/"],
    "runtime/training/": ["runtime/training/data/"],
    "compiler/": ["runtime/"],
    "frontend/": ["compiler/"],
    "frontend/onnx/": ["frontend/"],
    "frontend/python/": ["runtime/"],
    "models/": ["frontend/"],
    "models/training/": ["models/", "frontend/onnx/", "runtime/training/"],
    "passes/": ["compiler/"],
    "codegen/architecture.": ["compiler/"],
    "codegen/target.": ["codegen/architecture."],
    "codegen/stages/": ["passes/"],
    "codegen/link/": ["codegen/target.", "passes/", "runtime/cuda/"],
    "codegen/plan/": ["codegen/stages/", "codegen/link/"],
    "codegen/": ["codegen/plan/"],
    "codegen/cpu/": ["codegen/"],
    "codegen/cuda/": ["codegen/"],
    "codegen/calibration/": ["codegen/"],
    "tools/": ["codegen/calibration/", "models/training/"],
}
SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h"}


def part_of(file):
    return max((part for part in USES if file.startswith(part)), key=len)


def visible_from(part):
    return {part}.union(*map(visible_from, USES[part]))


@pytest.fixture(scope="module")
def includes():
    """Each source's headers, but for other libraries' and generated ones."""
    return {
        str(file.relative_to(ROOT)): [
            header
            for header in re.findall(r'^#\s*include ["<](.+?)[">]', file.read_text(), re.MULTILINE)
            if (ROOT / header).is_file()
        ]
        for folder in {part.split("/")[0] for part in USES}
        for file in (ROOT / folder).rglob("*")
        if file.suffix in SUFFIXES
    }


def test_each_part_includes_only_those_below_it(includes):
    assert "compiler/graph.h" in includes["compiler/graph.cpp"]
    assert not [
        f"{file} includes {header}"
        for file, headers in includes.items()
        for header in headers
        if part_of(header) not in visible_from(part_of(file))
    ]


def test_no_header_comes_back_to_itself(includes):
    TopologicalSorter(includes).prepare()
