"""Model files as they reach people: damaged, of another kind, edited by tools, or in a cache."""

import gzip
import io
import os
import zipfile

import numpy as np
import onnx
import pytest
import safetensors.numpy
from harness import assert_close, limited_to, run_onnxruntime
from onnx import TensorProto, helper
from onnx_graphs import Graph, product

LFS_POINTER = (
    b"version https://git-lfs.github.com/spec/v1\noid sha256:" + 64 * b"0" + b"\nsize 480\n"
)


def zipped():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\2}.")
    return stream.getvalue()


FOREIGN = {
    "a Git LFS pointer; fetch": LFS_POINTER,
    "a zip archive, as PyTorch's": zipped(),
    "a safetensors file": safetensors.numpy.save({"w": np.ones(3)}),
    "a web page; download": b"\n<!DOCTYPE html><html>Not found</html>",
    "a TensorFlow Lite model; convert": b"\x1c\0\0\0TFL3" + bytes(40),
    "a gzip archive; unpack": gzip.compress(b"model"),
    "a PNG picture": b"\x89PNG\r\n\x1a\n" + bytes(100),
}


@pytest.mark.parametrize("kind", FOREIGN)
@pytest.mark.parametrize("name", ["model.onnx", "model.bin"])
def test_foreign_files_are_named(refusal, kind, name, tmp_path):
    (tmp_path / name).write_bytes(FOREIGN[kind])
    assert f", but {kind}" in refusal(tmp_path / name)


def test_foreign_weights_are_named(graft, scaler, tmp_path):
    for data, kind in [(LFS_POINTER, "Git LFS"), (zipped(), "zip archive")]:
        (tmp_path / "weights").write_bytes(data)
        assert kind in graft.refusal("opt", scaler, "--weights", tmp_path / "weights")


def test_missing_empty_and_unknown_files(refusal, tmp_path):
    path = tmp_path / "model.onnx"
    assert "no such file" in refusal(path).lower()
    path.write_bytes(b"")
    assert "is empty" in refusal(path)
    path.write_bytes(bytes(100))
    assert "is not an ONNX model;" in refusal(path)
    path.write_bytes(b"\x08\x0a")
    os.truncate(path, 3 << 30)
    assert "larger than the 2 GiB" in refusal(path)


def test_cut_files(refusal, tmp_path):
    path = product().save(tmp_path)
    whole = path.read_bytes()
    # The last cut leaves valid Protobuf, without the list of opsets.
    for length in [1, 2, len(whole) // 2, len(whole) - 1, len(whole) - 6]:
        path.write_bytes(whole[:length])
        assert "is cut short" in refusal(path)


@pytest.mark.parametrize(
    ("dims", "cause"),
    [
        ([31, 4], "needs 496 bytes, but has 480"),
        ([2**29, 3], "but has 480"),
        ([-1, 4], "negative"),
        ([2**62, 4], "limit of 2147483647 elements"),
        ([2**32, 2**32, 120], "limit of 2147483647 elements"),
        ([1] * 12 + [120], "13 axes; the limit is 12"),
    ],
)
def test_weights_that_contradict_their_shape(refusal, dims, cause):
    g = product()
    g.proto.initializer[0].dims[:] = dims
    message = refusal(g)
    assert "tensor 'w0'" in message
    assert cause in message


def test_inputs_and_results_that_are_too_large(refusal):
    message = refusal(product([2**40, 2**40]))
    assert "input 'x0'" in message and "limit" in message
    g = Graph()
    g.Add(g.feed(g.weights(1), [2**16, 1]), g.feed(g.weights(1), [2**16]))
    message = refusal(g)
    assert "Add 'Add0'" in message and "limit" in message


def test_nodes_may_come_in_any_order(graft, tmp_path):
    g = Graph()
    x = g.input(2, 3)
    y = g.Tanh(g.MatMul(x, g.weights(3, 3)))
    g.Sub(g.Mul(g.Exp(y), x), y)
    expected = run_onnxruntime(g.save(tmp_path), g.feeds)
    g.proto.node.reverse()
    assert_close(graft.run(g.save(tmp_path), g.feeds), expected)


def test_cycles(refusal):
    g = Graph()
    g.Relu(g.Neg(g.Add(g.Abs(g.input(2)), "Neg2_0")))
    assert refusal(g).endswith("the first: Add 'Add1', Neg 'Neg2'\n")
    g = Graph()
    x = "Relu19999_0"
    for _ in range(20_000):
        x = g.Relu(x)
    assert refusal(g).endswith("and 19992 more\n")


def test_initialisers_that_are_also_inputs_are_weights(graft, tmp_path):
    g = product()
    g.proto.input.insert(0, helper.make_tensor_value_info("w0", TensorProto.FLOAT, ["rows", "n"]))
    path = g.save(tmp_path)
    assert_close(graft.run(path, g.feeds), run_onnxruntime(path, g.feeds))


def test_too_many_nodes(refusal, tmp_path):
    one = onnx.ModelProto(graph=onnx.GraphProto(node=[helper.make_node("Relu", ["a"], ["b"])]))
    path = product().save(tmp_path)
    # Protobuf merges messages that follow each other.
    path.write_bytes(path.read_bytes() + one.SerializeToString() * 200_000)
    assert "more than 200000 nodes, which is the limit" in refusal(path)


def test_too_deep_subgraphs(refusal, tmp_path):
    model = product().model()
    graph = model.graph
    for _ in range(100):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type="GRAPH").g
    graph.name = "innermost"
    (tmp_path / "deep.onnx").write_bytes(model.SerializeToString())
    assert "nest more than 24 deep" in refusal(tmp_path / "deep.onnx")


def test_shapes_cannot_need_a_huge_constant(refusal):
    g = Graph()
    zero = g.Cast(g.ReduceSum(g.ConstantOfShape([40_000, 40_000])), to=TensorProto.INT64)
    g.Reshape(g.input(2), g.Squeeze(zero, [0]))
    assert "limit of 134217728 elements" in refusal(g)


def test_folding_stops_at_the_limit(graft, tmp_path):
    g = Graph()
    doubled = np.ones((1, 1 << 16), np.uint8)
    for _ in range(14):
        doubled = g.Concat(doubled, doubled, axis=0)
    options = ["--emit=plan", "--target=cuda"]
    listing = graft("opt", g.save(tmp_path), *options, preexec_fn=limited_to(1 << 30)).stdout
    assert listing.endswith(f" {1 << 27} of weights\n")


@pytest.mark.parametrize("parts", [1_000_000, 2**30])
def test_too_many_primitives(refusal, parts):
    g = Graph()
    g.SplitToSequence(g.feed(g.weights(1), [parts]))
    assert "limit of 1000000 primitives" in refusal(g)


def test_text_cannot_ask_for_a_huge_constant(refusal, text_model):
    for value in ["0", "random(1, 0, 1)"]:
        model = text_model(f'state "s" = {value} : f64[2000000000]')
        assert "past the limit of 134217728 elements" in refusal(model)


def save_with_external_weights(folder):
    return product().save(folder, save_as_external_data=True, location="data", size_threshold=0)


def edited(path, **keys):
    """The model, with other keys for its one tensor's external data."""
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = keys.get(entry.key, entry.value)
    return model


def test_bad_external_files(refusal, tmp_path):
    path, data = save_with_external_weights(tmp_path), tmp_path / "data"
    data.write_bytes(data.read_bytes()[:-1])
    assert "tensor 'w0': its external file 'data' is cut short" in refusal(path)
    data.write_bytes(LFS_POINTER * 10)
    assert "external file 'data' is a Git LFS pointer" in refusal(path)
    data.unlink()
    assert "external file 'data' cannot be read: No such file" in refusal(path)
    path.write_bytes(edited(path, length="4").SerializeToString())
    assert "is to give 4 bytes, but f32[30,4] needs 480" in refusal(path)


def test_too_many_external_weights(refusal, tmp_path):
    path = save_with_external_weights(tmp_path)
    os.truncate(tmp_path / "data", 1 << 30)
    model = edited(path, length=str(1 << 30))
    tensors = model.graph.initializer
    tensors[0].dims[:] = [1 << 28]
    for name in "abc":
        tensors.append(tensors[0])
        tensors[-1].name = name
    path.write_bytes(model.SerializeToString())
    assert "more than 4000 MiB of external weights" in refusal(path)


@pytest.mark.parametrize("location", ["../data", "{outside}/data", "link"])
def test_external_weights_outside_the_folder(refusal, tmp_path, location):
    model = edited(save_with_external_weights(tmp_path), location=location.format(outside=tmp_path))
    path = tmp_path / "inner/model.onnx"
    path.parent.mkdir()
    path.write_bytes(model.SerializeToString())
    (path.parent / "link").symlink_to(tmp_path / "data")
    assert "is outside the model's folder" in refusal(path)


def test_external_weights_in_a_hub_cache(graft, refusal, tmp_path):
    def move_and_link(file, to):
        to.parent.mkdir(parents=True, exist_ok=True)
        file.rename(to)
        file.symlink_to(os.path.relpath(to, file.parent))

    repository = tmp_path / "models--owner--name"
    folder = repository / "snapshots/revision/onnx"
    folder.mkdir(parents=True)
    path = save_with_external_weights(folder)
    expected = graft("opt", path).stdout
    move_and_link(path, repository / "blobs/01")
    move_and_link(folder / "data", repository / "blobs/02")
    assert graft("opt", path).stdout == expected

    (folder / "direct.onnx").write_bytes(
        edited(path, location="../../../blobs/02").SerializeToString()
    )
    assert "outside the model's folder" in refusal(folder / "direct.onnx")

    move_and_link(repository / "blobs/02", tmp_path / "blobs/ab/abcd")
    assert "outside the model's folder" in refusal(path)
    (tmp_path / "blobs/.huggingface-shared-blobs").write_text("1\n")
    assert graft("opt", path).stdout == expected

    move_and_link(tmp_path / "blobs/ab/abcd", tmp_path / "private")
    assert "outside the model's folder" in refusal(path)


def test_messages_hold_no_control_characters(refusal):
    g = Graph()
    g.Relu("\x1b[2J\r")
    assert "'?[2J?'" in refusal(g)
