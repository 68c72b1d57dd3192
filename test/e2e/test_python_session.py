"""`graft.InferenceSession`, beside ONNX Runtime's."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from harness import onnxruntime, random_array, run_onnxruntime
from onnx_graphs import Graph, assert_same, product
from python_package import kernel_cache  # noqa: F401

import graft

MODEL = """
    <ir_version: 10, opset_import: ["": 21], metadata_props: ["names": "rôt"]>
    g (float[batch, 2, ?] x, int64[batch] index, bool flag)
        => (float[batch, 2] mean, int64[batch] twice, bool opposite, float16[batch, 2] half)
        <int64[1] axes = {2}> {
      mean = ReduceMean<keepdims = 0>(x, axes)
      twice = Add(index, index)
      opposite = Not(flag)
      half = Cast<to = 10>(mean)
    }"""


@pytest.fixture
def file(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "open.onnx")
    return tmp_path / "open.onnx"


@pytest.fixture
def compilations(monkeypatch):
    """The dimensions of each compilation so far."""
    seen = []

    def counted(file, dim, **options):
        seen.append(dim)
        return graft.compile(file, dim=dim, **options)

    monkeypatch.setattr("graft._onnx_file.compile", counted)
    return seen


def feeds(batch, length=3):
    return {"x": random_array(batch, 2, length), "index": np.arange(batch), "flag": np.array(True)}


def ordinary_code(ort, source):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = ort.InferenceSession(source, sess_options=options, providers=["CPUExecutionProvider"])
    ports = [
        (arg.name, arg.type, arg.shape) for arg in session.get_inputs() + session.get_outputs()
    ]
    results = session.run(None, feeds(1)) + session.run([], feeds(2, 5), ort.RunOptions())
    results += session.run(output_names=["twice", "mean"], input_feed=feeds(1))
    facts = ports, session.get_providers(), session.get_modelmeta().custom_metadata_map
    return facts, dict(enumerate(results))


@pytest.mark.parametrize("form", [str, lambda file: file.read_bytes()], ids=["path", "bytes"])
def test_one_import_switches(file, form):
    (facts, results), expected = (ordinary_code(ort, form(file)) for ort in (graft, onnxruntime))
    assert facts == expected[0]
    assert_same(results, expected[1])


def test_each_shape_compiles_once_and_the_least_used_is_dropped(file, compilations):
    session = graft.InferenceSession(file, max_shapes=2)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: session.run(["twice"], feeds(2))[0], range(8)))
    assert np.array_equal(results, [[0, 2]] * 8)
    assert not any(np.shares_memory(results[0], other) for other in results[1:])
    for batch in 1, 2, 3, 2, 1:
        session.run(None, feeds(batch))
    assert [dims["batch"] for dims in compilations] == [2, 1, 3, 1]


def test_a_session_outlives_its_files(tmp_path):
    g, folder = product(["batch", 30]), tmp_path / "model"
    (folder / "data").mkdir(parents=True)
    file = g.save(folder, save_as_external_data=True, location="data/weights", size_threshold=0)
    expected, session = run_onnxruntime(file, g.feeds), graft.InferenceSession(file)
    shutil.rmtree(folder)
    assert_same(dict(zip(expected, session.run(None, g.feeds), strict=True)), expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": None}, r"takes the inputs \['x', 'index', 'flag'\], not \['index', 'flag'\]"),
        ({"y": 1}, "takes the inputs"),
        ({"x": random_array(1, 3, 3)}, r"shape \(1, 3, 3\), but 'x' needs \('batch', 2, 'x_2'\)"),
        ({"x": random_array(1, 2)}, "but 'x' needs"),
        ({"index": [1, 2]}, "'index' needs .*, with batch=1"),
    ],
)
def test_wrong_feeds_are_refused_before_compiling(file, compilations, changes, message):
    feed = {name: value for name, value in (feeds(1) | changes).items() if value is not None}
    with pytest.raises(graft.Error, match=message):
        graft.InferenceSession(file).run(None, feed)
    assert not compilations


def test_refusals_name_the_users_file(tmp_path):
    g = Graph()
    g.NonZero(g.input(3))
    with pytest.raises(graft.Error, match=f"(?s)^{tmp_path}/model.onnx: .*NonZero"):
        graft.InferenceSession(g.save(tmp_path))
    with pytest.raises(graft.Error, match=r"^missing\.onnx: "):
        graft.InferenceSession("missing.onnx")


def test_unknown_providers_and_outputs(file):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider is not available"):
        session = graft.InferenceSession(file, None, [("CUDAExecutionProvider", {})])
    with pytest.raises(graft.Error, match="no output 'median'"):
        session.run(["median"], feeds(1))
