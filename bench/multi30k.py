"""Multi30k, the recipes that are trained on it, and the reference model."""

import os
import shutil
from pathlib import Path

from .bench import ROOT, Bench, note
from .process import BenchError, Settings, as_flags, run
from .trainers import config_flags, train_ours

RECIPE: Settings = {
    "transforms": ["sentencepiece", "filtertoolong"],
    "src_seq_length": 100,
    "tgt_seq_length": 100,
    "share_vocab": True,
    "seed": 1234,
    "bucket_size": 29000,
    "batch_type": "tokens",
    "batch_size": 2048,
    "normalization": "tokens",
    "optim": "adam",
    "learning_rate": 1.0,
    "warmup_steps": 500,
    "decay_method": "noam",
    "adam_beta2": 0.98,
    "max_grad_norm": 0,
    "label_smoothing": 0.1,
    "param_init": 0,
    "param_init_glorot": True,
    "encoder_type": "transformer",
    "decoder_type": "transformer",
    "position_encoding": True,
    "share_embeddings": True,
    "share_decoder_embeddings": True,
    "dropout": [0.1],
    "attention_dropout": [0.1],
    "train_steps": 3000,
}


def shape(layers: int, width: int, heads: int, inner: int) -> Settings:
    sizes = {"hidden_size": width, "word_vec_size": width, "transformer_ff": inner}
    return {"layers": layers, "heads": heads} | sizes


SHAPES = {"reference": shape(3, 128, 4, 512), "base": shape(6, 512, 8, 2048)}
BRIEF_RECIPE = shape(1, 32, 2, 64) | {"bucket_size": 64, "batch_size": 256, "train_steps": 2}


def given(name: str) -> Path | None:
    """A file of the reference data, if there is any."""
    folder = os.getenv("ONMT_TEST_DATA")
    return Path(folder, name).absolute() if folder else None


def text(bench: Bench, name: str) -> Path:
    path = given(f"multi30k/{name}") or ROOT / "data/multi30k" / name
    if not path.exists():
        raise BenchError(f"{path} is missing; run data/get-multi30k.sh, or set ONMT_TEST_DATA")
    return bench.excerpt(path)


def opennmt_model() -> Path | None:
    return given("opennmt-py/multi30k/model.pt")


def subwords(bench: Bench) -> Settings:
    model = given("opennmt-py/multi30k/spm.model") or bench.folder("models") / "spm.model"
    return {"src_subword_model": model, "tgt_subword_model": model}


def recipe(bench: Bench, size: str) -> Settings:
    """The settings of a run, whose vocabulary is made if need be."""
    corpus = {"path_src": str(text(bench, "train.en")), "path_tgt": str(text(bench, "train.de"))}
    folder = bench.folder("models")
    vocabulary = given("opennmt-py/multi30k/vocab.txt") or folder / "vocab.txt"
    data = {"data": {"corpus_1": corpus}, "src_vocab": vocabulary} | subwords(bench)
    if not vocabulary.exists():
        pieces = bench.sized(8000, 200)
        learn: Settings = {"learn_subwords": True, "learn_subwords_size": pieces, "overwrite": True}
        learn |= {name: RECIPE[name] for name in ("transforms", "share_vocab")}
        flags = config_flags(folder, data | learn)
        run([bench.program("onmt_build_vocab"), *flags], folder / "vocabulary.log")
    return RECIPE | bench.sized(SHAPES[size], BRIEF_RECIPE) | data


def released(bench: Bench) -> tuple[Path, Path]:
    """The reference model for us and for CTranslate2. It is trained once, and kept."""
    folder = bench.folder("models")
    ours, theirs = folder / "reference.safetensors", folder / "reference.ctranslate2"

    def release(settings: Settings) -> None:
        run([bench.program("onmt_release_model"), *as_flags(settings)], folder / "release.log")

    if not ours.exists() and opennmt_model():
        release(
            {"model": opennmt_model(), "output": ours, "transforms": "sentencepiece"}
            | subwords(bench)
        )
    if not ours.exists():
        note(f"Training the reference model; see {folder / 'reference/log'}")
        settings = recipe(bench, "reference") | {"keep_checkpoint": 1}
        checkpoint = train_ours(bench, folder / "reference", settings).checkpoint()
        release({"model": checkpoint, "output": ours})
        checkpoint.unlink()
        shutil.rmtree(theirs, ignore_errors=True)
    if not theirs.exists():
        release({"model": ours, "output": theirs, "format": "ctranslate2"})
    return ours, theirs
