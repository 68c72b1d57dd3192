"""`graft verify`."""

import numpy as np
import pytest

ROOT_OF_INPUT = """entry "run" {
    %x = input {name = "x"} : f32[64]
    %root = sqrt(%x) from "root"
    %y = neg(%root) from "after"
    output(%y) {name = "y"} }"""


def test_student_verifies_without_a_warning(graft):
    result = graft("verify", "mobilenet_v3_small")
    assert "output 'logits' matches" in result.stdout
    assert "warning" not in result.stderr


@pytest.mark.parametrize("target", ["host", "aarch64-linux"])
def test_calls_each_entry_twice_when_there_is_state(graft, text_model, target):
    model = text_model("""state "total" = 1 : f32[5]
        entry "add" {
          %x = input {name = "x"} : f32[5]
          %before = read {state = "total"} : f32[5]
          %after = add(%before, %x)
          write(%after) {state = "total"}
          output(%before) {name = "before"} }
        entry "look" {
          %total = read {state = "total"} : f32[5]
          output(%total) {name = "total"} }""")
    printed = graft("verify", model, "--target", target).stdout
    assert "output 'before' of 'add' (call 3) matches" in printed
    assert "output 'total' of 'look' (call 4) matches" in printed


def test_fails_on_outputs_that_are_not_finite(graft, text_model):
    message = graft.refusal("verify", text_model(ROOT_OF_INPUT))
    assert "output 'y' is not finite" in message and "sqrt 'root'" in message


def test_uses_the_given_input(graft, text_model, tmp_path):
    np.save(tmp_path / "x.npy", np.linspace(1, 2, 64))
    assert (
        "matches"
        in graft("verify", text_model(ROOT_OF_INPUT), "--input", tmp_path / "x.npy").stdout
    )


def test_warns_when_outputs_ignore_the_input(graft, text_model):
    model = text_model("""entry "run" {
        %x = input {name = "x"} : f32[64]
        %floor = constant 5 : f32[]
        %y = max(%x, %floor)
        output(%y) {name = "y"} }""")
    assert "warning: the outputs do not depend on the input" in graft("verify", model).stderr


def test_names_the_first_tensor_that_parts(graft, text_model):
    """With no tolerance, only the sums round differently from the reference's doubles."""
    model = text_model("""entry "run" {
        %x = input {name = "x"} : f32[16,256]
        %weights = constant random(1, -1, 1) : f32[256,256]
        %a = abs(%x) from "exact"
        %b = floor(%x) from "also exact"
        %c = matmul(%a, %weights) from "rounded"
        %d = neg(%b) from "beside"
        %e = abs(%d) from "still beside"
        %f = abs(%c) from "downstream"
        %y = max(%f, %e) from "last"
        output(%y) {name = "y"} }""")
    message = graft.refusal("verify", model, "--tolerance", 0)
    assert "the first tensor that parts is matmul 'rounded' f32[16,256]" in message
