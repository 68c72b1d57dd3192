"""What opsets 28 and 29 brought, where ONNX's node tests leave it out."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto
from onnx_graphs import Graph, run_reference


@pytest.fixture
def run(graft, tmp_path):
    return lambda graph: graft.run(graph.save(tmp_path), graph.feeds)


def test_new_forms_of_older_ops(check):
    g = Graph(29)
    x = g.input(2, 3, 4, 6)
    for mode in ["DCR", "CRD"]:
        g.SpaceToDepth(x, blocksize=2, mode=mode)
    g.MeanVarianceNormalization(x, epsilon=0.5)
    g.Gemm(x, g.weights(5, 4), g.input(6, 1), transA=1, transB=1, alpha=0.5)
    g.Gemm(g.input(4), g.weights(4, 5), g.weights(5), transA=1)
    for length in [1, 9]:
        signal, state = g.input(2, 3, length), g.input(2, 3, 6)
        g.CausalConvWithState(signal, g.weights(3, 1, 3), None, state, dilation=3, outputs=2)
    check(g, run_reference(g))


def test_hamming_windows_follow_their_opset(run):
    for opset, first in [(28, 4 / 46), (29, 0.08)]:
        g = Graph(opset)
        y = g.Mul(g.HammingWindow(8), g.feed(np.ones(8, np.float32)))
        assert run(g)[y][0] == pytest.approx(first, rel=1e-5)


def test_gates(check):
    g = Graph(29)
    gate, values = g.input(3, 20), g.input(3, 20)
    g.SwiGLU(gate, values, alpha=1.7)
    g.GeGLU(gate, values)
    g.GeGLU(gate, values, approximate="tanh")
    check(g, run_reference(g))


def test_a_remainder_of_zero_takes_the_divisors_sign(run):
    a, b = np.meshgrid(np.float32([0, -0.0, 6, -6, 1, -1]), np.float32([3, -3, np.inf, -np.inf]))
    g = Graph(28)
    y = g.Mod(g.feed(a), g.feed(b))
    assert run(g)[y].tobytes() == np.mod(a, b).tobytes()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_functions_near_zero_keep_its_sign(run, dtype):
    g = Graph(29)
    x = g.feed(np.array([0, -0.0], dtype))
    g.Expm1(x)
    g.Log1p(x)
    assert {y.tobytes() for y in run(g).values()} == {g.feeds[x].tobytes()}


def test_grouped_products_of_few_rows_and_of_many(check):
    g = Graph(29)
    for rows, transposed in itertools.product([1, 9], [0, 1]):
        chosen = g.feed(np.arange(2 * rows).reshape(rows, 2) * 3 % 4)
        weights = g.weights(4, 5, 6) if transposed else g.weights(4, 6, 5)
        g.GroupedMatMul(g.input(rows, 6), weights, chosen, g.weights(4, 5), transB=transposed)
    check(g, run_reference(g))


def test_running_log_sums_keep_prefixes_far_below_the_peak(run):
    g = Graph(29)
    rows = g.weights(4, 1000)
    rows[0] += np.arange(1000) * 5
    rows[1, :70], rows[2, [300, 301]], rows[3, [5, 500]] = -np.inf, np.inf, [np.inf, np.nan]
    y = g.LogCumSumExp(g.feed(rows), axis=-1)
    with np.errstate(invalid="ignore"):
        wanted = np.logaddexp.accumulate(rows.astype(float), axis=1)
    np.testing.assert_allclose(run(g)[y], wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_means_of_integers_are_exact_and_round_down(run, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    data, updates = [high, low, low, 7], [high, high - 1, low + 1, high]
    wanted = [(3 * high - 1) // 3, (2 * low + 1) // 2, (low + high) // 2, 7]
    g = Graph(29)
    x, values = g.feed(np.array(data, dtype)), g.feed(np.array(updates, dtype))
    indices = np.int32([0, -4, 1, 2])
    g.ScatterElements(x, g.feed(indices), values, reduction="mean")
    g.ScatterND(x, g.feed(indices[:, None]), values, reduction="mean")
    assert [y.tolist() for y in run(g).values()] == [wanted, wanted]


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
def test_codes_are_packed_and_unpacked(run, word):
    g = Graph(29)
    forms = [{"bits": bits} for bits in (1, 5, 8)]
    forms += [{"radix": 3, "group_size": 39}, {"radix": 2, "group_size": 62}]
    for form in forms:
        radix = form.get("radix") or 2 ** form["bits"]
        codes = g.feed(np.random.default_rng(0).integers(radix, size=(2, 83, 3), dtype=np.uint8))
        packed = g.Pack(codes, axis=1, output_type=word, **form)
        g.Identity(packed)
        g.Unpack(packed, 83, axis=1, **form)
    np.testing.assert_equal(run(g), run_reference(g))


def test_linear_attention_with_more_value_heads(check):
    g = Graph(29)
    queries, keys, values = g.input(2, 3, 8), g.input(2, 3, 8), g.input(2, 3, 30)
    heads = {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 6}
    gates = g.input(2, 3, 6), g.input(2, 3, 1)
    g.LinearAttention(queries, keys, values, g.input(2, 6, 4, 5), *gates, outputs=3, **heads)
    check(g, run_reference(g))


BYTES = np.zeros(18, np.uint8)
REFUSED = {
    "attribute 'mode' is not": (27, lambda g, x: g.SpaceToDepth(x, blocksize=2, mode="CRD")),
    "attribute 'epsilon' is not": (28, lambda g, x: g.MeanVarianceNormalization(x, epsilon=1.0)),
    "must have 2 axes": (28, lambda g, x: g.Gemm(x, g.weights(4, 4))),
    "reduction 'mean' is not": (28, lambda g, x: g.ScatterND(x, [[0]], x, reduction="mean")),
    "FLOAT6E2M3": (28, lambda g, x: g.Cast(x, to=TensorProto.FLOAT6E2M3)),
    "but must be [1,2,4,4]": (28, lambda g, x: g.SwiGLU(x, g.input(4))),
    "this op is not": (29, lambda g, x: g.DequantizePacked(BYTES, format="gguf:q4_0", shape=[32])),
    "either bits": (29, lambda g, x: g.Pack(BYTES, bits=2, radix=3)),
    "from 1 to 8": (29, lambda g, x: g.Pack(BYTES, bits=64)),
    "do not fit": (29, lambda g, x: g.Pack(BYTES, radix=2, group_size=63)),
    "take 2 words, not 18": (29, lambda g, x: g.Unpack(BYTES, 5, bits=3)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_forms_that_are_refused(refusal, cause):
    opset, add = REFUSED[cause]
    g = Graph(opset)
    add(g, g.input(1, 2, 4, 4))
    message = refusal(g)
    assert cause in message
    assert g.proto.node[0].name in message
