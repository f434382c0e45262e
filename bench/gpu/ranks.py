"""Two cards that sum their gradients through NCCL must learn what one card learns."""

import math

from ..corpora import generate, sentence_lengths
from ..process import Settings
from ..trainers import train_ours
from .check import Check, Verdict


def two_ranks(check: Check) -> Verdict:
    if check.gpu and check.host["cards"] < 2:
        return Verdict("skipped", "The host shows one card, so NCCL is still unproven.")
    settings = generate(check.folder("ranks/corpus"), 100, sentence_lengths(200))
    settings |= {"extends": "tiny", "layers": 1, "dropout": 0, "attention_dropout": 0, "seed": 1}
    settings |= {"batch_size": 256, "warmup_steps": 100, "train_steps": 8, "report_every": 1}

    def losses(name: str, ranks: Settings) -> list[float]:
        trained = train_ours(check, check.work / "ranks" / name, settings | ranks)
        return [record["xent"] for record in trained.records("train")]

    one = losses("one", {"accum_count": 2})
    two = losses("two", {"accum_count": 1, "world_size": 2, "gpu_ranks": [0, 1]})
    same = all(math.isclose(*pair, rel_tol=1e-4) for pair in zip(one, two, strict=True))
    text = f"The loss at update {len(one)} is {one[-1]:.5f} with one rank, {two[-1]:.5f} with two."
    return Verdict.of(same, text)
