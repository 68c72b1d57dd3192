"""Writes docs/operators.md from the outcomes of all the tests."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import onnx

from node_tests.cases import STRUCTURAL_INPUTS
from node_tests.running import (
    ABSOLUTE_TOLERANCE,
    NOISY_TOLERANCE,
    RELATIVE_TOLERANCE,
    Outcome,
    Verdict,
)

PAGE = """\
# Operators

{summary}

The first command writes this page. [ONNX](onnx.md) has the limits that the tests do not show.

```sh
.deps/venv/bin/python tools/onnx_node_tests.py --table docs/operators.md
.deps/venv/bin/python tools/onnx_node_tests.py Resize 'gemm_*' --target aarch64-linux
```

## Method

Each test of the `onnx` package is compiled and run by `graft run`. Integers and booleans must be
equal, and reals within ONNX's own tolerance: {relative:g} relatively, plus {absolute:g}, unless the
test has another, and two steps for bfloat16. A test passes, is refused with a message, is wrong or
crashes. An operator's tests include the `_expanded` ones, which have its function body in its
place. The two tests of the inverse DFT get {noisy:g} in place of {absolute:g}, because they expect
NumPy's rounding noise where the answer is 0.

A test is eligible if its operator is of the standard domain, its result is not random, its shapes
do not depend on data, and its inputs and outputs are tensors of float, double, half, boolean or
8- to 64-bit integers. An operator is eligible if it has such a test, and passes if all of them do.
The other tests run too, and must pass or be refused.

Only the inputs in the last column are constants, because they decide a shape or which computation
is meant. All others arrive at run time, so constant folding cannot pass a test for the back end,
unless the result depends on shapes and those inputs alone, as that of Shape or Range does.

## Eligible operators

| Operator | Eligible tests passed | Other tests | Constant inputs |
| --- | --- | --- | --- |
{eligible}
{failing}
## Other operators

| Reason | Operators |
| --- | --- |
{excluded}
"""

# Of the results that are known to be wrong, by their tests' names.
CAUSES = {
    "attention_4d_causal_fp16_expanded": (
        "Off by two steps of fp16. The test rounds after every node, and Graft only where it stores"
    ),
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "The test counts what `ceil_mode` adds as padding. PyTorch, ONNX Runtime and Graft do not"
    ),
    "geglu*": "GELU of -4 is off by 0.2%: its [negative tail](ir.md#arithmetic) has fewer digits",
    "logsoftmax_small_log_probability_*_expanded*": (
        "The function bodies before opset 29 round the result to 0, in ONNX's own evaluator too"
    ),
}


def by_operator(outcomes: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.case.operator].append(outcome)
    return dict(sorted(groups.items()))


def eligible(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if not outcome.case.exclusion]


def failures(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.verdict != Verdict.PASS]


def summary(outcomes: Sequence[Outcome]) -> str:
    counted = eligible(outcomes)
    operators, failing = by_operator(counted), by_operator(failures(counted))
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    return (
        f"{len(operators) - len(failing)} of {len(operators)} eligible operators pass, with "
        f"{len(counted) - len(failures(counted))} of {len(counted)} eligible tests. Of all "
        f"{len(outcomes)} tests, {verdicts[Verdict.PASS]} pass, {verdicts[Verdict.REFUSED]} are "
        f"refused, {verdicts[Verdict.WRONG]} are wrong and {verdicts[Verdict.CRASH]} crash."
    )


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def eligible_row(operator: str, outcomes: Sequence[Outcome]) -> str:
    counted = eligible(outcomes)
    others = Counter(
        f"{outcome.verdict} ({outcome.case.exclusion})"
        for outcome in outcomes
        if outcome.case.exclusion
    )
    return row(
        operator,
        f"{len(counted) - len(failures(counted))} of {len(counted)}",
        ", ".join(f"{count} {text}" for text, count in sorted(others.items())),
        ", ".join(f"`{name}`" for name in STRUCTURAL_INPUTS.get(operator, [])),
    )


def cause(outcome: Outcome) -> str:
    known = (text for names, text in CAUSES.items() if fnmatchcase(outcome.case.name, names))
    return next(known, outcome.message) if outcome.verdict == Verdict.WRONG else outcome.message


def failing_section(outcomes: Sequence[Outcome]) -> str:
    rows = [
        row(operator, f"`{failed[0].case.name}`", f"{failed[0].verdict}: {cause(failed[0])}")
        for operator, failed in by_operator(failures(eligible(outcomes))).items()
    ]
    head = ["", "## Eligible operators that do not pass", "", row("Operator", "First test", "Why")]
    return "\n".join([*head, row("---", "---", "---"), *rows, ""]) if rows else ""


def page(outcomes: Sequence[Outcome], target: str) -> str:
    rows, excluded = [], defaultdict(list)
    for operator, own in by_operator(outcomes).items():
        if eligible(own):
            rows.append(eligible_row(operator, own))
        else:
            excluded[str(own[0].case.exclusion).capitalize()].append(operator)
    source = f"These are the node tests of ONNX {onnx.__version__}, for the target `{target}`."
    return PAGE.format(
        summary=textwrap.fill(f"{summary(outcomes)} {source}", 100),
        relative=RELATIVE_TOLERANCE,
        noisy=NOISY_TOLERANCE,
        absolute=ABSOLUTE_TOLERANCE,
        eligible="\n".join(rows),
        failing=failing_section(outcomes),
        excluded="\n".join(row(why, ", ".join(names)) for why, names in sorted(excluded.items())),
    )
