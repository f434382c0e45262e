"""Training speed: ours, OpenNMT-py and Eole take turns on the same recipe."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from . import multi30k
from .arithmetic import matrix_rate, share, training_flops
from .bench import Bench, Result, Suite, has_instructions, note
from .process import BenchError, Finished, Settings
from .tables import mebibytes, ratios_to, speeds, table, with_spread
from .trainers import STEP_LINE, train_eole, train_opennmt, train_ours

TRAINERS: dict[str, Callable[[Bench, Path, Settings], Finished]] = {
    "ours": train_ours,
    "OpenNMT-py": train_opennmt,
    "Eole": train_eole,
}

BF16 = "ours in bf16"

# Steps between log lines, and how many lines count. One more comes first, as the warm-up.
SCHEDULES = {"reference": (4, 5), "base": (1, 3)}
GPU_SCHEDULE = (50, 4)

TARGETS = {"reference": 2.2, "base": 1.3}
SHARES = {"reference": 0.8, "base": 0.88}
TITLES = {"reference": "Training, reference recipe", "base": "Training, base size"}


def speed_after_warm_up(finished: Finished) -> Result:
    reports = [tuple(map(int, found)) for found in STEP_LINE.findall(finished.log)][1:]
    if not reports:
        raise BenchError(f"{finished.log_path} reports no speed")
    seconds = source_tokens = target_tokens = 0.0
    for tokens, source_speed, target_speed in reports:
        seconds += tokens / target_speed
        source_tokens += tokens / target_speed * source_speed
        target_tokens += tokens
    return {
        "source_speed": source_tokens / seconds,
        "speed": target_tokens / seconds,
        "resident_bytes": finished.resident_bytes,
    }


def train_in_bf16(bench: Bench, folder: Path, settings: Settings) -> Finished:
    return train_ours(bench, folder, settings | {"model_dtype": "bf16"})


def measure(size: str, bench: Bench) -> Result:
    every, reports = bench.sized(GPU_SCHEDULE if bench.gpu else SCHEDULES[size], (1, 1))
    steps = {"report_every": every, "train_steps": every * (1 + reports * bench.scale)}
    settings = multi30k.recipe(bench, size) | steps
    has_bf16 = not bench.gpu and has_instructions("avx512_bf16")
    trainers = TRAINERS | ({BF16: train_in_bf16} if has_bf16 else {})
    runs: dict[str, list[Result]] = {name: [] for name in trainers}
    flops, peak_flops = [], []
    for turn in range(1, bench.rounds + 1):
        peak_flops.append(matrix_rate(bench))
        for name, train in trainers.items():
            folder = bench.work / "training" / size / name
            finished = train(bench, folder, settings | {"seed": turn})
            runs[name].append(speed := speed_after_warm_up(finished))
            note(f"  round {turn}, {name}: {speed['speed']:,.0f} tokens/s")
            if name == "ours":
                vocabulary = finished.number_after("vocabularies of")
                flops.append(training_flops(settings, vocabulary, speed))
    return {"runs": runs, "rate": median(flops), "limit": max(peak_flops)}


def report(_: Bench, results: dict[str, Result]) -> str:
    rows = []
    for size, result in results.items():
        for name, runs in result["runs"].items():
            rows.append(
                [
                    TITLES[size] if name == "ours" else "",
                    name,
                    f"{median(speeds(result, name)):,.0f}",
                    "" if name == "ours" else with_spread(ratios_to(result, name)),
                    f"{TARGETS[size]}x" if name == "OpenNMT-py" else "",
                    mebibytes(max(run["resident_bytes"] for run in runs)),
                    f"{share(result)}; target {SHARES[size]:.0%}" if name == "ours" else "",
                ]
            )
    header = ["Work", "Program", "Target tokens/s", "Ours is (range)", "Target", "Resident MiB"]
    return table([*header, "Share of the matrix-product rate"], rows)


SUITE = Suite({size: partial(measure, size) for size in SCHEDULES}, report)
