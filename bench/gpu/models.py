"""The models that are timed, and their generated text."""

from dataclasses import dataclass
from pathlib import Path

from ..bench import Result
from ..corpora import generate, sentence_lengths
from ..memory import TIED
from ..multi30k import shape
from ..process import Settings
from .check import CAP_BYTES, Check, Verdict


@dataclass(frozen=True)
class Model:
    shape: Settings
    vocabulary: int


@dataclass(frozen=True)
class Sizes:
    big: Model
    base: Model
    odd_vocabulary: int
    update_tokens: int
    updates: int  # The first third warm up.
    pairs: int
    batch_sentences: int
    sentences: int
    matrix: int


FULL = Sizes(
    big=Model(shape(6, 1024, 16, 4096), 32_000),
    base=Model(shape(6, 512, 8, 2048), 32_000),
    odd_vocabulary=58_101,  # That of OPUS-MT's English to German.
    update_tokens=32_768,
    updates=30,
    pairs=40_000,
    batch_sentences=512,
    sentences=16_384,
    matrix=8192,
)
SMALL = Model(shape(1, 32, 2, 64), 200)
TINY = Sizes(SMALL, SMALL, 203, 1024, 6, 200, 4, 64, 128)


def sizes(check: Check) -> Sizes:
    return TINY if check.brief else FULL


def training_settings(check: Check, model: Model) -> Settings:
    """With the batches and the precision of config/big.yaml."""
    folder = check.folder(f"corpus-{model.vocabulary}")
    data = generate(folder, model.vocabulary, sentence_lengths(sizes(check).pairs))
    update = {"batch_size": sizes(check).update_tokens // 2, "accum_count": 2}
    return {"extends": "big", "seed": 1, "model_dtype": "bf16"} | model.shape | TIED | data | update


def baseline(check: Check, task: str, model: Model, job: Result) -> Result:
    """The speed and the peak of the same model in plain PyTorch."""
    order = {"task": task, "device": check.device, "cap_bytes": CAP_BYTES, "job": job}
    order |= {"shape": model.shape, "vocabulary": model.vocabulary}
    finished = check.run_worker("plain_transformer", order)
    speed = finished.number_after("Tokens per second:")
    return {"speed": speed, "peak": finished.number_after("Peak bytes:")}


def judged(check: Check, holds: bool, text: str) -> Verdict:
    """`text` ends with a target."""
    if not check.gpu:
        return Verdict("passed", f"{text} A rehearsal is not held to that.")
    return Verdict.of(holds, f"{text} That is {'met' if holds else '**missed**'}.")


def line_count(path: Path) -> int:
    return path.read_bytes().count(b"\n")
