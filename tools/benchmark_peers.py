#!/usr/bin/env python3
"""Races Graft against ONNX Runtime, OpenVINO, ncnn, XNNPACK and IREE, in fp32.

Prints tables in Markdown. Converted models are kept in the folder, so a second run starts at once;
results.json there has every engine's figures.
"""

import argparse
import json
import sys
from pathlib import Path

from measuring import Row, graft, positive, processor_name
from peers import PACKAGES, reporting
from peers.contestant import KINDS
from peers.converting import convert
from peers.racing import race
from peers.suites import Case, cases_of

SUITES = ["one-thread", "two-threads", "dozen", "baselines", "shapes", "avx2"]
PEERS = list(KINDS)[1:]
# The others have no documented way to leave AVX-512 unused.
WITH_AVX2_ALONE = {"OpenVINO": "OpenVINO", "IREE": "IREE, AVX2"}


def engines_for(case: Case, peers: list[str]) -> list[str]:
    if case.avx2:
        peers = [WITH_AVX2_ALONE[peer] for peer in peers if peer in WITH_AVX2_ALONE]
    return ["Graft", *peers]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path)
    add(
        "suites",
        nargs="*",
        help=f"of {', '.join(SUITES)}, or names of networks (default: every suite)",
    )
    add("--peer", action="append", choices=PEERS, help="only this one; may repeat")
    add("--seed", type=int, default=0, help="draws the dozen")
    add("--seconds", type=float, default=1, help="timed for each engine and model")
    add("--rounds", type=positive, default=5)
    add("--convert-only", action="store_true", help="time nothing")
    add("--chart", type=Path, help="an .svg or .png file to draw")
    return parser.parse_intermixed_args()


def main() -> None:
    options = parse_options()
    peers = options.peer or PEERS
    if set(peers) - set(reporting.RUNTIMES) and not PACKAGES.exists():
        sys.exit("the peers are missing; run tools/bootstrap peers")
    peak = json.loads(graft("bench", "dcfen", "--profile", "--json", "--seconds=0"))[
        "peak_multiply_adds_per_second"
    ]
    results: dict[str, list[Row]] = {}
    for suite in options.suites or SUITES:
        for case in cases_of(suite, options.seed) if suite in SUITES else [Case(suite)]:
            folder, engines = options.folder.resolve() / case.model, engines_for(case, peers)
            conversions = convert(case, engines, folder)
            if not options.convert_only:
                row = race(case, engines, conversions, folder, options.seconds, options.rounds)
                results.setdefault(suite if suite in SUITES else "named", []).append(row)
    for suite, rows in results.items():
        print(f"## {suite}\n\n{reporting.latencies(rows, peak)}\n")
        if suite == "one-thread":
            print(f"{reporting.footprints(rows)}\n")
    if results:
        print(f"{processor_name()}; peak {peak / 1e9:.0f} G multiply-adds a second on one thread")
        (options.folder / "results.json").write_text(json.dumps(results, indent=1))
    if options.chart:
        reporting.draw(results, options.chart)


if __name__ == "__main__":
    main()
