"""Translates with ours, CTranslate2 or OpenNMT-py, and with the same search.

All three log their speed in the same words. It leaves out loading, and takes in reading,
tokenising, detokenising and writing.
"""

from dataclasses import dataclass
from pathlib import Path

from . import multi30k
from .arithmetic import DTYPES
from .bench import Bench
from .process import Finished, Process, Settings, as_flags, run

MAX_LENGTH = 100


@dataclass(frozen=True)
class Work:
    title: str
    model: str
    beam: int
    sentences: int
    precision: str = "fp32"
    one_at_a_time: bool = False
    target: float | None = None

    def search(self) -> Settings:
        """As in CTranslate2's published benchmark, there is no length penalty."""
        lengths = {"max_length": MAX_LENGTH, "max_length_ratio": 0}
        return {"beam_size": self.beam, "length_penalty": "none", "alpha": 0} | lengths


def converse(process: Process, source: Path, output: Path) -> None:
    """Sends each line once the last is answered; given a file, we would take one for each core."""
    assert process.stdin and process.stdout
    with source.open(encoding="utf-8") as lines, output.open("w", encoding="utf-8") as answers:
        for line in lines:
            print(line, end="", file=process.stdin, flush=True)
            answers.write(process.stdout.readline())
    process.stdin.close()


def translate_ours(
    bench: Bench, work: Work, source: Path, output: Path, tuned: Settings
) -> Finished:
    model, _ = multi30k.released(bench, work.model)
    engine = {"model": model, "precision": work.precision, "device": bench.device}
    settings = engine | work.search() | tuned | {"threads": bench.threads, "report_time": True}
    command: list[str | Path] = [bench.program("onmt_translate"), *as_flags(settings)]
    log_path = output.with_suffix(".log")
    if not work.one_at_a_time:
        return run([*command, "-src", source, "-output", output], log_path)
    command += ["-src", "-", "-output", "-"]
    return run(command, log_path, attend=lambda process: converse(process, source, output))


def translate_ctranslate2(
    bench: Bench, work: Work, source: Path, output: Path, tuned: Settings
) -> Finished:
    _, model = multi30k.released(bench, work.model)
    workers = tuned.get("inter_threads", 1)
    job = {
        "translator": {
            "model_path": model,
            "device": bench.device,
            "compute_type": DTYPES[work.precision],
            "inter_threads": workers,
            "intra_threads": max(bench.threads // workers, 1),
        },
        "search": {
            "max_batch_size": tuned.get("batch_size", 1),
            "beam_size": work.beam,
            "length_penalty": 0,
            "max_decoding_length": MAX_LENGTH,
        },
        "subwords": multi30k.subwords(bench)["src_subword_model"],
        "source": source,
        "output": output,
        "one_at_a_time": work.one_at_a_time,
    }
    backend = {"CT2_USE_MKL": str(tuned.get("CT2_USE_MKL", 0))}
    return bench.run_worker("ctranslate2_translate", job, backend)


def translate_opennmt(bench: Bench, work: Work, source: Path, output: Path) -> Finished:
    settings = {
        "model": multi30k.opennmt_model(),
        "src": source,
        "output": output,
        "transforms": "sentencepiece",
        "batch_size": 64,
        "gpu": 0 if bench.gpu else -1,
        "report_time": True,
    }
    flags = as_flags(settings | work.search() | multi30k.subwords(bench))
    return bench.run_python(["-m", "onmt.bin.translate", *flags], output.with_suffix(".log"))
