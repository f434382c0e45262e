"""Transformer Big, beside a plain PyTorch one of the same shape on the same text."""

import math
from dataclasses import dataclass

from ..arithmetic import training_flops
from ..corpora import sentence_lengths, write_pairs
from ..memory import peak_of
from ..process import Settings
from ..tables import mebibytes, table
from ..trainers import Trained, train_ours
from ..training import speed_after_warm_up
from .check import Check, Verdict
from .decoding import translate
from .models import baseline, judged, line_count, sizes, training_settings


@dataclass(frozen=True)
class Target:
    share: float  # Of the card's rate in large matrix products.
    ratio: float = 0  # Over the baseline.

    def __str__(self) -> str:
        over = f" and {self.ratio}x PyTorch" if self.ratio else ""
        return f"{self.share:.0%} of that rate{over}"


# A GeForce spends most of an update in GEMMs, which the baseline has too. So only its share counts.
TARGETS = {"GeForce": Target(0.65), "H100": Target(0.4, 1.4), "H200": Target(0.4, 1.4)}


def target_for(card: str) -> Target | None:
    return next((target for name, target in TARGETS.items() if name in card), None)


def train(check: Check, name: str, changes: Settings) -> Trained:
    updates = sizes(check).updates
    settings = training_settings(check, sizes(check).big)
    settings |= {"train_steps": updates, "report_every": updates // 3}
    return train_ours(check, check.work / "training" / name, settings | changes)


def beside_pytorch(check: Check) -> Verdict:
    size = sizes(check)
    trained = train(check, "bf16", {})
    speed = speed_after_warm_up(trained)
    product = {"device": check.device, "dtype": "bfloat16", "size": size.matrix}
    rate = check.run_worker("matrix_rate", product).number_after("Best:")
    # Its logits leave room for only half of our batch, so it takes twice as many for an update.
    job = {"batch_tokens": size.update_tokens // 4, "accumulation": 4, "updates": size.updates}
    job |= {"warm_up": size.updates // 3} | training_settings(check, size.big)["data"]["corpus_1"]
    plain = baseline(check, "train", size.big, job)

    ratio = speed["speed"] / plain["speed"]
    share = training_flops(size.big.shape, size.big.vocabulary, speed) / rate
    figures = [f"{speed['speed']:,.0f}", f"{ratio:.2f}x", f"{share:.0%}"]
    rows = [
        ["ours, bf16", *figures, mebibytes(peak_of(trained))],
        ["PyTorch, bf16 autocast", f"{plain['speed']:,.0f}", "", "", mebibytes(plain["peak"])],
    ]
    header = ["Program", "Target tokens/s", "Over PyTorch", "Of the matrix rate", "Peak MiB"]
    text = f"{table(header, rows)}\n\nThe bf16 matrix rate is {rate / 1e12:.3g} TFLOPS."
    target = target_for(check.host["card"].get("name", ""))
    if target is None:
        return Verdict("passed", f"{text} There is no target for this device.")
    holds = share >= target.share and ratio >= target.ratio
    return judged(check, holds, f"{text} The target is {target}.")


def other_settings(check: Check) -> Verdict:
    small = {"batch_size": sizes(check).update_tokens // 8, "accum_count": 8}
    short = {"train_steps": 6, "report_every": 2}
    settings: dict[str, Settings] = {
        "Batches a quarter as large": small,
        "The same, with `merge_batches`": small | {"merge_batches": True},
        "`gpu_kernels: libtorch`": {"gpu_kernels": "libtorch"},
        "fp32 with `tf32`": short | {"model_dtype": "fp32", "tf32": True},
    }
    rows = []
    for number, (title, changes) in enumerate(settings.items()):
        trained = train(check, f"setting-{number}", changes)
        speed = speed_after_warm_up(trained)["speed"]
        rows.append([title, f"{speed:,.0f}", mebibytes(peak_of(trained))])
    return Verdict("passed", table(["Setting", "Target tokens/s", "Peak MiB"], rows))


def last_loss(trained: Trained) -> float:
    return float(trained.records("train")[-1]["xent"])


def in_fp16(check: Check) -> Verdict:
    """It must learn what bf16 learns, and the result must translate."""
    size = sizes(check)
    quick: Settings = {"warmup_steps": 400}
    expected = last_loss(train(check, "fp16-reference", quick))
    trained = train(check, "fp16", quick | {"model_dtype": "fp16", "keep_checkpoint": 1})
    lines = sentence_lengths(size.batch_sentences)
    source = write_pairs(trained.prefix.with_name("test"), lines, size.big.vocabulary)["path_src"]
    output = trained.prefix.with_name("output")
    translate(check, trained.checkpoint(), source, output, {"precision": "fp16", "beam_size": 4})
    trained.checkpoint().unlink()
    rows = [
        ["Target tokens/s", f"{speed_after_warm_up(trained)['speed']:,.0f}"],
        ["Peak MiB", mebibytes(peak_of(trained))],
        ["Last training loss", f"{last_loss(trained):.3f}; in bf16, {expected:.3f}"],
        ["Lines translated in fp16", f"{line_count(output)} of {len(lines)}"],
    ]
    holds = math.isclose(last_loss(trained), expected, rel_tol=0.01)
    holds &= line_count(output) == len(lines)
    return Verdict.of(holds, table(["Big in fp16", "Found"], rows))
