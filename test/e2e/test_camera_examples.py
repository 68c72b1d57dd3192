"""The programs in docs/deploying.md and docs/examples that take a camera's frames."""

import ctypes
import json
import re
import shutil
import subprocess
from pathlib import Path

import frames
import numpy as np
import pytest
from harness import ROOT
from PIL import Image

EXAMPLES = ROOT / "docs/examples"


def predict(graft, model, pixels, folder):
    """Confidences by label, likeliest first."""
    Image.fromarray(pixels).save(folder / "picture.png")
    [row] = json.loads(graft("predict", *model, folder / "picture.png", "--top=4", "--json").stdout)
    return {one["name"]: one["confidence"] for one in row["classes"]}


def confidences(lines):
    return [(label, float(number)) for number, label in (line.split(" ", 1) for line in lines)]


def test_the_pages_function_names_a_frame(graft, tmp_path):
    model = frames.classifier(tmp_path)
    graft("compile", *model, "--name=net", "-o", tmp_path)
    [source] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)
    (tmp_path / "page.c").write_text(source)
    files = ["page.c", "libnet.a", "-lm", "-lpthread", "-o", "page.so"]
    subprocess.run(["gcc", *frames.STRICT, "-shared", "-fPIC", *files], cwd=tmp_path, check=True)

    library, context = ctypes.CDLL(tmp_path / "page.so"), ctypes.c_void_p()
    library.name_frame.restype = ctypes.c_char_p
    assert library.net_create(ctypes.byref(context), 1, None) == 0
    scene = frames.blurred(120, 160)
    y, u, v = frames.to_yuv(scene)
    name = library.name_frame(context, y.tobytes() + np.dstack([u, v]).tobytes(), 160, 120)
    library.net_destroy(context)
    assert name.decode() == next(iter(predict(graft, model, np.rot90(scene, -1), tmp_path)))


def test_raspberry_pi_program_names_each_frame(graft, tmp_path):
    model = frames.classifier(tmp_path)
    graft("compile", *model, "--name=net", "--target=aarch64-linux", "-o", tmp_path)
    command = frames.build(EXAMPLES / "raspberry_pi/camera.c", tmp_path, "aarch64")
    scenes = [frames.blurred(480, 640, seed) for seed in range(3)]
    stream = b"".join(plane.tobytes() for scene in scenes for plane in frames.to_yuv(scene))
    named = confidences(subprocess.check_output(command, input=stream).decode().splitlines())
    assert len({label for label, _ in named}) > 1
    for scene, (label, confidence) in zip(scenes, named, strict=True):
        expected = predict(graft, model, scene, tmp_path)
        assert label == next(iter(expected))
        assert confidence == pytest.approx(expected[label], abs=0.01)


def test_java_class_takes_a_cameras_planes(graft, tmp_path):
    model = frames.classifier(tmp_path)
    graft("compile", *model, "--name=net", "-o", tmp_path)
    headers = Path(shutil.which("javac")).resolve().parents[1] / "include"
    flags = [*frames.STRICT, "-Wno-unused-parameter", "-I.", f"-I{headers}", f"-I{headers}/linux"]
    glue = [EXAMPLES / "jni/classifier.c", "libnet.a", "-lm", "-lpthread"]
    classes = [EXAMPLES / "jni/Classifier.java", ROOT / "test/e2e/programs/Camera.java"]
    for command in (
        ["gcc", *flags, "-shared", "-fPIC", *glue, "-o", "libclassifier.so"],
        ["javac", "-Xlint:all", "-Werror", "-d", ".", *classes],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)

    scene = frames.blurred(240, 320)
    y, u, v = frames.to_yuv(scene)
    written = subprocess.check_output(
        ["java", "-Xcheck:jni", "-Djava.library.path=.", "-cp", ".", "Camera", "320", "240"],
        input=y.tobytes() + np.dstack([v, u]).tobytes(),
        cwd=tmp_path,
    )
    lines = written.decode().splitlines()
    expected = predict(graft, model, np.rot90(scene, -1), tmp_path)
    assert dict(confidences(lines[:4])) == pytest.approx(expected, abs=0.01)
    for message, cause in zip(lines[4:], ["rotation", "plane", "no class", "closed"], strict=True):
        assert cause in message
