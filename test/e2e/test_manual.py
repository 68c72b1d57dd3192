"""The `graft` commands of README.md, docs/ and `--help`, and the links between the pages.

Examples in other languages, and those that build a user's program, are run beside the tests of
their subjects."""

import json
import re
import shlex
import shutil

import manual
import numpy as np
import pytest
import runs
import safetensors.numpy
from harness import ROOT, random_array
from onnx_graphs import Graph
from PIL import Image

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
BUILT_IN = re.compile(r"(dcfen|dfcanet|mobilenet_v3_small|mobilenet_v3_large)(:.*)?")
ONE_EPOCH = ["--epochs=1", *runs.settings("small_sets.least_steps=0", "fine_tuning.least_steps=0")]


def commands(script):
    """What stands before `graft`, its arguments and where its output goes, for each call of it."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        words, output = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
        for index, word in enumerate(words):
            if word in ("graft", "build/bin/graft"):
                yield words[:index], words[index + 1 :], output
                break


def commands_of(page):
    return list(commands("".join(manual.examples(page, "sh"))))


def assert_parses(graft, arguments, empty_folder):
    """With no model to be found, a good command line ends at once with 1, and a bad one with 2."""
    absent = ["absent.onnx" if BUILT_IN.fullmatch(word) else word for word in arguments]
    result = graft.attempt(*absent, cwd=empty_folder)
    assert result.returncode in (0, 1), f"{arguments}: {result.stderr}"


def made_quick(arguments):
    """Only the amount of work changes: a built-in sees small pictures, or gives way to the tiny
    classifier if it is to be trained; training takes one epoch, and timing the fewest calls."""
    command, *rest = arguments
    if rest and BUILT_IN.fullmatch(rest[0]):
        if command == "train" or "training" in rest:
            rest = [runs.MODEL, *rest[1:], *runs.PREPROCESSING]
            rest += [] if command == "train" else ["--labels=labels.txt"]
        else:
            rest += ["--dim=height=32", "--dim=width=32"]
    if command == "train" and "--resume" not in rest:
        rest += ["--overwrite", *ONE_EPOCH]
    return [command, *rest, *(["--seconds=0"] if command == "bench" else [])]


def save_classifier(folder):
    graph = Graph()
    image = graph.feed(random_array(1, 3, 224, 224), declared=["batch", 3, 224, 224])
    maps = graph.Relu(graph.Conv(image, random_array(8, 3, 8, 8), strides=[8, 8]))
    graph.Gemm(graph.Flatten(graph.GlobalAveragePool(maps)), random_array(8, 3))
    graph.save(folder).rename(folder / "model.onnx")


@pytest.fixture(scope="module")
def belongings(graft, leaves, trained, tmp_path_factory):
    """A folder with everything that the examples take their reader to have."""
    folder = tmp_path_factory.mktemp("belongings")
    for name in ("leaves", "corn", "photos", "fgvc8"):
        shutil.copytree(leaves, folder / name)
    rows = [f"{file.relative_to(leaves)},{file.parent.name}" for file in leaves.glob("*/*.png")]
    (folder / "fgvc8/train.csv").write_text("\n".join(["image,labels", *sorted(rows)]))
    (folder / "labels.txt").write_text("blight\nhealthy\nrust\n")
    Image.fromarray(runs.pixels("rust", 30)).save(folder / "leaf.jpg")
    for name in ("RUN", "run", "plain", "teacher", "student"):
        shutil.copytree(trained, folder / name)
    for name, count in {"leaf": 1, "picture": 1, "samples": 4}.items():
        np.save(folder / f"{name}.npy", random_array(count, 3, 224, 224))
    save_classifier(folder)
    shutil.copy(runs.MODEL, folder / "seven.graft")
    graft("export", trained, "--precision=int8", "-o", folder / "quantised.onnx")
    declared = re.findall(r'^\w+ "(.*)" = .* : f32\[(.*)\]$', graft("opt", "dfcanet").stdout, re.M)
    state = {name: np.ones(json.loads(f"[{shape}]"), np.float32) for name, shape in declared}
    safetensors.numpy.save_file(state, folder / "state.safetensors")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)])
def test_a_page_s_commands_run_in_order(graft, belongings, tmp_path, page):
    folder = shutil.copytree(belongings, tmp_path / "reader")
    for launcher, arguments, output in commands_of(page):
        # Such as mpirun with a GPU for each rank.
        if launcher or ("cuda" in arguments and arguments[0] != "compile"):
            assert_parses(graft, arguments, tmp_path)
            continue
        result = graft.attempt(*made_quick(arguments), cwd=folder)
        assert result.returncode == 0, f"graft {shlex.join(arguments)}: {result.stderr}"
        if output:
            (folder / output).write_text(result.stdout)


def test_each_command_has_examples_that_parse_and_is_in_the_manual(graft, tmp_path):
    overview = graft("--help").stdout
    names = re.findall(r"^  (\w+) ", overview.split("Subcommands:")[1].split("Examples:")[0], re.M)
    assert {"compile", "train", "report"} <= set(names)
    for name in [None, *names]:
        text = graft(name, "--help").stdout if name else overview
        examples = [arguments for _, arguments, _ in commands(text.split("Examples:")[1])]
        for arguments in examples:
            assert_parses(graft, arguments, tmp_path)
        if name:
            assert {arguments[0] for arguments in examples} == {name}
            assert f"| `{name} " in (ROOT / "docs/commands.md").read_text()


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    broken = []
    for page in (ROOT / name for name in PAGES):
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken
