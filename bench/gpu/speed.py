"""Transformer Big in bf16, beside a plain PyTorch one of the same shape on the same text."""

from dataclasses import dataclass

from ..arithmetic import training_flops
from ..bench import Result
from ..corpora import generate, sentence_lengths, write_pairs
from ..memory import TIED, peak_of
from ..multi30k import shape
from ..process import Settings, as_flags, run
from ..tables import mebibytes, table
from ..trainers import Trained, train_ours
from ..training import speed_after_warm_up
from .check import CAP_BYTES, Check, Verdict

LEAST_RATIO = 1.7
LEAST_SHARE = 0.45
LEAST_DECODING_RATIO = 2
ACCUMULATION = 4
WARM_UP, UPDATES = 10, 30
OUTPUT_TOKENS = 32
BEAMS = (4, 1)


@dataclass(frozen=True)
class Size:
    model: Settings
    vocabulary: int
    batch_tokens: int  # Half of config/big.yaml's, to leave room for PyTorch's logits.
    pairs: int
    batch_sentences: int
    sentences: int
    matrix: int


FULL = Size(shape(6, 1024, 16, 4096), 32_000, 8192, 40_000, 512, 8192, 8192)
TINY = Size(shape(1, 32, 2, 64), 200, 256, 200, 4, 8, 128)


def size_of(check: Check) -> Size:
    return FULL if check.gpu else TINY


def recipe(check: Check) -> Settings:
    size = size_of(check)
    data = generate(check.folder("speed/corpus"), size.vocabulary, sentence_lengths(size.pairs))
    update = {"batch_size": size.batch_tokens, "accum_count": ACCUMULATION, "model_dtype": "bf16"}
    return {"extends": "big", "seed": 1} | size.model | TIED | data | update


def baseline(check: Check, task: str, job: Result) -> Result:
    size = size_of(check)
    model = {"shape": size.model, "vocabulary": size.vocabulary}
    whole = {"task": task, "device": check.device, "cap_bytes": CAP_BYTES, "job": job} | model
    finished = check.run_worker("plain_transformer", whole)
    speed = finished.number_after("Tokens per second:")
    return {"speed": speed, "peak": finished.number_after("Peak bytes:")}


def train(check: Check, name: str, settings: Settings) -> Trained:
    return train_ours(check, check.work / "speed" / name, settings)


def judged(check: Check, holds: bool, text: str) -> Verdict:
    if not check.gpu:
        return Verdict(True, f"{text} A rehearsal is not held to that.")
    return Verdict(holds, f"{text} That is {'met' if holds else '**missed**'}.")


def training(check: Check) -> Verdict:
    size = size_of(check)
    settings = recipe(check) | {"train_steps": UPDATES, "report_every": WARM_UP}
    product = {"device": check.device, "dtype": "bfloat16", "size": size.matrix}
    rate = check.run_worker("matrix_rate", product).number_after("FLOPS:")
    job = {"batch_tokens": size.batch_tokens, "accumulation": ACCUMULATION, "updates": UPDATES}
    plain = baseline(check, "train", job | {"warm_up": WARM_UP} | settings["data"]["corpus_1"])
    rows = [["PyTorch, bf16 autocast", f"{plain['speed']:,.0f}", "", "", mebibytes(plain["peak"])]]

    def ours(name: str, title: str, changes: Settings) -> bool:
        trained = train(check, name, settings | changes)
        speed = speed_after_warm_up(trained)
        ratio = speed["speed"] / plain["speed"]
        share = training_flops(size.model, size.vocabulary, speed) / rate
        figures = [f"{speed['speed']:,.0f}", f"{ratio:.2f}x", f"{share:.0%}"]
        rows.append([title, *figures, mebibytes(peak_of(trained))])
        return bool(ratio >= LEAST_RATIO and share >= LEAST_SHARE)

    holds = ours("bf16", "ours, bf16", {})
    holds |= ours("merged", "ours, bf16, `merge_batches`", {"merge_batches": True})
    ours("libtorch", "ours, bf16, `gpu_kernels: libtorch`", {"gpu_kernels": "libtorch"})
    brief = {"train_steps": 6, "report_every": 2}
    ours("tf32", "ours, fp32 with `tf32`", brief | {"model_dtype": "fp32", "tf32": True})

    header = ["Program", "Target tokens/s", "Over PyTorch", "Of the matrix rate", "Peak MiB"]
    text = (
        f"{table(header, rows)}\n\nThe bf16 matrix rate is {rate / 1e12:.3g} TFLOPS. The target, "
        f"for the better of our first two rows, is {LEAST_RATIO}x PyTorch and "
        f"{LEAST_SHARE:.0%} of that rate."
    )
    return judged(check, holds, text)


def decoding(check: Check) -> Verdict:
    """The weights are random, so all translations are held to one length, for equal work."""
    size = size_of(check)
    once = {"train_steps": 1, "accum_count": 1, "optim": "sgd", "keep_checkpoint": 1}
    model = train(check, "model", recipe(check) | once).checkpoint()
    folder = check.folder("speed/decoding")
    source = write_pairs(folder / "test", sentence_lengths(size.sentences), size.vocabulary)
    rows, holds = [], True
    for beam in BEAMS:
        job = {"src": source["path_src"], "beam_size": beam, "batch_size": size.batch_sentences}
        job |= {"max_length": OUTPUT_TOKENS}
        plain = baseline(check, "translate", job | {"output": folder / "plain.txt"})

        own = {"model": model, "precision": "bf16", "output": folder / "ours.txt"}
        own |= {"min_length": OUTPUT_TOKENS, "max_length_ratio": 0, "report_time": True}
        flags = as_flags(check.placement | job | own)
        finished = run([check.program("onmt_translate"), *flags], folder / f"beam-{beam}.log")
        speed = finished.number_after("Tokens per second:")
        holds &= speed >= LEAST_DECODING_RATIO * plain["speed"]
        speeds = [f"{speed:,.0f}", f"{plain['speed']:,.0f}", f"{speed / plain['speed']:.2f}x"]
        rows.append([str(beam), *speeds, mebibytes(peak_of(finished)), mebibytes(plain["peak"])])
    model.unlink()

    header = ["Beam", "Our tokens/s", "PyTorch's", "Ratio", "Our peak MiB", "PyTorch's"]
    target = f"The target is {LEAST_DECODING_RATIO}x PyTorch."
    return judged(check, holds, f"{table(header, rows)}\n\n{target}")
