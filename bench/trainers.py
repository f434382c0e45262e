"""Trains with ours, OpenNMT-py or Eole, from the same settings."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .arithmetic import best_blas
from .bench import Bench, Result
from .process import Attendant, Finished, Settings, as_flags, run

# The line that all three log: mean tokens in a batch, and tokens a second.
STEP_LINE = re.compile(r"Step +\d+/.* bsz: *\d+/ *(\d+)/ *\d+; *(\d+)/ *(\d+) tok/s")

SAVES_NOTHING: Settings = {"keep_checkpoint": 0}


@dataclass(frozen=True)
class Trained(Finished):
    """One of our runs."""

    prefix: Path

    def records(self, event: str) -> list[Result]:
        lines = Path(f"{self.prefix}.metrics.jsonl").read_text("utf-8").splitlines()
        return [record for record in map(json.loads, lines) if record["event"] == event]

    def checkpoint(self) -> Path:
        return Path(f"{self.prefix}_step_{self.records('train')[-1]['step']}.safetensors")


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def config_flags(folder: Path, settings: Settings) -> list[str]:
    """The corpora join the text of the file named `config`, if any; flags override that file."""
    flags = dict(settings)
    text = flags["config"].read_text("utf-8") if "config" in flags else ""
    flags["config"] = folder / "config.yaml"
    flags["config"].write_text(f"{text}data: {json.dumps(flags.pop('data'))}\n", "utf-8")
    return as_flags(flags)


def train_ours(
    bench: Bench, folder: Path, settings: Settings, attend: Attendant | None = None
) -> Trained:
    prefix = emptied(folder) / "model"
    own = bench.placement | {"save_model": prefix}
    flags = config_flags(folder, SAVES_NOTHING | own | settings)
    finished = run([bench.program("onmt_train"), *flags], folder / "log", attend=attend)
    return Trained(finished.log_path, finished.resident_bytes, prefix)


def peer_settings(bench: Bench) -> Settings:
    # A process that loads data would only take a core from the products.
    return SAVES_NOTHING | {"gpu_ranks": [0] if bench.gpu else [], "num_workers": 2 * bench.gpu}


def train_opennmt(
    bench: Bench, folder: Path, settings: Settings, attend: Attendant | None = None
) -> Finished:
    own = peer_settings(bench) | {"save_model": emptied(folder) / "model"}
    flags = config_flags(folder, own | settings)
    return bench.run_python(
        ["-m", "onmt.bin.train", *flags], folder / "log", best_blas(bench), attend
    )


def train_eole(bench: Bench, folder: Path, settings: Settings) -> Finished:
    """Eole has the same options as the reference recipe, but in sections."""

    def pick(names: str) -> Settings:
        return {name: settings[name] for name in names.split()}

    config = pick("data transforms src_vocab share_vocab seed report_every")
    config["transforms_configs"] = {
        "sentencepiece": pick("src_subword_model tgt_subword_model"),
        "filtertoolong": pick("src_seq_length tgt_seq_length"),
    }
    config["model"] = {
        **pick("layers heads hidden_size transformer_ff share_embeddings share_decoder_embeddings"),
        "architecture": "transformer",
        "embeddings": pick("word_vec_size") | {"position_encoding_type": "SinusoidalInterleaved"},
    }
    config["training"] = {
        **peer_settings(bench),
        **pick("train_steps bucket_size batch_type batch_size normalization label_smoothing"),
        **pick("optim learning_rate warmup_steps decay_method adam_beta2 max_grad_norm"),
        **pick("dropout attention_dropout"),
        "model_path": emptied(folder) / "model",
        "param_init_method": "xavier_uniform",
        "compute_dtype": "fp32",
        "self_attn_backend": "pytorch",
        "log_attention_entropy": False,
    }
    path = folder / "config.yaml"
    path.write_text(json.dumps(config, indent=1, default=str), "utf-8")
    command = ["-m", "eole.bin.main", "train", "-config", str(path)]
    return bench.run_python(command, folder / "log", best_blas(bench))
