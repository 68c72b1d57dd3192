"""The gradients of whole networks, against PyTorch in double precision."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from harness import relative_error
from learning import (
    KEEPING_NORMS,
    arrays,
    backward,
    batch,
    compile_training,
    export,
    library_like,
    take_gradients,
    whole_error,
)

import networks
from built_ins import BUILT_INS
from training_steps import Step, distillation, without_dropout

# Distillation has more tokens than channels at its size, as it has at 224.
SIZES = {"dcfen": 96, "dfcanet": 64, "distillation": 112}
MOMENTUM, DECAY, RATE = 0.9, 1e-4, 1e-4


@dataclass
class Case:
    step: Step
    folder: Path
    shape: tuple
    classes: int


@pytest.fixture(scope="module", params=SIZES)
def case(request, graft, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    shape = (4, 3, SIZES[request.param], SIZES[request.param])
    torch.manual_seed(0)
    if request.param == "distillation":
        teacher = networks.calibrated("dcfen")
        file = export(teacher, folder / "teacher.onnx", (1, *shape[1:]), **KEEPING_NORMS)
        step, student, options = (
            distillation(teacher=teacher),
            "mobilenet_v3_small",
            ["--teacher", file],
        )
    else:
        step, student, options = Step(BUILT_INS[request.param]()), request.param, []
    settings = {
        "optimiser.kind": "sgd",
        "optimiser.momentum": MOMENTUM,
        "optimiser.weight_decay": DECAY,
    }
    compile_training(graft, student, folder / "library", shape, settings, *options)
    return Case(without_dropout(step), folder / "library", shape, 6 if student == "dfcanet" else 10)


def test_gradient_is_as_accurate_as_pytorchs(case):
    """Now and then rounding carries an activation across a kink, in either. Hence the median."""
    single, double = copy.deepcopy(case.step), copy.deepcopy(case.step).double()
    ours, theirs = [], []
    library = library_like(single, case.folder, threads=2)
    for seed in range(7):
        inputs = batch(case.shape, case.classes, seed)
        losses, logits, exact = backward(double, inputs)
        outputs = library.gradients(**inputs)
        np.testing.assert_allclose(outputs["losses"], losses, rtol=1e-4)
        assert relative_error(outputs["logits"], logits) < 1e-3
        ours.append(whole_error(take_gradients(library), exact))
        theirs.append(whole_error(backward(single, inputs)[2], exact))
    print(f"error {np.median(ours):.2e}, PyTorch's {np.median(theirs):.2e}")
    assert np.median(ours) <= 4 * np.median(theirs)
    assert max(ours) < 0.05


def test_ten_steps_of_sgd_follow_pytorch(case):
    step = copy.deepcopy(case.step).double()
    start = arrays(step.trained())
    optimiser = torch.optim.SGD(step.trained().values(), RATE, MOMENTUM, weight_decay=DECAY)
    inputs = batch(case.shape, case.classes)
    ours, theirs = [], []
    library = library_like(step, case.folder)
    for number in range(1, 11):
        ours.append(library.gradients(**inputs)["losses"][0])
        library.apply(RATE, number)
        theirs.append(backward(step, inputs)[0][0])
        optimiser.step()
    reached = library.read()
    logits = library.evaluate(inputs["image"])
    fall = theirs[0] - theirs[-1]
    assert fall > 1e-3
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.01 * fall)

    moves = {name: array - start[name] for name, array in arrays(step.trained()).items()}
    assert whole_error({name: reached[name] - start[name] for name in start}, moves) < 0.02
    with torch.no_grad():
        expected = step.student.eval()(torch.from_numpy(inputs["image"]).double())
    assert relative_error(logits, expected.numpy()) < 1e-3
