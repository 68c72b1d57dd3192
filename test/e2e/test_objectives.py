"""Losses, optimisers, masks and imported models, on tiny networks against PyTorch."""

import copy
from collections import OrderedDict

import numpy as np
import onnx
import pytest
import runs
import torch
from harness import assert_close, random_array, relative_error, run_onnxruntime
from learning import (
    KEEPING_NORMS,
    arrays,
    backward,
    batch,
    compile_training,
    export,
    library_like,
    settings_of,
    take_gradients,
    whole_error,
)
from onnx_graphs import Graph
from torch import nn

from built_ins import ConvNorm
from training_library import TrainingLibrary
from training_steps import Objective, Step, Tap, without_dropout

SHAPE, CLASSES = (4, 3, 8, 8), 3
ONE = (1, *SHAPE[1:])
SCALE_FREE = {"label_smoothing": 0.2, "label_weight": 0.5, "passed_weight": 0.25, "temperature": 2}


def tiny(width=4, stride=2):
    torch.manual_seed(width)
    layers = OrderedDict(
        stem=ConvNorm(3, width, nn.Hardswish(), kernel=3, stride=stride),
        pool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        dropout=nn.Dropout(),
        head=nn.Linear(width, CLASSES),
    )
    return without_dropout(nn.Sequential(layers))


@pytest.fixture
def build(graft, tmp_path):
    """`build(network, settings, *options)` is the folder of its training library."""

    def compile_network(network, settings, *options, exporter=KEEPING_NORMS):
        file = export(network, tmp_path / "student.onnx", ONE, **exporter)
        return compile_training(graft, file, tmp_path / "library", SHAPE, settings, *options)

    return compile_network


def assert_same_step(library, step, inputs, real):
    """Only the first `real` samples count."""
    outputs = library.gradients(**inputs, mask=np.arange(SHAPE[0]) < real)
    losses, logits, gradients = backward(
        step, {name: array[:real] for name, array in inputs.items()}
    )
    np.testing.assert_allclose(outputs["losses"], losses, rtol=1e-5)
    assert relative_error(outputs["logits"][:real], logits) < 1e-5
    assert_close(take_gradients(library), gradients)
    states, expected = library.read(), arrays(step.states())
    assert_close({name: states[name] for name in expected}, expected, 1e-5)


@pytest.mark.parametrize(
    ("objective", "stride"),
    [
        (Objective(category_weight=0.3, feature_weight=0.5, relation_weight=0.7, temperature=4), 2),
        (Objective(multi_label=True, temperature=2, scale_taps=False), 4),
        (Objective(**SCALE_FREE, standardise_taps="channels", standardise_logits=True), 3),
        (Objective(**SCALE_FREE, standardise_taps="tokens", multi_label=True), 2),
    ],
    ids=["one label", "several labels on a coarser grid", "channels on a resized grid", "tokens"],
)
def test_losses_statistics_and_filler(build, tmp_path, objective, stride):
    student, teacher = tiny(), tiny(6, stride)
    settings = settings_of(objective) | {"distillation.resize_taps": "true"}
    file = export(teacher, tmp_path / "teacher.onnx", ONE, dynamo=False)
    folder = build(student, settings, "--teacher", file)
    step = Step(student, teacher, [Tap("stem", "stem", 6, 4)], objective).double()
    library = library_like(step, folder)
    for real in (4, 3, 1):
        inputs = batch(SHAPE, CLASSES, seed=real)
        inputs["targets"] = inputs["targets"] * 0.7 + 0.1
        inputs["image"][real:] *= 100
        assert_same_step(library, step, inputs, real)


@pytest.mark.parametrize(("kind", "scale"), [("sgd", 0), ("adam", 0), ("adamw", 0), ("adam", 0.4)])
def test_optimiser_on_given_gradients(build, kind, scale):
    step = Step(tiny()).double()
    settings = {"kind": kind, "momentum": 0.8, "epsilon": 1e-4, "weight_decay": 0.1}
    settings["weight_scale"] = scale
    folder = build(tiny(), {f"optimiser.{key}": value for key, value in settings.items()})
    trained = step.trained()
    groups = [{"params": [state]} for state in trained.values()]
    if kind == "sgd":
        optimiser = torch.optim.SGD(groups, momentum=0.8, weight_decay=0.1)
    else:
        make = torch.optim.Adam if kind == "adam" else torch.optim.AdamW
        optimiser = make(groups, betas=(0.8, 0.999), eps=1e-4, weight_decay=0.1)
    library = library_like(step, folder)
    for number in range(1, 13):
        rate = 0.3 / number
        for index, (name, state) in enumerate(trained.items()):
            size = state.detach().square().mean().sqrt().item()
            factor = max(size / scale, 1) if scale and state.ndim > 1 else 1
            optimiser.param_groups[index]["lr"] = rate * factor
            gradient = random_array(*state.shape, seed=number) * 10.0 ** -(2 * index)
            state.grad = torch.from_numpy(gradient).double()
            library.write({name: 4 * gradient, "": np.array([4])}, "gradient:")
        library.apply(rate, number)
        optimiser.step()
        states = library.read()
        assert_close({name: states[name] for name in trained}, arrays(trained), 2e-6)
    assert not any(array.any() for array in library.read("gradient:").values())


@pytest.fixture(scope="module")
def with_extras(graft, tmp_path_factory):
    """A training library with weight averaging, both further entries, and no decay of biases."""
    folder = tmp_path_factory.mktemp("extras")
    settings = {
        "model.average_decay": 0.3,
        "model.norm_batches": 2,
        "augmentation.keep": "erase",
        "optimiser.kind": "sgd",
        "optimiser.momentum": 0,
        "optimiser.weight_decay": 0.1,
        "optimiser.decay_norms_and_biases": "false",
    }
    file = export(tiny(), folder / "student.onnx", ONE, **KEEPING_NORMS)
    return compile_training(graft, file, folder / "library", SHAPE, settings)


def test_average_follows_weights_that_decay_selectively(with_extras):
    step = Step(tiny()).double()
    groups = [
        {"params": [p for p in step.parameters() if p.ndim > 1], "weight_decay": 0.1},
        {"params": [p for p in step.parameters() if p.ndim == 1]},
    ]
    optimiser = torch.optim.SGD(groups, lr=0.5)
    average = torch.optim.swa_utils.AveragedModel(
        step.student,
        avg_fn=lambda old, new, count: new + (old - new) * min(0.3, count / (count + 10)),
        use_buffers=True,
    ).eval()
    library = library_like(step, with_extras)
    for number in range(1, 9):
        inputs = batch(SHAPE, CLASSES, seed=number)
        library.gradients(**inputs)
        library.apply(0.5, number)
        backward(step, inputs)
        optimiser.step()
        average.update_parameters(step.student)
        expected = arrays(Step(copy.deepcopy(average.module)).states())
        assert_close(library.read("average:"), expected)
    logits = average(torch.from_numpy(inputs["image"]).double()).detach().numpy()
    assert relative_error(library.evaluate(inputs["image"]), logits) < 1e-4


def test_statistics_become_the_mean_over_batches(with_extras):
    step = Step(tiny()).double()
    step.student.stem[0].weight.data *= 2
    images = [batch(SHAPE, CLASSES, seed)["image"] for seed in range(3)]
    library = TrainingLibrary(with_extras)
    library.write(arrays(step.states()), "average:")
    trained = library.read("stem.")
    for index, image in enumerate(images):
        library.statistics(image, [1, 1, 1, 0], 1 / (index + 1))
    real = [torch.from_numpy(image[:3]).double() for image in images]
    torch.optim.swa_utils.update_bn(real, step.student)
    assert_close(library.read("average:"), arrays(step.states()), 1e-5)
    assert_close(library.read("stem."), trained, 0)


def test_saliency_is_the_gradient_of_the_true_logit(with_extras):
    step, inputs = Step(tiny()).double(), batch(SHAPE, CLASSES)
    backward(step, inputs)  # Moves the running statistics.
    image = torch.from_numpy(inputs["image"]).double().requires_grad_()
    step.student.eval()(image)[torch.from_numpy(inputs["targets"]) == 1].sum().backward()
    library = library_like(step, with_extras)
    before = library.read()
    saliency = library.saliency(**inputs)
    assert_close(library.read(), before, 0)
    assert relative_error(saliency, image.grad.abs().amax(1).numpy()) < 1e-5


def test_two_batches_accumulate(build):
    step = Step(tiny()).double()
    halves = [batch(SHAPE, CLASSES, seed) for seed in (0, 1)]
    library = library_like(step, build(tiny(), {}))
    library.gradients(**halves[0])
    library.gradients(**halves[1], mask=[0, 1, 1, 0])
    actual = take_gradients(library)
    first = backward(step, halves[0])[2]
    second = backward(step, {name: array[1:3] for name, array in halves[1].items()})[2]
    assert_close(actual, {name: (4 * first[name] + 2 * second[name]) / 6 for name in first})


@pytest.mark.parametrize(
    "exporter",
    [
        {"dynamo": False, "do_constant_folding": False},
        {"dynamo": True, "optimize": False, "verbose": False},
    ],
    ids=["torchscript", "dynamo"],
)
def test_exports_that_keep_norms_train_under_their_own_names(build, exporter):
    """The first merges equal tensors, such as a fresh norm's weight and its running variance."""
    library = TrainingLibrary(build(tiny(), {}, exporter=exporter))
    assert_same_step(library, Step(tiny()).double(), batch(SHAPE, CLASSES), 4)


def test_folded_export_trains_as_it_is(build):
    network = tiny().eval()
    network.stem[1].bias.data += 0.5
    folded = copy.deepcopy(network)
    folded.stem[0] = nn.utils.fuse_conv_bn_eval(network.stem[0], network.stem[1])
    folded.stem[1] = nn.Identity()
    library = TrainingLibrary(build(network, {}, exporter={"dynamo": False}))
    assert_same_step(library, Step(folded.requires_grad_()).double(), batch(SHAPE, CLASSES), 4)


def test_frozen_layer_keeps_its_weights_and_statistics(build):
    step = Step(tiny()).double()
    step.student.stem.eval().requires_grad_(False)
    inputs = batch(SHAPE, CLASSES)
    library = TrainingLibrary(build(tiny(), {"model.freeze": '["stem"]'}))
    library.gradients(**inputs)
    assert whole_error(take_gradients(library), backward(step, inputs)[2]) < 1e-5
    assert not [name for name in library.read() if "stem" in name]


def test_compiled_dropout_keeps_the_mean_and_follows_the_seed(build):
    width = 3 * 8 * 8
    network = nn.Sequential(nn.Flatten(), nn.Dropout(0.25), nn.Linear(width, width))
    inputs = {"image": np.ones(SHAPE), "targets": np.zeros((SHAPE[0], width))}
    library = TrainingLibrary(build(network, {"model.dropout": "true"}))
    library.write({"2.weight": np.eye(width), "2.bias": np.zeros(width)})
    first, again, other = (library.gradients(**inputs, seed=seed)["logits"] for seed in (1, 1, 2))
    assert (library.evaluate(inputs["image"]) == 1).all()
    assert np.unique(first) == pytest.approx([0, 4 / 3])
    assert (first == again).all()
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.06)
    assert np.mean((first == 0) & (other == 0)) == pytest.approx(0.25**2, abs=0.035)


def parameters_of(graft, file):
    text = graft("opt", file, "--mode", "training").stdout
    writes = (line.split('state = "gradient:') for line in text.splitlines() if "write(" in line)
    return {parts[1].split('"')[0] for parts in writes if len(parts) == 2} - {""}


def test_only_weights_become_parameters(graft, tmp_path):
    graph = Graph()
    x = graph.Sub(graph.input(1, 3, 2, 2), graph.weights(3, 1, 1))  # w0: preprocessing.
    x = graph.Conv(x, graph.weights(4, 3, 1, 1), np.zeros(4))  # w1 and w2.
    x = graph.Conv(x, graph.weights(4, 4, 1, 1), "w2")  # Equal biases that an exporter merged.
    x = graph.Mul(graph.Mul(x, [0.5]), graph.weights(4, 1, 1))  # w4, a number, and w5.
    x = graph.Reshape(x, [1, 16])
    graph.Softmax(graph.Add(graph.MatMul(x, graph.weights(16, 1)), [0.1]))  # w7 and w8.
    assert parameters_of(graft, graph.save(tmp_path)) == {
        "w1",
        "w2",
        "w3",
        "Conv2.bias",
        "w5",
        "w7",
        "w8",
    }


def test_fixed_batch_that_mixes_samples_is_refused_by_node(graft, tmp_path):
    graph = Graph()
    x = graph.Flatten(graph.input(2, 3, 2, 2))
    graph.Gemm(graph.Sub(x, graph.ReduceMean(x, [0])), graph.weights(12, 3))
    message = graft.refusal("opt", graph.save(tmp_path), "--mode", "training")
    assert "model.onnx: reduce 'ReduceMean1' could mix the 2 samples" in message


class Transformer(nn.Module):
    """Traced for one picture, its shapes are baked in, and attention moves the batch off axis 0."""

    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 4, 4, stride=4)
        self.token = nn.Parameter(torch.randn(1, 1, 4))
        self.attention = nn.MultiheadAttention(4, 2, batch_first=True)
        self.head = nn.Linear(4, 7)

    def forward(self, image):
        tokens = torch.cat([self.token, self.patches(image).view(1, 4, 4).transpose(1, 2)], 1)
        return self.head(self.attention(tokens, tokens, tokens)[0][:, 0]).softmax(1)


def test_a_runs_onnx_file_takes_any_batch(graft, tmp_path):
    torch.manual_seed(0)
    network = Transformer().eval()
    file = export(network, tmp_path / "net.onnx", ONE, **KEEPING_NORMS)
    data, run = runs.draw(tmp_path / "leaves"), tmp_path / "run"
    options = [*runs.PREPROCESSING, "--batch=4", "--epochs=1", "--threads=1"]
    assert (
        "final softmax is dropped"
        in graft("train", file, "--data", data, "-o", run, *options).stderr
    )

    onnx.checker.check_model(run / "model.onnx", full_check=True)
    network.head = nn.Linear(4, 3)
    network.load_state_dict(
        {
            name: torch.tensor(array)
            for name, array in runs.weights(run).items()
            if name in network.state_dict()
        }
    )
    for size in (1, 5):
        image = random_array(size, *ONE[1:])
        logits = run_onnxruntime(run / "model.onnx", {"image": image})["logits"]
        with torch.no_grad():
            expected = torch.cat([network(picture[None]) for picture in torch.from_numpy(image)])
        assert relative_error(torch.from_numpy(logits).softmax(1).numpy(), expected.numpy()) < 1e-5
