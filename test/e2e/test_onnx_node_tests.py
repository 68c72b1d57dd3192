"""A quick part of ONNX's node tests, and the tool that runs them."""

import numpy as np
import pytest
from harness import PROGRAM

from node_tests.cases import Case, all_cases
from node_tests.running import Verdict, difference, run_case


@pytest.fixture
def run(graft, monkeypatch):
    monkeypatch.setenv("GRAFT_CACHE_DIR", graft.environment["GRAFT_CACHE_DIR"])
    return lambda case: run_case(case, PROGRAM, [])


def test_one_test_of_each_eligible_operator_passes(run):
    last = {
        case.operator: case for case in all_cases() if case.original is case and not case.exclusion
    }
    assert len(last) >= 150
    assert run(last.pop("DequantizePacked")).verdict == Verdict.REFUSED
    outcomes = map(run, last.values())
    assert [(o.case.name, o.message) for o in outcomes if o.verdict != Verdict.PASS] == []


@pytest.mark.parametrize(
    "name",
    [
        "attention_4d_causal_bf16",
        "constant_pad_negative_pads",
        "dynamicquantizelinear_zero_input",
        "logsoftmax_small_log_probability_float32_axis_-1",
        "sce_small_loss_float64_mean",
    ],
)
def test_edge_cases_pass(run, name):
    outcome = run(Case(name))
    assert outcome.verdict == Verdict.PASS, outcome.message


@pytest.mark.parametrize(
    "name", ["nonzero_example", "string_concat", "identity_sequence", "training_dropout"]
)
def test_other_tests_are_refused(run, name):
    assert Case(name).exclusion
    assert run(Case(name)).verdict == Verdict.REFUSED


def test_only_structural_inputs_become_constants():
    for name in ["constant_pad_axes", "center_crop_pad_crop_expanded"]:
        model, feeds = Case(name).bound()
        assert feeds.keys() == {port.name for port in model.graph.input} <= {"x", "value"}
        assert "x" in feeds


def test_differences_are_found():
    wanted = np.array([1, np.nan], np.float32)
    assert difference(wanted + 1e-4, wanted) is None
    for actual in [wanted + 1e-2, np.ones_like(wanted), wanted[None], wanted.astype(float)]:
        assert difference(actual, wanted)
    assert difference(np.array([2**60 + 1]), np.array([2**60]))
