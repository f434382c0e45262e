"""What users pay besides a run's speed: the start, an untuned batch, 8 bits, and consistency."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from . import multi30k
from .bench import HERE, Bench
from .decoding import BATCH_SIZES, spread_lines
from .documents import bleu, read, translate
from .findings import Finding, suite_of_findings
from .models import model_named
from .process import Process, Settings, as_flags, run
from .tables import with_spread
from .trainers import train_ours
from .training import speed_after_warm_up
from .translators import Work, ctranslate2_job

# Enough for some seconds, and for several of the largest batches.
LINES = {"reference": 4000, "t5-small": 256}


def seconds_to_first_line(command: Sequence[str | Path], log_path: Path) -> float:
    seconds: list[float] = []

    def wait(process: Process) -> None:
        assert process.stdout
        process.stdout.readline()
        seconds.append(time.perf_counter() - began)

    began = time.perf_counter()
    run(command, log_path, attend=wait)
    return seconds[0]


def start(bench: Bench) -> Iterator[Finding]:
    """We read the model as it was published; CTranslate2, from Python, a conversion to int8."""
    model, folder = model_named(bench, "t5-small"), bench.folder("costs")
    source, converted = spread_lines(model.source, 1, folder), folder / "int8"
    release: Settings = {"model": model.ours, "format": "ctranslate2", "quantization": "int8"}
    if not converted.exists():
        flags = as_flags(release | {"output": converted})
        run([bench.program("onmt_release_model"), *flags], folder / "log")
    work = Work("", "t5-small", 4, 1, "int8")
    job = ctranslate2_job(bench, work, source, Path("/dev/stdout"), {})
    job["translator"]["model_path"] = converted
    worker = HERE / "workers/ctranslate2_translate.py"
    settings: Settings = {"model": model.ours, "precision": "int8", "src": source, "output": "-"}
    flags = as_flags(settings | work.search(model) | bench.placement)
    commands: list[Sequence[str | Path]] = [
        [bench.program("onmt_translate"), *flags],
        [bench.python, worker, json.dumps(job, default=str)],
    ]
    rounds = [
        [seconds_to_first_line(command, folder / "log") for command in commands]
        for _ in range(3 * bench.rounds)
    ]
    ratio = with_spread([own / other for own, other in rounds])
    figure = f"{ratio} its {median(other for _, other in rounds):.2f} s"
    yield "t5-small in int8: time to the first translation, against CTranslate2", figure, "1x"


def batch(name: str, bench: Bench) -> Iterator[Finding]:
    count = bench.sized(LINES[name], 4)
    lines = read(spread_lines(model_named(bench, name).source, count, bench.folder("costs")))
    sizes = bench.sized(BATCH_SIZES[name], BATCH_SIZES[name][:1])
    ways: list[Settings] = [{}, *({"batch_size": size} for size in sizes)]
    rounds = [
        [translate(bench, name, lines, **flags).seconds for flags in ways]
        for _ in range(bench.rounds)
    ]
    default, *others = map(median, zip(*rounds, strict=True))
    best, size = min(zip(others, sizes, strict=True))
    figure = f"{best / default:.0%} of that at {size}"
    yield f"{name} in int8: speed with the default batch, against the best", figure, "95%"


def int8(bench: Bench) -> Iterator[Finding]:
    model = model_named(bench, "t5-small")
    scores = [
        bleu(
            bench,
            translate(bench, "t5-small", read(model.source), precision=precision).lines,
            read(model.reference),
        )
        for precision in ("int8", "fp32")
    ]
    figure = f"{scores[0]:.2f}; {scores[1]:.2f}"
    yield "t5-small on all of newstest2014: BLEU in int8; in fp32", figure, "0.3 apart"


def consistency(bench: Bench) -> Iterator[Finding]:
    every = bench.sized(10, 1)
    settings = multi30k.recipe(bench, "reference") | {"model_dtype": "bf16"}
    settings |= {"report_every": every, "train_steps": 3 * every}

    def speed(kind: str) -> float:
        finished = train_ours(bench, bench.work / "costs/train", settings | {"consistency": kind})
        return float(speed_after_warm_up(finished)["speed"])

    rounds = [
        {kind: speed(kind) for kind in ("none", "rdrop", "simcut")} for _ in range(bench.rounds)
    ]
    for kind in ("rdrop", "simcut"):
        ratio = with_spread([speeds["none"] / speeds[kind] for speeds in rounds])
        yield f"reference in bf16: an update's time with {kind}, against without", ratio, "2.05x"


PARTS: dict[str, Callable[[Bench], Iterator[Finding]]] = {
    **{part.__name__: part for part in (start, int8, consistency)},
    **{f"batch-{name}": partial(batch, name) for name in LINES},
}
SUITE = suite_of_findings("Costs", PARTS)
