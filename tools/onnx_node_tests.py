#!/usr/bin/env python3
"""Runs the node tests of the installed onnx package through generated code.

Prints each test that does not pass, and exits with 1 if any is wrong or crashes.
docs/operators.md describes the method.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from measuring import GRAFT, positive
from node_tests import table
from node_tests.cases import Case, all_cases
from node_tests.running import Verdict, run_case


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="operators or tests: Resize, 'gemm_*'")
    add("--target", default="host", help="as for graft run (default: host)")
    add("--emulator", help="as for graft run")
    add("--jobs", type=positive, default=1, help="how many tests run at once (default: 1)")
    add("--table", type=Path, metavar="FILE", help="write the table of operators, from all tests")
    add("--verbose", action="store_true", help="print every test, not only eligible ones that fail")
    return parser


def choose(parser: argparse.ArgumentParser, patterns: list[str]) -> list[Case]:
    def matches(case: Case, pattern: str) -> bool:
        name = pattern.removeprefix("test_")
        return fnmatchcase(case.name, name) or fnmatchcase(case.operator, name)

    cases = all_cases()
    for pattern in patterns:
        if not any(matches(case, pattern) for case in cases):
            parser.error(f"no operator or test is called '{pattern}'")
    return [case for case in cases if any(matches(case, one) for one in patterns or ["*"])]


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    if not GRAFT.is_file():
        parser.error(f"{GRAFT} is missing; run make")
    if arguments.table and arguments.patterns:
        parser.error("--table needs all the tests; give no pattern")
    options = ["--target", arguments.target]
    if arguments.emulator:
        options += ["--emulator", arguments.emulator]

    outcomes = []
    cases = choose(parser, arguments.patterns)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for outcome in pool.map(lambda case: run_case(case, GRAFT, options), cases):
            outcomes.append(outcome)
            expected = (Verdict.PASS, Verdict.REFUSED if outcome.case.exclusion else Verdict.PASS)
            if arguments.verbose or outcome.verdict not in expected:
                print(f"{outcome.verdict:8}{outcome.case.name}  {outcome.message}", flush=True)
    print(table.summary(outcomes))
    if arguments.table:
        arguments.table.write_text(table.page(outcomes, arguments.target))
    return int(any(outcome.verdict in (Verdict.WRONG, Verdict.CRASH) for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
