"""Draws the charts of the documentation, as SVG."""

import json
import sys
from statistics import median
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OURS = "#1f6fb2"
PEER = "#d1690f"
GREY = "#555555"


def draw_ratios(axes: Axes, ratios: dict[str, list[float]]) -> None:
    for row, values in enumerate(ratios.values()):
        middle = median(values)
        spread = [[middle - min(values)], [max(values) - middle]]
        axes.barh(row, middle, 0.6, xerr=spread, color=OURS, ecolor=GREY, capsize=3)
        axes.annotate(
            f"{middle:.2f}x", (max(values), row), (6, 0), textcoords="offset points", va="center"
        )
    axes.axvline(1, color=PEER)
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set_xlabel("Our speed over the peer's: median and range")


def draw_steps(axes: Axes, ours: list[float], peer: list[float], plan: float) -> None:
    for label, sizes, colour in (("OpenNMT-py", peer, PEER), ("ours", ours, OURS)):
        axes.plot(range(1, len(sizes) + 1), sizes, ".-", color=colour, label=label)
    axes.axhline(plan, color=GREY, linestyle="--", label="our plan, which counts tensors only")
    axes.set(xlabel="Step", ylabel="Peak resident size in the step (MiB)", ylim=0)
    axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))


def main(job: dict[str, Any]) -> None:
    # The same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "onmt"})
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    if "ratios" in job:
        draw_ratios(axes, job["ratios"])
    else:
        draw_steps(axes, **job["steps"])
    figure.savefig(job["output"], metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
