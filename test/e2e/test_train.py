"""`graft train`: what it learns, and from which models."""

import json
import os
import pty
import shutil
import tomllib

import numpy as np
import onnx
import pytest
import runs
from harness import assert_close, run_onnxruntime
from runs import MODEL, PLAIN, PREPROCESSING, QUICK, classifier, metrics, split, training, weights

LABELS = ["blight", "healthy", "rust"]
STILL = ["--learning-rate=0", "--epochs=1", PLAIN]


def test_a_run_learns_and_records_itself(graft, trained):
    result = metrics(trained)
    assert result["finished"]
    assert result["test_accuracy"] == 1
    assert result["test"]["pictures"] == 9
    epochs = result["epochs"]
    assert [epoch["pictures"] for epoch in epochs] == [40] * 3, "two of 42 make no whole batch"
    assert epochs[-1]["loss"] < 0.6 * epochs[0]["loss"]
    assert epochs[0]["pictures_per_second"] == pytest.approx(40 / epochs[0]["seconds"])
    assert [epoch["validation_accuracy"] for epoch in epochs[1:]] == [1, 1]
    assert result["best_epoch"] == 3
    assert classifier(trained)["labels"] == LABELS
    assert classifier(trained)["preprocessing"]["deviation"] == [0.25] * 3
    recipe = graft("recipe", PLAIN.split("=")[1], "--epochs=3", *QUICK[:2]).stdout
    assert tomllib.loads((trained / "recipe.toml").read_text()) == tomllib.loads(recipe)
    tensors, metadata = runs.checkpoint(trained)
    assert metadata["graft_format"] == "1"
    np.testing.assert_array_equal(tensors["best:head.weight"], weights(trained)["head.weight"])


@pytest.mark.parametrize(
    ("kind", "steps"), [("one-cycle", 11), ("one-cycle", 2), ("cosine", 5), ("warm-cosine", 10)]
)
def test_a_set_smaller_than_a_batch_trains_as_in_pytorch(graft, tmp_path, kind, steps):
    import torch
    from torch import nn
    from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, OneCycleLR, SequentialLR

    data = runs.draw(tmp_path / "data", LABELS[:2], range(4))
    plain = ["augmentation.rotation=0", "augmentation.flip=false", "model.dropout=false"]
    plain += ["augmentation.smallest_scale=1", "augmentation.largest_scale=1", "split.test=0"]
    plain += ["split.validation=0", f"schedule.kind={kind}", "optimiser.kind=sgd"]
    options = ["--labels", ",".join(LABELS), "--batch=64", *runs.settings(*plain)]
    graft(*training(data, tmp_path / "run", *options, f"--epochs={steps}"))
    graft(*training(data, tmp_path / "start", *options, *STILL))

    stem = nn.ModuleDict({"conv": nn.Conv2d(3, 8, 3, 2, 1, bias=False), "norm": nn.BatchNorm2d(8)})
    network = nn.ModuleDict({"stem": stem, "head": nn.Linear(8, 3)})
    start = runs.checkpoint(tmp_path / "start")[0]
    names = [name for name in network.state_dict() if "num_batches" not in name]
    parameters = {name: torch.tensor(start[name]) for name, _ in network.named_parameters()}
    network.load_state_dict(parameters, strict=False)
    pictures = np.stack([runs.pixels(name, i) for name in LABELS[:2] for i in range(4)])
    x, y = (torch.tensor(pictures).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25, torch.arange(8) // 4
    optimiser = torch.optim.SGD(network.parameters(), 0.03, momentum=0.9, weight_decay=0.01)
    if kind == "cosine":
        schedule = CosineAnnealingLR(optimiser, steps)
    elif kind == "warm-cosine":
        parts = [LinearLR(optimiser, 1 / 3, total_iters=2), CosineAnnealingLR(optimiser, steps - 3)]
        schedule = SequentialLR(optimiser, parts, [3])
    else:
        schedule = OneCycleLR(optimiser, 0.03, steps, cycle_momentum=False)

    result = metrics(tmp_path / "run")
    assert len(result["epochs"]) == result["best_epoch"] == steps
    assert result["test_accuracy"] is None
    for epoch in result["epochs"]:
        logits = network.head(stem.norm(stem.conv(x)).relu().mean((2, 3)))
        loss = nn.functional.cross_entropy(logits, y)
        assert epoch["loss"] == pytest.approx(loss.item(), rel=1e-4)
        assert epoch["learning_rate"] == pytest.approx(schedule.get_last_lr()[0], rel=1e-9)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    actual, expected = weights(tmp_path / "run"), network.state_dict()
    assert_close({n: actual[n] for n in names}, {n: expected[n].numpy() for n in names})


def test_the_best_epoch_is_kept_and_not_the_last(graft, trained, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    for side, indices in (("train", range(20, 34)), ("val", [34, 35]), ("test", [36, 37])):
        runs.draw(data / side, indices=indices)
    # With two of the training classes swapped, the run unlearns what it knew.
    for old, new in (("rust", "spare"), ("blight", "rust"), ("spare", "blight")):
        (data / "train" / old).rename(data / "train" / new)
    options = ["--epochs=9", "--batch=8", "--set=schedule.kind=constant", "--learning-rate=0.02"]
    graft("train", trained, "--data", data, "-o", run, PLAIN, *options)
    result = metrics(run)
    assert {epoch["learning_rate"] for epoch in result["epochs"]} == {0.02}
    scores = [epoch["validation_accuracy"] for epoch in result["epochs"]]
    assert scores[0] > 0.5 > scores[-1]
    assert result["best_epoch"] == max(i + 1 for i in range(9) if scores[i] == max(scores))
    scored = runs.scored(graft, run, data)
    assert scored["validation"]["accuracy"] == max(scores)
    assert scored["test"].items() >= result["test"].items()

    late = tmp_path / "late"
    graft("train", trained, "--data", data, "-o", late, PLAIN, *options, "--set=best_after=0.7")
    best = max(scores[6:])
    assert metrics(late)["best_epoch"] == max(i + 1 for i in range(6, 9) if scores[i] == best)
    assert runs.scored(graft, late, data)["validation"]["accuracy"] == best < max(scores)


def test_the_seed_changes_the_weights_but_threads_do_not(graft, leaves, trained, tmp_path):
    graft(*training(leaves, tmp_path / "threads", "--epochs=3", "--threads=2"))
    runs.assert_same_result(tmp_path / "threads", trained)
    graft(*training(leaves, tmp_path / "seed", "--epochs=3", "--seed=1"))
    assert (weights(tmp_path / "seed")["head.weight"] != weights(trained)["head.weight"]).all()
    assert split(tmp_path / "seed") == split(trained)


def test_a_new_class_is_appended_and_old_rows_and_splits_are_kept(graft, trained, tmp_path):
    data = runs.draw(tmp_path / "data", [*LABELS, "aphids"], range(30))
    run = tmp_path / "run"
    result = graft("train", trained, "--data", data, "-o", run, "--batch=8", *STILL)
    assert "new classes: aphids" in result.stderr
    assert classifier(run) == classifier(trained) | {"labels": [*LABELS, "aphids"]}
    np.testing.assert_array_equal(weights(run)["head.weight"][:3], weights(trained)["head.weight"])
    for side, pictures in split(trained).items():
        assert pictures < split(run)[side]
    message = graft.refusal(*training(data, tmp_path / "student", "--teacher", trained))
    assert "lacks these classes: aphids" in message
    assert not (tmp_path / "student").exists()


def test_layers_are_frozen_or_start_afresh(graft, leaves, trained, tmp_path):
    again = ["train", trained / "model.onnx", "--data", leaves, *QUICK, "--epochs=1"]
    graft(*again, "-o", tmp_path / "frozen", "--freeze=stem")
    for name, before in weights(trained).items():
        if name.startswith(("stem.", "head.")):
            same = (weights(tmp_path / "frozen")[name] == before).all()
            assert same == name.startswith("stem."), name
    graft(*again[:4], "-o", tmp_path / "fresh", "--batch=8", *STILL, "--reinitialise=stem.norm")
    assert (weights(tmp_path / "fresh")["stem.norm.weight"] == 1).all()
    assert "stem" in graft.refusal(*again, "-o", tmp_path / "wrong", "--freeze=stern")


def test_a_teacher_keeps_its_own_class_order_and_preprocessing(graft, leaves, tmp_path):
    teacher, run = tmp_path / "teacher", tmp_path / "run"
    labels = tmp_path / "labels.txt"
    labels.write_bytes(b"\xef\xbb\xbfrust\r\nblight \r\nhealthy\r\n\r\n")
    other = ["--labels", labels, "--mean=1,0,0.5", "--set=split.test=0.3", "--epochs=12"]
    graft(*training(leaves, teacher, *other))
    assert classifier(teacher)["labels"] == ["rust", "blight", "healthy"]
    assert metrics(teacher)["test_accuracy"] == 1
    # The student hears almost nothing but the teacher.
    loud = ["--teacher", teacher, "--set=distillation.category_weight=100", "--epochs=3"]
    graft(*training(leaves, run, *loud))
    assert classifier(run)["labels"] == LABELS
    assert classifier(run)["preprocessing"]["mean"] == [0.5] * 3
    assert split(run) == split(teacher)
    assert metrics(run)["test_accuracy"] == 1
    last = metrics(run)["epochs"][-1]
    terms = last["label_loss"] + 100 * last["category_loss"]
    assert last["feature_loss"] > 0
    assert last["loss"] == pytest.approx(
        terms + 0.2 * (last["feature_loss"] + last["relation_loss"])
    )


def test_an_undescribed_model_is_asked_about(graft, leaves, trained, tmp_path):
    model = onnx.load(trained / "model.onnx")
    del model.metadata_props[:]
    onnx.save(model, bare := tmp_path / "bare.onnx")
    start = ["train", bare, "--data", leaves, "-o", tmp_path / "run"]
    message = graft.refusal(*start, "--mean=0.5", "--resize=crop")
    assert "give --deviation R,G,B --crop-fraction F --filter bilinear|bicubic" in message
    assert "--mean 1,2: give one number" in graft.refusal(*start, *PREPROCESSING[1:], "--mean=1,2")
    assert "3 classes, but --labels names 2" in graft.refusal(
        *start, *PREPROCESSING, "--labels=a,b"
    )
    taught = training(leaves, tmp_path / "run", "--teacher", bare, "--epochs=1")
    assert "--teacher-mean R,G,B" in graft.refusal(*taught)
    taught += [word.replace("--", "--teacher-") for word in PREPROCESSING]
    assert "give --teacher-labels" in graft.refusal(*taught)
    graft(*taught, "--teacher-labels", ",".join(LABELS))
    assert "records other" in graft.refusal(
        "train", trained, *start[2:5], tmp_path / "b", "--mean=0"
    )


def test_a_model_without_norms_says_so(graft, leaves, tmp_path):
    folded = tmp_path / "folded.graft"
    folded.write_text(MODEL.read_text().replace("max(%norm,", "max(%conv,"))
    graft("export", folded, "-o", tmp_path / "folded.onnx")
    arguments = training(leaves, tmp_path / "run", "--epochs=1")
    assert "has no batch norm" in graft("train", tmp_path / "folded.onnx", *arguments[2:]).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--accumulate=3"], "a batch of 8 cannot be cut into 3 equal parts"),
        (["--teacher=dcfen"], "--teacher dcfen is untrained"),
        (["--teacher-mean=0"], "need --teacher"),
        (["--size=16"], "the size of text IR cannot change"),
        (["--dim=N=2"], "train takes batch, height and width"),
        (["--dim=height=8"], "--dim width=N together"),
        (["--resume", "--overwrite"], "excludes"),
        (["--target=aarch64-linux"], "cannot run on this machine"),
    ],
)
def test_bad_options_leave_no_folder(graft, leaves, tmp_path, options, cause):
    assert cause in graft.refusal(*training(leaves, tmp_path / "run", *options))
    assert not (tmp_path / "run").exists()


def test_progress_is_rewritten_only_on_a_terminal(graft, leaves, tmp_path):
    arguments = training(leaves, tmp_path / "run", "--epochs=2", "--overwrite")
    log = graft(*arguments).stdout
    assert "\033" not in log
    line = next(line for line in log.splitlines() if line.startswith("epoch 2/2  "))
    assert all(word in line for word in ("loss", "accuracy", "validation", "pictures/s", "left"))
    ours, theirs = pty.openpty()
    graft.changed(TERM="xterm")(*arguments, stdout=theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "left\r\033[Kepoch 1/2  loss" in shown


def test_a_run_compiles_to_what_its_onnx_file_computes(graft, trained, tmp_path):
    graft("compile", f"{shutil.copytree(trained, tmp_path / 'my run')}/", "-o", tmp_path / "out")
    manifest = json.loads((tmp_path / "out/my_run.json").read_text())
    assert manifest["classifier"]["labels"] == LABELS
    assert "#define my_run_MULTI_LABEL 0\n" in (tmp_path / "out/my_run.h").read_text()
    image = np.random.default_rng(0).standard_normal((1, 3, 8, 8), dtype=np.float32)
    expected = run_onnxruntime(trained / "model.onnx", {"image": image})
    assert_close(graft.run(tmp_path / "out", {"image": image}), expected)


def test_dims_stand_for_the_batch_and_the_size(graft, leaves, trained, tmp_path):
    start = ["train", trained, "--data", leaves, *STILL, "--threads=1", "-o"]
    graft(*start, tmp_path / "dims", "--dim=batch=8", "--dim=height=8", "--dim=width=6")
    graft("train", "--resume", "-o", tmp_path / "dims")
    graft(*start, tmp_path / "options", "--batch=8", "--size=8x6")
    runs.assert_same_result(tmp_path / "dims", tmp_path / "options")
    assert classifier(tmp_path / "dims")["preprocessing"]["width"] == 6


def test_a_model_away_from_its_run_may_have_seen_the_test(graft, leaves, trained, tmp_path):
    copy, run = shutil.copy(trained / "model.onnx", tmp_path), tmp_path / "run"
    for model, is_unknown in ((copy, True), (trained / "model.onnx", False)):
        again = ["train", model, "--data", leaves, "-o", run, *QUICK]
        for arguments in (again, training(leaves, run, "--teacher", model)):
            notes = graft(*arguments, "--epochs=1", "--overwrite").stderr
            assert (f"{model} does not say what it was trained on" in notes) == is_unknown
