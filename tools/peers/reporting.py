"""The results as Markdown tables, and as a chart."""

import statistics
from importlib import import_module
from pathlib import Path

from measuring import Row, markdown

SPEED, PEAK = "Over the fastest", "Of peak"
RUNTIMES = ["ONNX Runtime", "OpenVINO"]


def figures(row: Row, key: str) -> dict[str, float]:
    return {name: each[key] for name, each in row["engines"].items() if not isinstance(each, str)}


def lead(values: dict[str, float], among: list[str] | None = None) -> float:
    """How many times Graft's value goes into the least of the peers'."""
    peers = [
        value for name, value in values.items() if name != "Graft" and name in (among or values)
    ]
    return min(peers) / values["Graft"]


def with_mean(rows: list[Row], columns: list[str]) -> str:
    means = {column: statistics.geometric_mean(row[column] for row in rows) for column in columns}
    return markdown([*rows, {"Network": "Geometric mean", **means}])


def latencies(rows: list[Row], peak: float) -> str:
    table = []
    for row in rows:
        medians = figures(row, "median_ms")
        line = {"Network": row["model"], "Graft (ms)": medians["Graft"]}
        line["99th percentile (ms)"] = row["engines"]["Graft"]["p99_ms"]
        line |= {f"{name} (ms)": medians.get(name, "") for name in list(row["engines"])[1:]}
        rate = row["multiply_adds"] / medians["Graft"] * 1e3
        # AVX2's vectors are half as wide as those that the peak is measured on.
        share = rate / (peak * row["threads"] * (0.5 if row["avx2"] else 1))
        table.append(line | {SPEED: lead(medians), PEAK: share})
    problems = [
        f"- {row['model']}, {name}: {each}"
        for row in rows
        for name, each in row["engines"].items()
        if isinstance(each, str)
    ]
    return "\n".join([with_mean(table, [SPEED, PEAK]), *([""] if problems else []), *problems])


def footprints(rows: list[Row]) -> str:
    table = []
    for row in rows:
        own, first = row["engines"]["Graft"], figures(row, "first_ms")
        beyond = {
            name: (peak - row["weight_bytes"]) / 1e6
            for name, peak in figures(row, "peak_bytes").items()
        }
        table.append(
            {
                "Network": row["model"],
                "First result (ms)": first["Graft"],
                "Times sooner": lead(first, RUNTIMES),
                "Beyond the weights (MB)": beyond["Graft"],
                "Times less": lead(beyond, RUNTIMES),
                "Weights (MB)": row["weight_bytes"] / 1e6,
                "Library (MB)": own["file_bytes"] / 1e6,
                "Compile (s)": own["convert_s"],
            }
        )
    return with_mean(table, ["Times sooner", "Times less"])


def draw(suites: dict[str, list[Row]], file: Path) -> None:
    """One dot for each network, in a row for each suite."""
    pyplot = import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "graft"})
    figure, axes = pyplot.subplots(figsize=(7.5, 0.9 + 0.45 * len(suites)), layout="constrained")
    for place, rows in enumerate(suites.values()):
        speeds = [lead(figures(row, "median_ms")) for row in rows]
        colours = ["tab:blue" if speed >= 1 else "tab:red" for speed in speeds]
        axes.scatter(speeds, [place] * len(speeds), c=colours, alpha=0.6)
        axes.scatter(statistics.geometric_mean(speeds), place, c="black", marker="|", s=300)
    axes.axvline(1, color="grey")
    axes.set_yticks(range(len(suites)), list(suites))
    axes.set_ylim(len(suites) - 0.5, -0.5)
    axes.set_xlabel("Graft's speed over the fastest peer: each network, and the geometric mean")
    figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)
