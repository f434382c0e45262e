"""config/big.yaml as it is shipped: it learns subwords, trains, validates, saves and translates."""

import math
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from .. import memory
from ..bench import ROOT
from ..multi30k import shape
from ..process import Settings, as_flags, run
from ..tables import MIB, mebibytes, table
from ..trainers import Trained, emptied
from ..training import speed_after_warm_up
from . import text
from .check import CAP_BYTES, Check, Verdict
from .models import line_count

SHORT_RUN: Settings = {"train_steps": 100, "report_every": 20, "warmup_steps": 1000}
TINY_RUN: Settings = {"train_steps": 20, "report_every": 5, "warmup_steps": 400, "batch_size": 512}
TINY_RUN |= shape(1, 32, 2, 64) | {"learn_subwords_size": 600}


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


def whole_job(check: Check) -> Verdict:
    folder = emptied(check.work / "big")
    real = text.real()
    if check.brief:
        changes, held_out, pairs = TINY_RUN, 4, real[:300] or text.generated(300, 400)
    else:
        changes, held_out, pairs = SHORT_RUN, 200, real or text.generated(14_400, 30_000)
    text.write_sets(folder / "data/wmt", pairs, held_out)

    recipe: Settings = {"config": ROOT / "config/big.yaml", "device": check.device}
    recipe |= check.kernel_flags()
    with card_use(check) as readings:
        flags = as_flags(recipe | changes)
        finished = run([check.program("onmt_train"), *flags], folder / "train.log", folder=folder)
    trained = Trained(finished.log_path, finished.resident_bytes, folder / "run/big/model")
    flags = as_flags(recipe | {"memory_limit": check.placement["memory_limit"]})
    run([check.program("onmt_translate"), *flags], folder / "translate.log", folder=folder)
    lines = line_count(folder / "run/big/test.de")
    trained.checkpoint().unlink()

    plan, peak = memory.plan_of(trained), memory.peak_of(trained)
    first, *_, last = (record["xent"] for record in trained.records("train"))
    valid = trained.records("valid")[-1]["xent"]
    detours = sum(trained.log.count(words) for words in ("Slow path", "is not used", "redoing it"))
    findings = [
        ("Planned peak, MiB", mebibytes(plan["peak_bytes"]), plan["peak_bytes"] <= CAP_BYTES),
        ("Tensor peak, MiB", mebibytes(peak), peak <= plan["peak_bytes"]),
        ("Slow paths, kernels that gave way, updates redone", str(detours), detours == 0),
        ("Training loss falls", f"{first:.2f} to {last:.2f}", last < first),
        ("Validation loss is finite", f"{valid:.2f}", math.isfinite(valid)),
        ("Lines translated", f"{lines} of {held_out}", lines == held_out),
    ]
    if readings:
        findings.append(
            ("Peak by nvidia-smi, MiB", mebibytes(max(readings)), max(readings) <= CAP_BYTES)
        )
    rows = [[what, value, "holds" if holds else "**fails**"] for what, value, holds in findings]
    heading = (
        f"{plan['parameters'] / 1e6:.1f}M parameters; {changes['train_steps']} updates on "
        f"{len(pairs) - 2 * held_out:,} {'real' if real else 'generated'} pairs, at "
        f"{speed_after_warm_up(trained)['speed']:,.0f} target tokens a second."
    )
    figures = table(["What", "Found", "Verdict"], rows)
    return Verdict.of(all(holds for _, _, holds in findings), f"{heading}\n\n{figures}")
