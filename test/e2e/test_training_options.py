"""Each option of a recipe, end to end on a few pictures."""

import signal
import tomllib

import numpy as np
import pytest
import runs
from PIL import Image
from runs import assert_same_result, metrics, settings, training, weights

AUGMENTATIONS = [
    "vertical_flip=true",
    "quarter_turns=true",
    "smallest_crop=0.3 crop_aspect=1.5",
    "shift=0.2",
    "border=reflect",
    "brightness=0.3",
    "contrast=0.3",
    "saturation=0.3",
    "hue=0.1",
    "weather=true",
    "erasing=cutout region_size=0.3",
    "erasing=random-erasing",
    "erasing=gridmask erasing_probability=1",
    "mixup=1",
    "cutmix=1 mix_probability=0.8",
    "balance=1",
    "keep=erase keep_probability=0.7",
    "keep=paste keep_quantile=0.8",
]
EVERYTHING = [
    *(f"augmentation.{word}" for words in AUGMENTATIONS for word in words.split()),
    "augmentation.keep=both",
    "label_smoothing=0.1",
    "best_by=macro-f1",
    "model.norm_batches=3",
    "model.average_decay=0.9",
    "optimiser.decay_norms_and_biases=false",
    "schedule.kind=warm-cosine",
    "distillation.label_weight=0.5",
    "distillation.passed_weight=0.5",
    "distillation.temperature=2",
    "distillation.standardise_logits=true",
    "distillation.standardise_taps=channels",
    "distillation.default_taps=last",
    "distillation.resize_taps=true",
]


def test_each_augmentation_changes_what_is_learnt(graft, tmp_path):
    data = runs.draw(runs.draw(tmp_path / "data", indices=range(8)), ["rust"], range(20))
    losses = {}
    for words in ["", *AUGMENTATIONS]:
        changes = settings(*(f"augmentation.{word}" for word in words.split()))
        graft(*training(data, tmp_path / "run", "--epochs=1", "--overwrite", *changes))
        losses[words] = metrics(tmp_path / "run")["epochs"][0]["loss"]
    assert len(set(losses.values())) == len(losses), losses


def test_all_options_together_resume_and_match_across_ranks(
    graft, faulty, leaves, trained, tmp_path
):
    options = ["--epochs=2", "--teacher", trained, *settings(*EVERYTHING)]
    alone, broken, ranks = (tmp_path / name for name in ("alone", "broken", "ranks"))
    graft(*training(leaves, alone, *options, "--accumulate=2"))
    assert metrics(alone)["epochs"][0]["pictures"] == 80, "weather doubles the 42"

    halves = training(leaves, broken, *options, "--accumulate=2", "--checkpoint-seconds=0")
    assert "of epoch 2" in faulty(signal.SIGTERM, 38).refusal(*halves)
    graft("train", "--resume", "-o", broken)
    assert_same_result(broken, alone)

    result = runs.mpirun(graft, *[training(leaves, ranks, *options)] * 2)
    assert result.returncode == 0, result.stderr
    assert_same_result(ranks, alone)


def test_averages_are_shipped_with_norms_measured_on_unchanged_pictures(graft, trained, tmp_path):
    import torch

    data, run = tmp_path / "data", tmp_path / "run"
    runs.draw(data / "train", indices=range(16))
    runs.draw(data / "val", indices=[16, 17])
    runs.draw(data / "test", indices=[18])
    changes = settings("model.average_decay=0.9", "model.norm_batches=100")
    graft(*training(data, run, "--epochs=1", *changes))
    shipped, states = weights(run), runs.checkpoint(run)[0]
    np.testing.assert_array_equal(shipped["head.weight"], states["average:head.weight"])
    assert (shipped["head.weight"] != states["head.weight"]).all()

    pictures = [runs.pixels(name, i) for name in ("blight", "healthy", "rust") for i in range(16)]
    x = (torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
    maps = torch.conv2d(x, torch.tensor(shipped["stem.conv.weight"]), stride=2, padding=1)
    np.testing.assert_allclose(shipped["stem.norm.running_mean"], maps.mean((0, 2, 3)), atol=1e-5)
    assert runs.scored(graft, run, data)["test"].items() >= metrics(run)["test"].items()


def test_dfcanets_recipe_learns_and_its_sheet_shows_the_erased_regions(graft, leaves, tmp_path):
    run, sheet = tmp_path / "run", tmp_path / "sheet.png"
    graft(*training(leaves, run, "--recipe=dfcanet", "--epochs=4", "--sheet", sheet))
    assert metrics(run)["test_accuracy"] == 1
    assert metrics(run)["test"]["pictures"] == 6
    # An erased region has the mean's grey, which no drawn picture has.
    grey = (abs(np.asarray(Image.open(sheet).convert("RGB")) - 127.5) < 1).all(axis=2).sum()
    assert 8 * 16 <= grey <= 28 * 16, "about half of 36 pictures lose 4x4 pixels"

    for file, cause in (("sheet.jpg", "ends in .png"), ("absent/sheet.png", "there is no folder")):
        assert cause in graft.refusal(
            *training(leaves, tmp_path / "no", "--sheet", tmp_path / file)
        )


def test_test_pictures_can_be_left_unscored(graft, leaves, trained, tmp_path):
    run = tmp_path / "run"
    printed = graft(*training(leaves, run, "--epochs=3", *settings("split.score_test=false")))
    assert "test accuracy" not in printed.stdout
    assert metrics(run)["finished"]
    assert metrics(run)["test_accuracy"] is None
    assert runs.split(run) == runs.split(trained)
    assert (run / "model.onnx").read_bytes() == (trained / "model.onnx").read_bytes()


@pytest.fixture
def fitted(graft, leaves, tmp_path):
    """The epochs, batch, rate and weight scale that a recipe comes to, on 42 pictures."""
    recipe, run = tmp_path / "recipe.toml", tmp_path / "run"
    recipe.write_text("""
        base = "cgkd"
        epochs = 1
        batch = 32
        small_sets = {least_steps = 12, least_steps_per_epoch = 6, most_epochs = 4}
        fine_tuning = {learning_rate = 0.0002, weight_scale = 0.25, epochs = 2, least_steps = 1}""")

    def train(model, *options):
        arguments = ["train", model, "--data", leaves, "-o", run, "--recipe", recipe, *options]
        graft(*arguments, *runs.PREPROCESSING, "--overwrite")
        used = tomllib.loads((run / "recipe.toml").read_text())
        assert len(metrics(run)["epochs"]) == used["epochs"]
        if not options:
            assert "every epoch is done" in graft(*arguments, "--resume").stdout
        rate, scale = used["schedule"]["learning_rate"], used["optimiser"]["weight_scale"]
        return used["epochs"], used["batch"], rate, scale

    return train


def test_a_recipe_gives_way_to_a_small_set_and_to_a_trained_model(fitted, trained):
    assert fitted(runs.MODEL) == (3, 8, 0.001, 0)
    assert fitted(runs.MODEL, "--set=small_sets.least_steps=1000") == (4, 8, 0.001, 0)
    assert fitted(trained) == (2, 8, 0.0002, 0.25)
    assert fitted(trained, "--epochs=1", "--batch=16", "--learning-rate=0.5") == (1, 16, 0.5, 0)


@pytest.mark.parametrize(
    ("below", "given", "batches"), [(6, [], 16), (5, [], 0), (6, ["model.norm_batches=0"], 0)]
)
def test_a_short_run_measures_its_norms(graft, leaves, tmp_path, below, given, batches):
    fitted, plain, recipe = tmp_path / "fitted", tmp_path / "plain", tmp_path / "recipe.toml"
    key = settings(f"small_sets.measure_norms_below={below}")
    recipe.write_text(graft("recipe", runs.PLAIN.split("=")[1], *key).stdout)
    graft(*training(leaves, fitted, "--epochs=1", f"--recipe={recipe}", *settings(*given)))
    graft("train", "--resume", "-o", fitted)
    graft(*training(leaves, plain, "--epochs=1", *settings(f"model.norm_batches={batches}")))
    assert_same_result(fitted, plain)
