"""Students: beside their teacher, on noisy text, and in Marian's and Firefox's engines.

The models are those of config/multi30k.yaml and config/distil.yaml, which must have been trained.
ONMT_MARIAN names a venv with pymarian and fxtranslate; by default one is installed.
"""

import json
import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from . import multi30k
from .bench import HERE, ROOT, Bench, note
from .documents import Lines, Output, bleu, read, share, translate_with, write
from .findings import Finding, suite_of_findings
from .models import newstest2014
from .process import BenchError, Settings, as_flags, run
from .tables import with_spread
from .trainers import STEP_LINE, train_opennmt, train_ours
from .training import speed_after_warm_up

GREEDY: Settings = {"beam_size": 1, "precision": "int8"}
# As in config/multi30k.yaml.
MUON: Settings = {"optim": "muon", "learning_rate": 1.2, "warmup_steps": 150, "weight_decay": 0.05}
MUON |= {"embedding_init_std": 0.088, "average_decay": 0.002}


def trained(bench: Bench, run_name: str) -> Path:
    if bench.brief:
        return ROOT / "tests/fixtures/marian/student"
    saved = (ROOT / "run" / run_name).glob("model_step_*.safetensors")
    if newest := max(saved, key=lambda path: int(path.stem.split("_")[-1]), default=None):
        return newest
    raise BenchError(f"there is no model in run/{run_name}; config/distil.yaml has the commands")


def test_set(bench: Bench) -> tuple[Lines, Lines]:
    return read(multi30k.text(bench, "test2016.en")), read(multi30k.text(bench, "test2016.de"))


def teacher(bench: Bench) -> Iterator[Finding]:
    source, references = test_set(bench)
    slow: Settings = {"model": trained(bench, "multi30k"), "beam_size": 5, "precision": "fp32"}
    fast = {"model": trained(bench, "distil")} | GREEDY
    rounds = [
        [translate_with(bench, flags, source * bench.sized(4, 1)) for flags in (slow, fast)]
        for _ in range(bench.rounds)
    ]
    theirs, ours = (bleu(bench, output.lines[: len(source)], references) for output in rounds[0])
    yield "BLEU, greedy in int8, against the teacher at beam 5", f"{ours:.2f}; {theirs:.2f}", "-1.0"
    yield (
        "Its speed",
        with_spread([first.seconds / second.seconds for first, second in rounds]),
        "5x",
    )


def mistyped(line: str, chance: random.Random) -> str:
    word = chance.choice([*re.finditer(r"[a-z]{3,}", line)] or [None])
    if word is None:
        return line
    at = chance.randrange(word.start() + 1, word.end() - 1)
    own, following = line[at], line[at + 1]
    slip = chance.choice([following + own, following, own + own + following])
    return line[:at] + slip + line[at + 2 :]


def perturbations() -> dict[str, Callable[[str, str], tuple[str, str]]]:
    """Written apart from the transforms, so that a model cannot have learnt their habits."""
    chance = random.Random(1)

    def titled(line: str) -> str:
        return " ".join(word[:1].upper() + word[1:] for word in line.split())

    def with_span(source: str, target: str) -> tuple[str, str]:
        span = f"{''.join(chance.choices('BDFKQXZ', k=2))}{chance.randrange(10_000)}"
        return f"{span} {source}", f"{span} {target}"

    return {
        "clean": lambda source, target: (source, target),
        "title case": lambda source, target: (titled(source), titled(target)),
        "a typo": lambda source, target: (mistyped(source, chance), target),
        "no final mark": lambda source, target: (source.rstrip("."), target.rstrip(".")),
        "a code": with_span,
    }


def noise(bench: Bench) -> Iterator[Finding]:
    """run/distil-plain is config/distil.yaml with `-transforms sentencepiece`."""
    for name, perturb in perturbations().items():
        source, references = map(list, zip(*map(perturb, *test_set(bench)), strict=True))
        scores = []
        for model in ("distil", "distil-plain"):
            flags = {"model": trained(bench, model), "verbatim": True} | GREEDY
            scores.append(bleu(bench, translate_with(bench, flags, source).lines, references))
        figure = f"{scores[0]:.2f}; {scores[1]:.2f}"
        yield (
            f"BLEU with noise in training, and without: {name}",
            figure,
            "-0.3" * (name == "clean"),
        )


def marian_python(bench: Bench) -> Path | None:
    """pymarian takes a gigabyte, so a brief run does not install it."""
    venv = Path(os.getenv("ONMT_MARIAN") or bench.peers / "marian")
    if not (venv / "bin/pymarian").exists() and not bench.brief:
        note(f"Installing Marian and fxtranslate in {venv}")
        log = bench.peers / "install.log"
        run([sys.executable, "-m", "venv", venv], log)
        run([venv / "bin/pip", "install", "pymarian", "fxtranslate"], log)
    return None if bench.brief else venv / "bin/python"


def exported(bench: Bench, model: Path, kind: str) -> Path:
    folder = bench.folder("students") / f"{model.parent.name}.{kind}"
    flags: Settings = {"model": model, "format": kind, "output": folder}
    if kind == "firefox":
        flags |= {"src": multi30k.text(bench, "val.en"), "tgt": multi30k.text(bench, "val.de")}
    run([bench.program("onmt_release_model"), *as_flags(flags)], folder.with_name("log"))
    return next(folder.glob("model.*"))


def by_peer(bench: Bench, python: Path, model: Path, lines: Lines, job: Settings) -> Output:
    source = write(bench, "source", lines)
    job = job | {"model": model, "vocabulary": model.with_name("vocab.spm"), "source": source}
    job["output"] = source.with_name("peer")
    command = [str(python), str(HERE / "workers/marian_translate.py"), json.dumps(job, default=str)]
    finished = run(command, source.with_name("log"))
    is_timed = job["program"] != "score"
    seconds = finished.number_after("Total translation time (s):") if is_timed else 0
    return Output(read(job["output"]), seconds)


def agreement(bench: Bench) -> Iterator[Finding]:
    if (python := marian_python(bench)) is None:
        return
    source, references = test_set(bench)
    student, target = trained(bench, "distil"), multi30k.text(bench, "test2016.de")
    floats, packed = (exported(bench, student, kind) for kind in ("marian", "firefox"))
    plain: Settings = {"verbatim": True, "precision": "fp32", "beam_size": 1}
    scores = by_peer(bench, python, floats, source, {"program": "score", "target": target}).lines
    text = by_peer(bench, python, floats, source, {"program": "marian", "batch": 32}).lines
    for name, model in (("the student", student), ("its export, read back", floats)):
        flags = plain | {"model": model}
        ours = translate_with(bench, flags | {"tgt": target, "score_only": True}, source).lines
        gap = max(abs(float(own) - float(other)) for own, other in zip(ours, scores, strict=True))
        yield f"Marian against {name}: the largest gap in a score", f"{gap:.5f}", "0.001"
        same = [*map(str.__eq__, translate_with(bench, flags, source).lines, text)]
        yield "Equal greedy translations", share(same), "99%"
    outputs = [by_peer(bench, python, packed, source, {"program": "fxtranslate"})]
    outputs += [
        translate_with(bench, plain | {"model": each}, source) for each in (student, packed)
    ]
    figures = "; ".join(f"{bleu(bench, output.lines, references):.2f}" for output in outputs)
    yield "BLEU of fxtranslate; of the student; of Firefox's file, read back", figures, "0.5 apart"


def tiny_model(bench: Bench) -> Path:
    """Firefox's tiny shape with 32,000 pieces, trained until its lines have natural lengths."""
    folder = bench.folder("models") / "student-tiny"
    if kept := next(folder.glob("model_step_*.safetensors"), None):
        return kept
    sides = {"path_src": "en", "path_tgt": "de"}
    captions = {key: str(multi30k.text(bench, f"train.{side}")) for key, side in sides.items()}
    news = {key: str(newstest2014(bench, side)) for key, side in sides.items()}
    settings: Settings = {"extends": "student-tiny", "transforms": ["sentencepiece"], "seed": 1}
    settings["data"] = {"captions": captions, "news": news | {"weight": 0.01}}
    settings |= {"src_subword_model": folder / "subwords.model", "src_vocab": folder / "vocab.txt"}
    settings |= {"learn_subwords_size": 32_000, "src_seq_length": 64, "tgt_seq_length": 64}
    settings |= {"optim": "adam", "learning_rate": 0.1, "warmup_steps": 60, "train_steps": 200}
    settings |= {"batch_size": 512, "accum_count": 1, "keep_checkpoint": 1}
    return train_ours(bench, folder, settings).checkpoint()


def speed(bench: Bench) -> Iterator[Finding]:
    """By characters written, since the engines' translations differ a little."""
    if (python := marian_python(bench)) is None:
        return
    source, model = test_set(bench)[0], tiny_model(bench)
    floats, packed = (exported(bench, model, kind) for kind in ("marian", "firefox"))
    peers: dict[str, tuple[Path, Settings]] = {"fxtranslate": (packed, {"program": "fxtranslate"})}
    for kind in ("float32", "intgemm8", "packed8avx2"):
        converted = floats.with_name(f"{kind}.bin")
        command = [python, "-m", "pymarian", "convert", "-f", floats, "-t", converted, "-g", kind]
        run(list(map(str, command)), bench.folder("students") / "log")
        for batch in (32, 128):
            peers[f"Marian in {kind}, batch {batch}"] = (
                converted,
                {"program": "marian", "batch": batch},
            )

    def rate(output: Output) -> float:
        return sum(map(len, output.lines)) / output.seconds

    def of_peer(name: str) -> float:
        return rate(by_peer(bench, python, peers[name][0], source, peers[name][1]))

    first = {name: of_peer(name) for name in peers}
    note(f"  {first}")
    for name in ("fxtranslate", max([*peers][1:], key=first.__getitem__)):
        ours = {"model": packed} | GREEDY
        rounds = [
            (rate(translate_with(replace(bench, threads=1), ours, source)), of_peer(name))
            for _ in range(bench.rounds)
        ]
        ratio = with_spread([own / other for own, other in rounds])
        figure = f"{ratio} its {median(other for _, other in rounds):,.0f} characters/s"
        yield f"Firefox's tiny shape on one core, against {name}", figure, "1.5x"
    for converted in floats.parent.glob("*.bin"):
        converted.unlink()


def learning(bench: Bench) -> Iterator[Finding]:
    """The reference model, to the validation perplexity that OpenNMT-py has after 3,000 updates.

    The peer's time is scaled up from its first updates. Ours includes starting and validating.
    """
    goal, updates = bench.sized(21.2, 1e9), multi30k.RECIPE["train_steps"]
    settings = multi30k.recipe(bench, "reference")
    every = bench.sized(20, 1)
    sample = settings | {"train_steps": 3 * every, "report_every": every}
    theirs = train_opennmt(bench, bench.work / "students/peer", sample)
    their_tokens = median(int(found[0]) for found in STEP_LINE.findall(theirs.log))
    their_seconds = updates * their_tokens / speed_after_warm_up(theirs)["speed"]

    source, target = (str(multi30k.text(bench, f"val.{side}")) for side in ("en", "de"))
    settings["data"] |= {"valid": {"path_src": source, "path_tgt": target}}
    settings |= MUON | dict.fromkeys(("train_steps", "valid_steps"), bench.sized(880, 2))
    settings |= {"dropout": [0.05], "attention_dropout": [0]}  # Four epochs need little.
    began = time.perf_counter()
    reached = train_ours(bench, bench.work / "students/muon", settings).records("valid")[-1]["ppl"]
    seconds = time.perf_counter() - began
    ratio = f"{their_seconds / seconds:.1f}x" if reached <= goal else "not reached"
    figure = f"{ratio}: {reached:.2f} in {seconds:.0f} s, against {their_seconds:.0f} s"
    yield "Sooner than OpenNMT-py to its last perplexity, with Muon", figure, "6x"


PARTS = {part.__name__: part for part in (learning, teacher, noise, agreement, speed)}
SUITE = suite_of_findings("Students", PARTS)
