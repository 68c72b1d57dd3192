"""The C and Python that a new user meets first: in README.md, and at the top of the pages."""

import shutil
import subprocess
from pathlib import Path

import frames
import manual
import numpy as np
import pytest
from harness import ROOT, random_array, relative_error, run_onnxruntime
from onnx_graphs import Graph
from PIL import Image
from python_package import kernel_cache  # noqa: F401

CLASSIFY = ROOT / "docs/examples/photograph/classify.c"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(script, **options):
    return subprocess.check_output(["bash", "-ec", script], **options)


def test_the_readme_s_c_and_python_give_the_model_s_logits(graft):
    image = random_array(1, 12)
    graph = Graph()
    graph.Gemm(graph.feed(image), random_array(12, 5))
    (expected,) = run_onnxruntime(graph.save(Path()).rename("model.onnx"), graph.feeds).values()

    (script,) = manual.examples("README.md", "python")
    names = {"image": image}
    exec(script, names)
    assert relative_error(names["logits"], expected) < 1e-5

    graft("compile", "model.onnx", "-o", "out", "--name", "net")
    (source,) = manual.examples("README.md", "c")
    include, statements = source.split("\n", 1)
    Path("main.c").write_text(f"""{include}
        #include <stdio.h>
        static float image[12], logits[5];
        int main(void) {{
          fread(image, sizeof image, 1, stdin);
          {statements}
          fwrite(logits, sizeof logits, 1, stdout);
        }}""")
    build = include.partition("/*")[2].partition("*/")[0]
    written = shell(f"{build}; ./a.out", input=image.tobytes())
    assert relative_error(np.frombuffer(written, np.float32)[None], expected) < 1e-5


def test_the_c_interface_s_first_program_runs(graft, text_model):
    model = text_model("""entry "run" {
          %image = input {name = "image"} : f32[4]
          %logits = mul(%image, %image)
          output(%logits) {name = "logits"}
        }""")
    graft("compile", model, "-o", "DIR", "--name", "net")
    Path("main.c").write_text(manual.examples("docs/c-interface.md", "c")[0])
    assert shell(manual.examples("docs/c-interface.md", "sh")[0] + "./a.out") == b"success\n"


def test_a_torchvision_model_names_a_photograph_under_qemu_as_in_pytorch(monkeypatch):
    import torch
    from torchvision import models

    # Seeded weights stand in PyTorch's cache, so nothing is downloaded.
    weights = models.SqueezeNet1_1_Weights.DEFAULT
    torch.manual_seed(0)
    network = models.squeezenet1_1().eval()
    torch.nn.init.normal_(network.classifier[1].weight, std=0.3)
    monkeypatch.setenv("TORCH_HOME", str(Path.cwd()))
    Path("hub/checkpoints").mkdir(parents=True)
    torch.save(network.state_dict(), Path("hub/checkpoints", Path(weights.url).name))
    Image.fromarray(frames.blurred(300, 400)).save("leaf.jpg")
    shutil.copy(CLASSIFY, ".")

    exec(manual.examples("docs/deploying.md", "python")[0], {})
    (script,) = (text for text in manual.examples("docs/deploying.md", "sh") if "qemu" in text)
    confidence, label = shell(script, text=True).rstrip("\n").split(" ", 1)

    with torch.no_grad():
        expected = network(weights.transforms()(Image.open("leaf.jpg"))[None]).softmax(1)
    assert 0.05 < expected.max() < 0.95
    assert label == weights.meta["categories"][expected.argmax()]
    assert float(confidence) == pytest.approx(expected.max().item(), abs=0.01)


def test_the_photograph_program_refuses_other_input(graft, tmp_path):
    graft("compile", *frames.classifier(tmp_path), "--name=net", "--target=armv7-linux", "-o", ".")
    command = frames.build(CLASSIFY, tmp_path, "arm")
    # Pixels that look like white space must not be taken for the header's.
    whole = b"P6\n2 2\n255\n" + b" " * 12
    assert subprocess.check_output(command, input=whole).decode()[6:-1] in frames.LABELS
    for content in whole[:-1], whole.replace(b"255", b"65535"), b"P6 -1 2 255\n", b"\xff\xd8":
        result = subprocess.run(command, input=content, capture_output=True, check=False)
        assert (result.returncode, result.stdout) == (1, b"")
        assert b"PPM" in result.stderr
