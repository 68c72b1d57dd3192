"""Random stacks of layers, in float or as QDQ.

Every scale is a power of two, so a quantised graph has one right answer, to the bit.
"""

import random

import numpy as np
from harness import relative_error, run_onnxruntime
from onnx_graphs import Graph

CHANNELS = [1, 3, 6, 12, 16, 17, 24, 32, 40, 58, 72]
HALF_TOLERANCES = {"bf16": 6e-2, "fp16": 1e-2}


class Layers:
    def __init__(self, seed, quantised):
        self.g, self.random, self.quantised = Graph(), random.Random(seed), quantised
        self.numbers = np.random.default_rng(seed)
        self.type = self.random.choice([np.uint8, np.int8])
        sizes = [self.random.choice([1, 2, 5, 7, 9, 14, 19, 33]) for _ in range(2)]
        self.shape = [self.random.choice([1, 1, 2]), self.random.choice(CHANNELS), *sizes]
        self.x = self.rounded(self.g.feed(self.numbers.standard_normal(self.shape, np.float32)))

    def rounded(self, x):
        if not self.quantised:
            return x
        scale = 2.0 ** -self.random.randint(4, 6)
        zero = self.type(np.iinfo(self.type).min + self.random.choice([0, 9, 100, 128, 141]))
        return self.g.DequantizeLinear(self.g.QuantizeLinear(x, scale, zero), scale, zero)

    def weights(self, shape, axis):
        """Of about the size that keeps the signal's. Some are unsigned, with zero points."""
        channels, terms = shape[axis], np.prod(shape) // shape[axis]
        scales = 2.0 ** (self.numbers.integers(-7, -5, channels) - round(np.log2(terms) / 2))
        levels = self.numbers.integers(-128, 128, shape)
        if not self.quantised:
            return levels * scales.reshape(-1, *[1] * (len(shape) - 1 - axis))
        if self.random.random() < 0.8:
            return self.g.DequantizeLinear(levels.astype(np.int8), scales, axis=axis)
        zeros = self.numbers.integers(120, 136, channels).astype(np.uint8)
        return self.g.DequantizeLinear((levels + 128).astype(np.uint8), scales, zeros, axis=axis)

    def activated(self, x):
        g, kind = self.g, self.random.randrange(4)
        if kind == 0:
            x = self.rounded(x)
            x = g.Mul(x, self.rounded(g.HardSigmoid(x, alpha=0.25)))
        elif kind > 1:
            x = g.Relu(x) if kind == 2 else g.Clip(x, 0.0, 1.5)
        return self.rounded(x)

    def conv(self, x, channels, kernel=(1, 1), **attributes):
        shape = [channels, self.shape[1] // attributes.get("group", 1), *kernel]
        bias = self.numbers.integers(-8, 9, channels) / 16
        return self.g.Conv(x, self.weights(shape, 0), bias, **attributes)

    def window(self, channels, group):
        pick = self.random.choice
        kernel = pick([[3, 3], [3, 3], [5, 5], [1, 3], [2, 2], [7, 7], [3, 1], [4, 9]])
        kernel = [3, 3] if np.prod(kernel) * self.shape[1] // group > 700 else kernel
        stride, dilation = pick([1, 1, 2, 3]), pick([1, 1, 1, 1, 2])
        reaches = [(size - 1) * dilation + 1 for size in kernel]
        pads = [pick([reach // 2, reach // 2, 0]) for reach in reaches]
        for axis, reach in enumerate(reaches):
            size = self.shape[2 + axis] + pads[axis]
            pads.append(max(pick([reach // 2, 0]), reach - size))
            self.shape[2 + axis] = (size + pads[-1] - reach) // stride + 1
        window = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": pads}
        self.x = self.activated(self.conv(self.x, channels, kernel, group=group, **window))
        self.shape[1] = channels

    def dense(self):
        group = 2 if self.shape[1] % 2 == 0 and self.random.random() < 0.3 else 1
        self.window(group * self.random.choice(CHANNELS[:7]), group)

    def depthwise(self):
        self.window(self.shape[1], self.shape[1])

    def pointwise(self):
        channels = self.random.choice(CHANNELS)
        self.x = self.activated(self.conv(self.x, channels))
        self.shape[1] = channels

    def separable(self):
        self.pointwise()
        self.depthwise()
        self.pointwise()

    def residual(self):
        self.x = self.rounded(self.g.Add(self.x, self.activated(self.conv(self.x, self.shape[1]))))

    def gate(self):
        g, share = self.g, 2.0 ** -round(np.log2(self.shape[2] * self.shape[3]))
        pooled = self.rounded(g.Mul(g.ReduceSum(self.x, [2, 3]), share))
        gate = g.HardSigmoid(self.rounded(self.conv(pooled, self.shape[1])), alpha=0.25)
        self.x = self.rounded(g.Mul(self.x, self.rounded(gate)))

    def pool_and_concat(self):
        pooled = self.rounded(self.g.MaxPool(self.x, kernel_shape=[3, 3], pads=[1] * 4))
        other = self.activated(self.conv(self.x, 8))
        self.x = self.rounded(self.g.Concat(pooled, other, axis=1))
        self.shape[1] += 8

    def products(self):
        g, channels = self.g, self.shape[1]
        maps = g.Reshape(self.x, [0, 0, -1])
        tokens = g.Transpose(maps, perm=[0, 2, 1])
        queries = self.rounded(g.MatMul(tokens, self.weights([channels, channels], 1)))
        share = 2.0 ** -round(np.log2(self.shape[2] * self.shape[3]) + np.log2(channels) / 2)
        mixing = self.rounded(g.Mul(g.MatMul(maps, queries), share))
        self.x = self.rounded(g.Reshape(g.MatMul(mixing, maps), self.shape))

    def build(self):
        kinds = [self.dense, self.depthwise, self.pointwise, self.separable, self.separable]
        kinds += [self.residual, self.gate, self.pool_and_concat, self.products]
        for _ in range(self.random.randint(1, 3)):
            self.random.choice(kinds)()
        return self.g


def check(graft, seed, folder, precision, *options):
    graph = Layers(seed, quantised=precision == "int8").build()
    model = graph.save(folder)
    ((name, expected),) = run_onnxruntime(model, graph.feeds).items()
    actual = graft.run(model, graph.feeds, f"--precision={precision}", *options)[name]
    if precision == "int8":
        np.testing.assert_array_equal(actual, expected)
    else:
        assert relative_error(actual, expected) <= HALF_TOLERANCES[precision]
