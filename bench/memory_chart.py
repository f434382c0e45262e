"""Resident size step by step, ours beside OpenNMT-py's, on a corpus with a few very long lines."""

import os
import re
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

from .bench import Bench, Result, Suite
from .corpora import generate
from .multi30k import BRIEF_RECIPE, RECIPE, SHAPES
from .process import Process
from .tables import MIB, mebibytes, table
from .trainers import STEP_LINE, train_opennmt, train_ours

# One epoch is 36 full batches of short pairs, and 4 pairs that each fill a batch alone.
PAIRS = [(32, 30)] * 64 * 36 + [(2000, 2000)] * 4
STEPS = 40


class StepPeaks:
    """Reads the kernel's high-water mark, and resets it whenever the log shows another step."""

    def __init__(self, log_path: Path) -> None:
        self.log_path = log_path
        self.sizes: list[int] = []

    def __call__(self, process: Process) -> None:
        folder = Path(f"/proc/{process.pid}")
        peak, ended = 0, False
        with self.log_path.open(encoding="utf-8") as log:
            while not ended:
                time.sleep(0.005)
                ended = bool(os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
                if mark := re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text("utf-8")):
                    peak = int(mark[1]) * 1024
                if steps := STEP_LINE.findall(log.read()):
                    self.sizes += [peak] * len(steps)
                    with suppress(OSError):  # It may be on its way out.
                        (folder / "clear_refs").write_text("5")


def measure(bench: Bench) -> Result:
    bench = replace(bench, gpu=False)
    folder = bench.folder("memory-chart")
    filters = ("transforms", "src_seq_length", "tgt_seq_length")
    settings = {name: value for name, value in RECIPE.items() if name not in filters}
    settings |= SHAPES["reference"] | generate(folder, 8000, bench.sized(PAIRS, PAIRS[:64]))
    settings |= {"bucket_size": len(PAIRS), "train_steps": STEPS, "report_every": 1}
    settings |= bench.sized({}, BRIEF_RECIPE)

    ours, peer = StepPeaks(folder / "ours/log"), StepPeaks(folder / "peer/log")
    trained = train_ours(bench, folder / "ours", settings, ours)
    train_opennmt(bench, folder / "peer", settings, peer)
    return {
        "ours": ours.sizes,
        "peer": peer.sizes,
        "plan": trained.records("plan")[0]["peak_bytes"],
    }


def report(bench: Bench, results: dict[str, Result]) -> str:
    result = results["steps"]
    steps = {name: [size / MIB for size in result[name]] for name in ("ours", "peer")}
    path = bench.work / "memory.svg"
    bench.run_worker(
        "draw_chart", {"steps": steps | {"plan": result["plan"] / MIB}, "output": path}
    )
    rows = [
        [title, mebibytes(median(result[name])), mebibytes(max(result[name]))]
        for name, title in (("ours", "ours"), ("peer", "OpenNMT-py"))
    ]
    figures = table(["Resident MiB", "Median step", "Worst step"], rows)
    return f"{figures}\n\nOur plan for tensors: {mebibytes(result['plan'])} MiB. Chart: {path}"


SUITE = Suite({"steps": measure}, report)
