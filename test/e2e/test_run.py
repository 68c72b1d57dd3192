"""`graft run`: .npy files in and out."""

import io

import numpy as np
import pytest

X = np.arange(6, dtype=np.float32).reshape(1, 2, 3)
SUBTRACT = """entry "run" {
    %a = input {name = "a"} : i32[2]
    %b = input {name = "b"} : i32[2]
    %difference = sub(%a, %b)
    output(%difference) {name = "difference"} }"""


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(npy(X, (1, 0)), id="version 1"),
        pytest.param(npy(X, (2, 0)), id="version 2"),
        pytest.param(npy(X, (3, 0)), id="version 3"),
        pytest.param(npy(np.asfortranarray(X)), id="Fortran order"),
        pytest.param(npy(X.astype(">f4")), id="big-endian"),
        pytest.param(npy(X.astype("f8")), id="float64"),
        pytest.param(npy(X.astype("f2")), id="float16"),
        pytest.param(npy(X[0]), id="no batch axis"),
        pytest.param(npy(np.asfortranarray(X[0].astype(">f8"))), id="all at once"),
    ],
)
def test_reads_what_numpy_saves(graft, compiled_scaler, data, tmp_path):
    (tmp_path / "x.npy").write_bytes(data)
    graft("run", compiled_scaler, "--input", "x.npy", "-o", "new/out", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "new/out/y.npy"), 2 * X, strict=True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(npy(X.reshape(6)), "shape [6], but input 'x' needs [1,2,3]", id="shape"),
        pytest.param(npy(X.transpose(0, 2, 1)), "transpose", id="axis order"),
        pytest.param(npy(X.astype("u1")), "holds u8, but input 'x' needs f32", id="pixels"),
        pytest.param(npy(X.astype("c8")), "<c8", id="complex"),
        pytest.param(npy(X.astype(object)), "|O", id="objects"),
        pytest.param(npy(np.zeros(2, [("a", "f4")])), "not reals", id="records"),
        pytest.param(npy(X)[:-1], "cut short", id="cut data"),
        pytest.param(npy(X)[:30], "cut short", id="cut header"),
        pytest.param(npy(X).replace(b"shape", b"shaip"), "damaged", id="no shape"),
        pytest.param(npy(X).replace(b"(1, 2", b"(1, ?"), "damaged", id="bad shape"),
        pytest.param(npy(X).replace(b"(1, 2", b"(1,-2"), "-2", id="negative size"),
        pytest.param(npy(X).replace(b"NUMPY\1", b"NUMPY\4"), "version 4", id="version"),
        pytest.param(b"", "not a .npy file", id="empty"),
        pytest.param(b"\xff\xd8\xff\xe0\0\x10JFIF", "not a .npy file", id="picture"),
        pytest.param(b"PK\3\4", ".npz", id="archive"),
    ],
)
def test_refuses_a_bad_input(graft, compiled_scaler, data, cause, tmp_path):
    (tmp_path / "x.npy").write_bytes(data)
    message = graft.refusal("run", compiled_scaler, "--input", "x.npy", "-o", "out", cwd=tmp_path)
    assert "x.npy" in message and cause in message
    assert not (tmp_path / "out").exists()


@pytest.fixture
def subtract(text_model, tmp_path):
    """Makes a command line from `--input` values. It is to be run in `tmp_path`."""
    for name, values in {"five": [5, 50], "two": [2, 20], "huge": [1 << 40, 0]}.items():
        np.save(tmp_path / f"{name}.npy", np.array(values, np.int64))
    model = text_model(SUBTRACT)
    return lambda inputs: ["run", model, "-o", "out", *(f"--input={file}" for file in inputs)]


@pytest.mark.parametrize(
    "inputs", [["five.npy", "two.npy"], ["b=two.npy", "a=five.npy"], ["two.npy", "a=five.npy"]]
)
def test_inputs_go_by_name_and_then_in_order(graft, subtract, inputs, tmp_path):
    graft(*subtract(inputs), cwd=tmp_path)
    actual = np.load(tmp_path / "out/difference.npy")
    np.testing.assert_array_equal(actual, np.array([3, 30], np.int32), strict=True)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (["five.npy"], "input 'b' i32[2] is missing"),
        (["five.npy", "absent.npy"], "cannot read absent.npy"),
        (["five.npy", "c=two.npy"], "no input 'c'"),
        (["a=five.npy", "a=two.npy"], "twice"),
        (["five.npy", "two.npy", "two.npy"], "too many"),
        (["five.npy", "huge.npy"], "needs i32"),
    ],
)
def test_refuses_inputs_that_do_not_fit(graft, subtract, inputs, cause, tmp_path):
    assert cause in graft.refusal(*subtract(inputs), cwd=tmp_path)


def test_output_names_become_distinct_file_names(graft, text_model):
    model = text_model("""entry "run" {
        %x = input {name = "x"} : f32[]
        %negated = neg(%x)
        %squared = mul(%x, %x)
        output(%x) {name = "../up"}
        output(%negated) {name = "a/b"}
        output(%squared) {name = "a:b"} }""")
    assert graft.run(model, {"x": np.float32(3)}) == {"_.._up": 3, "a_b": -3, "a_b_2": 9}


def test_entry_is_chosen_by_name(graft, text_model):
    model = text_model("""
        entry "run" { %x = input {name = "x"} : f32[] output(%x) {name = "same"} }
        entry "negate" { %x = input {name = "x"} : f32[] %y = neg(%x) output(%y) {name = "y"} }""")
    assert graft.run(model, {"x": np.float32(3)}, "--entry", "negate") == {"y": -3}
    assert "run, negate" in graft.refusal("bench", model, "--entry", "train")
