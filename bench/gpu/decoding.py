"""Transformer Base with random weights. All translations are held to one length, for equal work."""

import time
from dataclasses import replace
from pathlib import Path

from .. import serving
from ..corpora import sentence_lengths, write_pairs
from ..memory import peak_of
from ..process import Finished, Settings, as_flags, run
from ..tables import mebibytes, table
from ..trainers import train_ours
from .check import Check, Verdict
from .models import Model, baseline, judged, sizes, training_settings

LEAST_RATIO = 2
TOKENS = 32
ONE_LENGTH: Settings = {"min_length": TOKENS, "max_length": TOKENS, "max_length_ratio": 0}


def checkpoint_of(check: Check, model: Model) -> Path:
    folder = check.work / "decoding" / f"model-{model.vocabulary}"
    made = folder / "model_step_1.safetensors"
    if not made.exists():
        once = {"train_steps": 1, "batch_size": 256, "optim": "sgd", "keep_checkpoint": 1}
        train_ours(check, folder, training_settings(check, model) | once)
    return made


def source_of(check: Check, model: Model, count: int) -> str:
    stem = check.folder("decoding") / f"source-{model.vocabulary}-{count}"
    return write_pairs(stem, sentence_lengths(count), model.vocabulary)["path_src"]


def translate(check: Check, model: Path, source: str, output: Path, search: Settings) -> Finished:
    settings = {"model": model, "src": source, "output": output, "report_time": True}
    flags = as_flags(check.placement | ONE_LENGTH | settings | search)
    return run([check.program("onmt_translate"), *flags], output.with_suffix(".log"))


def warm_speed(check: Check, name: str, model: Model, search: Settings) -> tuple[float, int]:
    """Tokens a second, and the peak. A run of one batch shows what warming up costs."""
    size = sizes(check)
    search = search | {"batch_size": size.batch_sentences}
    checkpoint, folder = checkpoint_of(check, model), check.folder(f"decoding/{name}")
    cold, whole = (
        translate(check, checkpoint, source_of(check, model, count), folder / str(count), search)
        for count in (size.batch_sentences, size.batch_sentences + size.sentences)
    )
    return size.sentences * TOKENS / (seconds_of(whole) - seconds_of(cold)), peak_of(whole)


def seconds_of(finished: Finished) -> float:
    return finished.number_after("Total translation time (s):")


def beside_pytorch(check: Check) -> Verdict:
    size = sizes(check)
    odd = replace(size.base, vocabulary=size.odd_vocabulary)
    works: dict[str, tuple[Model, Settings]] = {
        "Beam 4, OpenNMT-py's rule": (size.base, {"beam_size": 4}),
        "Greedy": (size.base, {"beam_size": 1}),
        "Beam 4, transformers' rule": (size.base, {"beam_size": 4, "beam_rule": "transformers"}),
        f"Beam 4, a vocabulary of {odd.vocabulary:,}": (odd, {"beam_size": 4}),
    }
    rows, holds = [], True
    for number, (title, (model, search)) in enumerate(works.items()):
        speed, peak = warm_speed(check, f"work-{number}", model, search)
        rows.append([title, f"{speed:,.0f}", mebibytes(peak), "", ""])
        if number >= 2:
            continue
        job = {"src": source_of(check, model, size.sentences // 4), "max_length": TOKENS}
        job |= {"batch_size": size.batch_sentences, "output": check.work / "decoding/plain.txt"}
        plain = baseline(check, "translate", model, job | search)["speed"]
        rows[-1][-2:] = [f"{plain:,.0f}", f"{speed / plain:.2f}x"]
        holds &= speed >= LEAST_RATIO * plain
    header = ["Base, warmed up", "Our tokens/s", "Peak MiB", "PyTorch's tokens/s", "Ratio"]
    return judged(check, holds, f"{table(header, rows)}\n\nThe target is {LEAST_RATIO}x PyTorch.")


def served(check: Check) -> Verdict:
    size = sizes(check)
    lines = Path(source_of(check, size.base, size.sentences // 8)).read_text("utf-8").splitlines()
    settings = {"model": checkpoint_of(check, size.base), "port": 0, "beam_size": 4}
    command = [
        str(check.program("onmt_server")),
        *as_flags(check.placement | ONE_LENGTH | settings),
    ]
    log = check.folder("server") / "log"
    rows = []
    with serving.started(command, log) as server:
        serving.load(server, lines[:8], 8)
        for clients in (1, 32):
            sent = lines[: 64 * clients]
            start = time.perf_counter()
            latencies = sorted(serving.load(server, sent, clients))
            rate = len(sent) / (time.perf_counter() - start)
            milliseconds = (1000 * latencies[int(at * len(sent))] for at in (0.5, 0.99))
            rows.append([str(clients), f"{rate:,.1f}", *(f"{ms:.0f}" for ms in milliseconds)])
    return Verdict("passed", table(["Clients", "Requests/s", "Median ms", "p99 ms"], rows))
