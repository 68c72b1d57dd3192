"""Imported attention, recurrent layers and transforms of signals."""

import numpy as np
from onnx_graphs import Graph, run_reference


def test_attention_in_windows_and_behind_a_padded_cache(check):
    g = Graph(25)
    q, k, v = g.input(2, 2, 5, 8), g.input(2, 2, 3, 8), g.input(2, 2, 3, 4)
    lengths = g.feed(np.array([3, 2]))
    g.Attention(q, k, v, left_window_size=1, right_window_size=0)  # The last query sees no key.
    g.Attention(q, k, v, None, None, None, lengths, is_causal=1)
    g.Attention(q, k, v, None, None, None, lengths, left_window_size=0, right_window_size=1)
    check(g, run_reference(g))


def test_attention_with_masks_and_large_logits(check):
    g = Graph(23)
    q, k, v = g.feed(g.weights(2, 4, 5, 8) * 100), g.input(2, 2, 6, 8), g.input(2, 2, 6, 3)
    allowed = g.weights(2, 1, 5, 6) > 0
    allowed[..., 0] = True
    allowed[0, 0, 2] = False  # A query that may attend to nothing gives zeros.
    masks = [g.feed(allowed), g.feed(np.where(allowed, 1, -np.inf).astype(np.float32))]
    scores = g.feeds[q].astype(float) @ g.feeds[k].repeat(2, 1).swapaxes(2, 3) / np.sqrt(8)
    expected = {}
    for mask, causal in zip(masks, [0, 1], strict=True):
        seen = allowed & np.tri(5, 6, 0 if causal else 6, dtype=bool)
        weights = np.exp(
            np.where(seen, scores - scores.max(3, where=seen, initial=-1e9, keepdims=True), -np.inf)
        )
        wanted = weights / weights.sum(3, keepdims=True).clip(1e-30) @ g.feeds[v].repeat(2, 1)
        expected[g.Attention(q, k, v, mask, is_causal=causal)] = wanted.astype(np.float32)
    check(g, expected)


def test_attention_is_one_fused_kernel(graft, tmp_path):
    g = Graph(24)
    q, k, v = g.input(2, 16, 32), g.input(2, 20, 16), g.input(2, 20, 16)
    mask, lengths = g.feed(g.weights(16, 20) > 0), g.feed(np.array([20, 7]))
    g.Attention(q, k, v, mask, None, None, lengths, q_num_heads=4, kv_num_heads=2, softcap=5.0)
    assert graft("opt", g.save(tmp_path), "--pass", "all").stdout.count('"attention"') == 1


def recurrent(g, op, gates, *, more=(), **attributes):
    """A layer of 3 steps, 2 samples of different lengths, 4 features and 5 hidden ones."""
    sides = 2 if attributes.get("direction") == "bidirectional" else 1
    weights = [
        g.weights(sides, gates * 5, 4),
        g.weights(sides, gates * 5, 5),
        g.weights(sides, gates * 10),
    ]
    lengths, first = g.feed(np.array([3, 2], np.int32)), g.input(sides, 2, 5)
    g.node(
        op,
        g.input(3, 2, 4),
        *weights,
        lengths,
        first,
        *more,
        hidden_size=5,
        outputs=3 if op == "LSTM" else 2,
        **attributes,
    )


def test_recurrent_layers(check):
    g = Graph(14)
    recurrent(g, "LSTM", 4, more=[g.input(2, 2, 5), g.weights(2, 15)], direction="bidirectional")
    recurrent(g, "LSTM", 4, input_forget=1, clip=0.7)
    recurrent(g, "GRU", 3, linear_before_reset=1, direction="reverse")
    recurrent(
        g,
        "GRU",
        3,
        activations=["HardSigmoid", "LeakyRelu"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    )
    recurrent(g, "RNN", 1, activations=["Softsign"])
    check(g)


def as_pairs(numbers):
    return np.stack([numbers.real, numbers.imag], -1).astype(np.float32)


def test_long_prime_and_padded_transforms(check):
    g = Graph(20)
    real, pairs = g.input(2, 390, 1), g.input(131, 2, 2)
    signal, spectrum = g.feeds[real][..., 0], g.feeds[pairs] @ [1, 1j]
    window = np.hanning(16).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(signal, 16, 1)[:, ::7]
    expected = {
        g.DFT(real, 400, onesided=1): as_pairs(np.fft.rfft(signal, 400)),
        g.DFT(pairs, None, 0, inverse=1): as_pairs(np.fft.ifft(spectrum, axis=0)),
        g.DFT(pairs, 255, 0, inverse=1, onesided=1): as_pairs(np.fft.irfft(spectrum, 255, 0))[
            ..., :1
        ],
        g.STFT(real, 7, window): as_pairs(np.fft.rfft(frames * window)),
    }
    check(g, expected)
