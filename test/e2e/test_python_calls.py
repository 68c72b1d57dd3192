"""Calling a compiled model from Python."""

import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from harness import random_array, run_onnxruntime
from numpy.testing import assert_array_equal
from onnx_graphs import Graph, assert_same, mixed_network
from python_package import kernel_cache, run_python  # noqa: F401

import graft

X = random_array(1, 2, 3)
COUNTER = """graft 1
    state "total" = 0 : i32[4]
    entry "add" {
      %step = input {name = "step"} : i32[]
      %old = read {state = "total"} : i32[4]
      %new = add(%old, %step)
      write(%new) {state = "total"}
      output(%new) {name = "total"}
    }
    entry "clear" {
      %zero = constant 0 : i32[4]
      write(%zero) {state = "total"}
    }"""


@pytest.fixture(scope="module")
def double(compiled_scaler):
    return graft.load(compiled_scaler)


@pytest.fixture(scope="module")
def pair():
    """From x0 and x1 to their difference and product."""
    g = Graph()
    left, right = g.input(4), g.input(4)
    g.Sub(left, right), g.Mul(left, right)
    return graft.compile(g.model())


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """A folder with a model that works for long enough for calls to overlap, on [256, 256]."""
    g = Graph()
    x = g.input(256, 256)
    for _ in range(4):
        x = g.Tanh(g.MatMul(x, g.weights(256, 256) / 16))
    folder = tmp_path_factory.mktemp("slow")
    graft.compile(g.model(), output=folder)
    return folder


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counter")
    (folder / "counter.graft").write_text(COUNTER)
    graft.compile(folder / "counter.graft", output=folder)
    return folder


def misaligned(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(X.shape)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def test_a_model_describes_itself(double):
    assert double.inputs == (graft.Tensor("x", np.dtype("float32"), (1, 2, 3)),)
    assert repr(double) == "<graft.Model scaler(x: float32[1, 2, 3]) -> (y: float32[1, 2, 3])>"


@pytest.mark.parametrize(
    "given",
    [
        X,
        X[0],
        X.tolist(),
        X.astype(np.float64),
        X.astype(">f4"),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=2)[..., ::2],
        misaligned(X),
        read_only(X),
    ],
)
def test_forms_of_an_input(double, given):
    assert_array_equal(double(given), 2 * X, strict=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (X.astype(np.uint8), "holds uint8, but 'x' needs float32"),
        (X.astype(np.complex64), "holds complex64"),
        (np.full(X.shape, None), "holds object"),
        (X.ravel(), r"shape \(6,\), but 'x' needs \(1, 2, 3\)$"),
        (X.transpose(0, 2, 1), "transpose its axes"),
    ],
)
def test_wrong_inputs(double, given, message):
    with pytest.raises(graft.Error, match=message):
        double(given)


def test_dense_arrays_are_not_copied(slow):
    model, x = graft.load(slow), read_only(random_array(256, 256))
    out = np.empty_like(x)

    def allocated(given):
        tracemalloc.start()
        assert model(given, out=out) is out
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert allocated(x) < x.nbytes / 10
    assert allocated(x.T) >= x.nbytes


def test_inputs_by_name_and_several_outputs(pair):
    a, b = random_array(2, 4)
    out = np.zeros((2, 4), np.float32)
    for result in pair(a, b), pair(a, x1=b), pair(x1=b, x0=a), pair(a, b, out=tuple(out)), out:
        assert_array_equal(result, (a - b, a * b))
    for inputs, named in ((a,), {}), ((a, b, a), {}), ((a,), {"x0": a}), ((a, b), {"z": a}):
        with pytest.raises(TypeError, match=r"takes the inputs \['x0', 'x1'\]"):
            pair(*inputs, **named)


@pytest.mark.parametrize(
    "out", [X.astype(np.float64), X[0], np.asfortranarray(X), misaligned(X), read_only(X), X]
)
def test_wrong_arrays_to_write(double, out):
    with pytest.raises(graft.Error, match=r"out: .*'y'"):
        double(X, out=out)


def test_outputs_must_be_apart_and_all_there(pair):
    a, b, c = random_array(3, 4)
    with pytest.raises(graft.Error, match="overlaps"):
        pair(a, b, out=(c, c))
    with pytest.raises(TypeError, match="an array for each"):
        pair(a, b, out=c)


def test_element_types_and_empty_tensors():
    g = Graph()
    for dtype in "float16", "float64", "int8", "uint16", "int64", "bool", ml_dtypes.bfloat16:
        g.Transpose(g.feed(np.arange(6).reshape(2, 3).astype(dtype)))
    g.Transpose(g.input(0, 3))
    results = graft.compile(g.model())(**g.feeds)
    for result, given in zip(results, g.feeds.values(), strict=True):
        assert_array_equal(result, given.T, strict=True)


def test_an_index_out_of_range_spoils_only_its_call():
    g = Graph()
    g.Gather([10.0, 20.0], g.feed(np.array(0)))
    model = graft.compile(g.model())
    with pytest.raises(graft.Error, match="index"):
        model(2)
    assert model(1) == 20


def test_any_number_of_samples(tmp_path):
    g = mixed_network()
    file = g.save(tmp_path)
    model = graft.compile(file, dim={"batch": [2, 1]})
    for count in 5, 1, 2:
        feeds = g.feeds | {"x0": random_array(count, 3, 4, 4)}
        assert_same({model.outputs[0].name: model(**feeds)}, run_onnxruntime(file, feeds))
    assert model(random_array(0, 3, 4, 4), g.feeds["x1"]).shape == (0, 40)
    assert model(random_array(3, 4, 4), g.feeds["x1"]).shape == (1, 40)


def test_entries_and_states(counter):
    model = graft.load(counter)
    model.write_state("total", [1, 2, 3, 4])
    block = model.save_states()
    assert model(10).tolist() == [11, 12, 13, 14]
    assert model.entries["clear"]() == ()
    assert not model.read_state("total").any()
    model.restore_states(block)
    assert model.read_state("total").tolist() == [1, 2, 3, 4]
    for step in 2**31, 0.5:
        with pytest.raises(graft.Error, match="'step' needs int32"):
            model(step)
    with pytest.raises(graft.Error, match="no state named 'sum'"):
        model.read_state("sum")


@pytest.mark.parametrize("threads", [1, 0])
def test_threads_get_their_own_results(slow, threads):
    model, inputs = graft.load(slow, threads=threads), random_array(32, 256, 256)
    expected = [model(x) for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(model, inputs)), expected)


def test_threads_share_the_states(counter):
    model = graft.load(counter)
    with ThreadPoolExecutor(4) as pool:
        totals = [total[0] for total in pool.map(model, [1] * 2000)]
    assert sorted(totals) == list(range(1, 2001))


def test_a_call_releases_the_gil(slow):
    model, x = graft.load(slow), random_array(256, 256)
    out, calls, seen = np.empty_like(x), [0], []

    def call():
        while not seen and calls[0] < 2000:
            model(x, out=out)
            calls[0] += 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a release lets this thread go on.
    try:
        thread = threading.Thread(target=call)
        thread.start()
        seen.append(calls[0])
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen[0] < 2000


def test_forking_and_exiting_while_threads_call(slow, counter):
    script = """if True:
        import graft, numpy, os, signal, sys, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        model, counter = graft.load(sys.argv[1], threads=2), graft.load(sys.argv[2], threads=2)
        x = numpy.ones((256, 256), numpy.float32)
        expected = model(x)
        counter(5)

        def call():
            while True:
                model(x)

        for _ in range(2):
            threading.Thread(target=call, daemon=True).start()
        for _ in range(5):
            model(x)
            if os.fork() == 0:
                signal.alarm(200)
                sys.exit(0 if (model(x) == expected).all() and counter(1)[0] == 6 else 1)
            assert os.wait()[1] == 0

        class Slow:  # Calls end while the interpreter is shutting down.
            def __del__(self, sleep=__import__("time").sleep):
                sleep(0.2)

        sys.modules["slow"] = Slow()
        """
    run_python("-c", script, slow, counter)


def test_a_recompiled_model_is_never_served_by_the_old_library(tmp_path):
    def compiled(factor):
        g = Graph()
        g.Mul(g.input(1, 2, 3), float(factor))
        return graft.compile(g.save(tmp_path), output=tmp_path / "out")

    first = compiled(3)
    for factor in 4, 5:  # Each is unloaded before the next is loaded.
        assert_array_equal(compiled(factor)(X), factor * X)
        assert_array_equal(graft.load(tmp_path / "out")(X), factor * X)
    assert_array_equal(first(X), 3 * X)


def test_loading_refuses_with_the_cause(tmp_path, compiled_scaler):
    with pytest.raises(graft.Error, match="cannot open the folder") as refusal:
        graft.load(tmp_path / "not utf-8 \udcff")
    assert pickle.loads(pickle.dumps(refusal.value)).args == refusal.value.args
    with pytest.raises(graft.Error, match="thread"):
        graft.load(compiled_scaler, threads=-1)
