"""Translates with ours, CTranslate2 or OpenNMT-py, and with the same search.

All three log their speed in the same words. It leaves out loading, and takes in reading,
tokenising, detokenising and writing.
"""

from dataclasses import dataclass
from pathlib import Path

from . import multi30k
from .arithmetic import DTYPES, best_blas
from .bench import Bench, has_instructions
from .models import Model, model_named
from .process import Finished, Process, Settings, as_flags, run


@dataclass(frozen=True)
class Work:
    title: str
    model: str
    beam: int
    sentences: int
    precision: str = "fp32"
    one_at_a_time: bool = False
    target: float | None = None
    target_with_vnni: float | None = None

    def goal(self) -> float | None:
        return (has_instructions("avx512_vnni") and self.target_with_vnni) or self.target

    def search(self, model: Model) -> Settings:
        penalty = {
            "length_penalty": "avg" if model.length_penalty else "none",
            "alpha": model.length_penalty,
        }
        lengths = {"max_length": model.max_length, "max_length_ratio": 0}
        return {"beam_size": self.beam} | penalty | lengths | model.flags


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
    model = model_named(bench, work.model)
    engine = {"model": model.ours, "precision": work.precision, "device": bench.device}
    engine["verbatim"] = True  # The peers are given each line as it is too.
    settings = engine | work.search(model) | tuned | {"threads": bench.threads, "report_time": True}
    command: list[str | Path] = [bench.program("onmt_translate"), *as_flags(settings)]
    log_path = output.with_suffix(".log")
    if not work.one_at_a_time:
        return run([*command, "-src", source, "-output", output], log_path)
    command += ["-src", "-", "-output", "-"]
    return run(command, log_path, attend=lambda process: converse(process, source, output))


def ctranslate2_job(
    bench: Bench, work: Work, source: Path, output: Path, tuned: Settings
) -> Settings:
    model = model_named(bench, work.model)
    workers = tuned.get("inter_threads", 1)
    return {
        "translator": {
            "model_path": model.exported,
            "device": bench.device,
            "compute_type": DTYPES[work.precision],
            "inter_threads": workers,
            "intra_threads": max(bench.threads // workers, 1),
        },
        "search": {
            "max_batch_size": tuned.get("batch_size", 1),
            "beam_size": work.beam,
            "length_penalty": model.length_penalty,
            "max_decoding_length": model.max_length,
        },
        "subwords": model.exported / "source.spm",
        "prompt": model.prompt,
        "ending": model.ending,
        "source": source,
        "output": output,
        "one_at_a_time": work.one_at_a_time,
    }


def translate_ctranslate2(
    bench: Bench, work: Work, source: Path, output: Path, tuned: Settings
) -> Finished:
    job = ctranslate2_job(bench, work, source, output, tuned)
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
    flags = as_flags(
        settings | work.search(model_named(bench, work.model)) | multi30k.subwords(bench)
    )
    return bench.run_python(
        ["-m", "onmt.bin.translate", *flags], output.with_suffix(".log"), best_blas(bench)
    )
