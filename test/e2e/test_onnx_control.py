"""Branches, loops and local functions."""

import numpy as np
import pytest
from onnx import helper, parser
from onnx_graphs import Graph, assert_same


def body(signature, nodes):
    return parser.parse_graph(f"body {signature} {{ {nodes} }}")


def test_branches_and_loops(check):
    g = Graph()
    x = g.input(2, 3)
    taken = body("() => (float[2,3] y)", f"y = Relu({x})")
    nested = body("() => (float[2,3] z)", "")
    nested.node.append(
        helper.make_node(
            "If",
            ["wide"],
            ["z"],
            then_branch=taken,
            else_branch=body("() => (float[2,3] y)", f"y = Neg({x})"),
        )
    )
    g.Greater(g.Size(x), 5)
    g.proto.node[-1].output[0] = "wide"
    g.If(
        g.Not("wide"), then_branch=body("() => (float[2,3] y)", f"y = Abs({x})"), else_branch=nested
    )
    until_three = body(
        "(int64 i, bool go, float[2,3] a) => (bool more, float[2,3] b, float[2,3] c)",
        f"two = Constant<value_int = 2>() more = Less(i, two) b = Mul(a, {x}) c = Tanh(a)",
    )
    g.Loop(9, True, x, body=until_three, outputs=2)
    running = body(
        "(float[2] s, float[2] e) => (float[2] t, float[2] u)", "t = Add(s, e) u = Mul(t, e)"
    )
    g.Scan(
        g.input(2),
        x,
        body=running,
        num_scan_inputs=1,
        scan_input_axes=[-1],
        scan_input_directions=[1],
        scan_output_axes=[1],
        scan_output_directions=[1],
        outputs=2,
    )
    check(g)


def test_unsupported_nodes_in_subgraphs_are_listed(refusal):
    g = Graph()
    x = g.input(3)
    for name, condition in [("a", True), ("b", g.feed(np.array(True)))]:
        first = body(f"() => (float {name}1)", f"{name}1 = NonZero({x})")
        second = body(f"() => (float {name}2)", f"{name}2 = Unique({x})")
        g.If(condition, then_branch=first, else_branch=second)
    message = refusal(g)
    assert "NonZero 'a1', 'b1': this op" in message
    assert "Unique 'b2': this op" in message  # A branch that is never taken may hold anything.
    assert "If 'If1': input 'x1' depends on the model's inputs" in message


STEP = "(int64 i, bool go, float a) => (bool go, float b)"


def test_endless_and_nested_loops(refusal):
    inner = body(STEP, "b = Neg(a)")
    g = Graph()
    g.Loop(None, True, g.input(), body=inner)
    assert "more than 10000 steps" in refusal(g)

    g = Graph()
    outer = body(STEP, "n = Constant<value_int = 9000>()")
    outer.node.append(helper.make_node("Loop", ["n", "", "a"], ["b"], body=inner))
    g.Loop(9000, None, g.input(), body=outer)
    assert "unroll to more than 200000 nodes" in refusal(g)


def with_functions(folder, nodes, functions):
    imports = 'opset_import: ["" : 18, "own" : 1]'
    text = f"<ir_version: 10, {imports}> main (float[2,3] x) => (float[2,3] y) {{ {nodes} }}"
    text += "".join(f'\n<domain: "own", {imports}> {function}' for function in functions)
    path = folder / "model.onnx"
    path.write_bytes(parser.parse_model(text).SerializeToString())
    return path


def test_functions_take_attributes_defaults_and_missing_inputs(graft, tmp_path):
    functions = [
        "Leak <slope: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }",
        "Plain <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }",
        "Both <s> (x, low) => (t, y) { t = own.Leak<slope: float = @s>(x) y = Clip(t, low) }",
    ]
    nodes = "t, u = own.Both<s = 0.25>(x) v = own.Leak(t) w = own.Plain(u) y = Add(v, w)"
    x = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)
    y = np.where(x < 0, x * 0.25 * (0.5 + 0.01), 2 * x)
    assert_same(graft.run(with_functions(tmp_path, nodes, functions), {"x": x}), {"y": y})


def chain(depth, calls):
    """Functions of which each calls the next, and the last is Relu."""
    inner = "t = own.F{0}(x) y = own.F{0}(t)" if calls == 2 else "y = own.F{0}(x)"
    bodies = [*(inner.format(level + 1) for level in range(depth)), "y = Relu(x)"]
    return [f"F{level} (x) => (y) {{ {nodes} }}" for level, nodes in enumerate(bodies)]


FUNCTIONS = {
    "'own.F0' calls itself": [chain(1, 1)[0], "F1 (x) => (y) { y = own.F0(x) }"],
    "nest more than 24 deep": chain(30, 1),
    "expand to more than 200000 nodes": chain(22, 2),
    "NonZero 'y/y': this op is not supported": ["F0 (x) => (y) { y = NonZero(x) }"],
}


@pytest.mark.parametrize("cause", FUNCTIONS)
def test_functions_that_cannot_be_inlined(refusal, tmp_path, cause):
    assert cause in refusal(with_functions(tmp_path, "y = own.F0(x)", FUNCTIONS[cause]))
