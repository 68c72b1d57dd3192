"""Default taps, Grad-CAM and feature maps of narrow copies of well-known networks, from ONNX."""

import subprocess
from collections import OrderedDict

import numpy as np
import pytest
import torch
from harness import PROGRAM, assert_close, random_array
from learning import (
    KEEPING_NORMS,
    backward,
    batch,
    compile_training,
    export,
    library_like,
    settings_of,
    take_gradients,
    whole_error,
)
from torch import nn
from torchvision.models import ShuffleNetV2, resnet, vgg

from built_ins import ConvNorm
from training_steps import Objective, Outputs, Step, Tap

CLASSES = 3


def small_vgg():
    layers = OrderedDict(
        features=vgg.make_layers([4, "M", 6, 6, "M"]),
        flatten=nn.Flatten(),
        classifier=nn.LazyLinear(CLASSES),
    )
    return nn.Sequential(layers)


def small_resnet():
    layers = OrderedDict(
        stem=ConvNorm(3, 4, nn.ReLU(), kernel=3, stride=2),
        maxpool=nn.MaxPool2d(3, 2, 1),
        layer1=nn.Sequential(resnet.BasicBlock(4, 4)),
        layer2=nn.Sequential(resnet.BasicBlock(4, 8, 2, ConvNorm(4, 8, stride=2))),
        avgpool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        fc=nn.Linear(8, CLASSES),
    )
    return nn.Sequential(layers)


def small_shufflenet():
    return ShuffleNetV2([2, 1, 1], [8, 8, 8, 8, 10], CLASSES)


def exported_for(make, size, path):
    torch.manual_seed(0)
    network = make()
    for _ in range(40):  # Gives the norms their statistics.
        network(torch.randn(4, 3, size, size))
    return network.eval(), export(network, path, (1, 3, size, size), **KEEPING_NORMS)


@pytest.mark.parametrize(
    ("make", "size", "layers", "named"),
    [
        (small_vgg, 10, ["features.1", "features.6"], []),
        (small_resnet, 24, ["stem", "layer1", "layer2"], []),
        (small_resnet, 24, ["layer1.0"], ["layer1.0", "layer1.0"]),
        (small_shufflenet, 40, ["conv1", "stage2", "stage3", "conv5"], []),
    ],
    ids=["vgg", "resnet", "resnet by name", "shufflenet"],
)
def test_grad_cam_and_feature_maps(graft, tmp_path, make, size, layers, named):
    network, file = exported_for(make, size, tmp_path / "model.onnx")
    with (tmp_path / "model.graft").open("w") as text:
        printer = PROGRAM.with_name("print_explanation")
        subprocess.run([printer, file, str(CLASSES + 1), *named], stdout=text, check=True)
    image = random_array(CLASSES + 1, 3, size, size)
    hooks = [Outputs(network.get_submodule(layer)) for layer in layers]
    logits = network(torch.from_numpy(image))
    maps = [hook.take() for hook in hooks]
    # The last picture names no class, so the predicted one is explained.
    chosen = [*range(CLASSES), logits[-1].argmax()]
    targets = np.eye(CLASSES + 1, CLASSES, dtype=np.float32)
    (slopes,) = torch.autograd.grad(logits[range(len(chosen)), chosen].sum(), maps[-1])
    cam = (slopes.mean((2, 3), keepdim=True) * maps[-1]).sum(1).relu()
    assert cam.any()

    expected = {"logits": logits, "cam": cam}
    expected |= {f"features_{layer}": each for layer, each in zip(layers, maps, strict=True)}
    actual = graft.run(tmp_path / "model.graft", {"image": image, "targets": targets})
    assert_close(actual, {name: tensor.detach().numpy() for name, tensor in expected.items()})


def test_stages_of_a_vgg_teach_a_resnet_on_other_grids(graft, tmp_path):
    shape = (4, 3, 20, 20)
    teacher, teacher_file = exported_for(small_vgg, 20, tmp_path / "teacher.onnx")
    student, file = exported_for(small_resnet, 20, tmp_path / "student.onnx")
    objective = Objective(standardise_taps="channels")
    settings = settings_of(objective) | {"distillation.default_taps": "stages"}
    folder = compile_training(
        graft, file, tmp_path / "library", shape, settings, "--teacher", teacher_file
    )
    # A grid of 20 is pooled to 5, and one of 10 is resized to 3.
    taps = [Tap("features.1", "layer1", 4, 4), Tap("features.6", "layer2", 6, 8)]
    step, inputs = Step(student, teacher, taps, objective).double(), batch(shape, CLASSES)
    library = library_like(step, folder)
    outputs = library.gradients(**inputs)
    losses, _, gradients = backward(step, inputs)
    np.testing.assert_allclose(outputs["losses"], losses, rtol=1e-4)
    assert whole_error(take_gradients(library), gradients) < 1e-4
