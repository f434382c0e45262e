"""Whether it all fits: memory cases 1 to 5, and config/big.yaml as it is shipped."""

import math
import random
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import accumulate
from pathlib import Path

from .. import memory
from ..bench import ROOT, Result
from ..corpora import sentence_lengths
from ..multi30k import shape
from ..process import BenchError, Settings, as_flags, run
from ..tables import MIB, mebibytes, table
from ..trainers import Trained, emptied
from .check import CAP_BYTES, Check, Verdict

SMALL_CASES = ["4", "5"]
TIMED_CASE = "5-long"


def measure_case(check: Check, case: str) -> Result:
    try:
        return memory.measure(case, replace(check, work=check.work / "cases" / case))
    except BenchError as error:
        remark = " ".join(str(error).split())
        return {"findings": [asdict(memory.Finding("A run failed", holds=False, remark=remark))]}


def memory_cases(check: Check) -> Verdict:
    cases = ["1", "2", "3", *SMALL_CASES] if check.gpu else SMALL_CASES
    # A run is mostly start-up, so a large card takes as many at once as it has room for caps.
    at_once = max(check.host["card"]["bytes"] // CAP_BYTES, 1) if check.gpu else 1
    with ThreadPoolExecutor(at_once) as pool:
        measured = pool.map(lambda case: measure_case(check, case), cases)
        results = dict(zip(cases, measured, strict=True))
    if check.gpu:
        results[TIMED_CASE] = measure_case(check, TIMED_CASE)
    return Verdict(memory.holds(results), memory.report(check, results))


def write_text(folder: Path, sizes: dict[str, int], words: int) -> None:
    """Made-up words of falling frequency, in the files that the recipe names."""
    draw = random.Random(1)
    syllables = [first + second for first in "bcdfghjklmnprstvwz" for second in "aeiou"]
    frequencies = list(accumulate(1 / (rank + words / 20) for rank in range(words)))
    folder.mkdir(parents=True)
    for side, language in enumerate(("en", "de")):
        lexicon = ["".join(draw.choices(syllables, k=draw.randint(2, 4))) for _ in range(words)]
        for name, size in sizes.items():
            lines = (
                " ".join(draw.choices(lexicon, cum_weights=frequencies, k=lengths[side])) + "\n"
                for lengths in sentence_lengths(size)
            )
            (folder / f"{name}.{language}").write_text("".join(lines), "utf-8")


@contextmanager
def card_use(check: Check) -> Iterator[list[int]]:
    """Afterwards holds the driver's readings, in bytes above the first. It sees what we cannot."""
    readings: list[int] = []
    if not check.gpu:
        yield readings
        return
    query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=100"]
    log = check.work / "big/card.log"
    command = ["nvidia-smi", f"--id=GPU-{check.host['card']['uuid']}", *query]
    with log.open("w") as output, subprocess.Popen(command, stdout=output) as watcher:
        try:
            yield readings
        finally:
            watcher.terminate()
    used = [int(word) * MIB for word in log.read_text("utf-8").split() if word.isdigit()]
    readings += [each - min(used) for each in used]


def big_recipe(check: Check) -> Verdict:
    folder = emptied(check.work / "big")
    recipe: Settings = {"config": ROOT / "config/big.yaml", "device": check.device}
    changes: Settings = {"train_steps": 20, "report_every": 5, "warmup_steps": 400}
    sizes, words = {"train": 14_000, "valid": 200, "test": 200}, 30_000
    if not check.gpu:
        sizes, words = {"train": 200, "valid": 4, "test": 4}, 100
        changes |= shape(1, 32, 2, 64) | {"learn_subwords_size": 200, "batch_size": 512}
    write_text(folder / "data/wmt", sizes, words)

    with card_use(check) as readings:
        flags = as_flags(recipe | changes)
        finished = run([check.program("onmt_train"), *flags], folder / "train.log", folder=folder)
    trained = Trained(finished.log_path, finished.resident_bytes, folder / "run/big/model")
    flags = as_flags(recipe | {"memory_limit": check.placement["memory_limit"]})
    run([check.program("onmt_translate"), *flags], folder / "translate.log", folder=folder)
    lines = (folder / "run/big/test.de").read_text("utf-8").count("\n")
    trained.checkpoint().unlink()

    plan, peak = memory.plan_of(trained), memory.peak_of(trained)
    first, *_, last = (record["xent"] for record in trained.records("train"))
    valid = trained.records("valid")[-1]["xent"]
    findings = [
        ("Planned peak, MiB", mebibytes(plan["peak_bytes"]), plan["peak_bytes"] <= CAP_BYTES),
        ("Tensor peak, MiB", mebibytes(peak), peak <= plan["peak_bytes"]),
        ("Training loss falls", f"{first:.2f} to {last:.2f}", last < first),
        ("Validation loss is finite", f"{valid:.2f}", math.isfinite(valid)),
        ("Lines translated", f"{lines} of {sizes['test']}", lines == sizes["test"]),
    ]
    if readings:
        findings.append(
            ("Peak by nvidia-smi, MiB", mebibytes(max(readings)), max(readings) <= CAP_BYTES)
        )
    rows = [[what, value, "holds" if holds else "**fails**"] for what, value, holds in findings]
    heading = f"{plan['parameters'] / 1e6:.1f}M parameters, {changes['train_steps']} updates."
    text = f"{heading}\n\n{table(['What', 'Found', 'Verdict'], rows)}"
    return Verdict(all(holds for _, _, holds in findings), text)
