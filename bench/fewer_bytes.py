"""What each setting that saves memory costs: in validation perplexity, and in time an update.

Each runs beside its full-precision counterpart, on the same batches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from . import multi30k
from .bench import Bench
from .findings import Finding, suite_of_findings
from .memory import LORA, PROJECTIONS
from .models import downloaded
from .process import Settings
from .tables import with_spread
from .trainers import Trained, train_ours
from .training import speed_after_warm_up

BF16: Settings = {"model_dtype": "bf16"}
# Glorot makes a table of embeddings far smaller than the other matrices.
LARGER_EMBEDDINGS: Settings = {"embedding_init_std": 0.088}


@dataclass(frozen=True)
class Setting:
    title: str
    settings: Settings
    counterpart: str = ""  # In full precision.
    timed_against: str = ""  # The same arithmetic, with Adam and master weights.
    most_time: float = 1.15
    models: tuple[str, ...] = ("reference", "t5-small")


# Adafactor's steps are relative to each tensor's size, so it takes a larger rate.
ADAFACTOR_RATES = {"reference": 12, "t5-small": 0.001}
SETTINGS = {
    "adam": Setting("Adam", {}),
    "adamw8bit": Setting("`adamw8bit`", {"optim": "adamw8bit"}, "adam", "adam"),
    "adafactor": Setting("`adafactor`", {"optim": "adafactor"}, "adam", "adam"),
    "adam-larger": Setting("Adam", LARGER_EMBEDDINGS, models=("reference",)),
    "adafactor-larger": Setting(
        "`adafactor`, and larger embeddings on both sides",
        LARGER_EMBEDDINGS | {"optim": "adafactor", "learning_rate": 10},
        "adam-larger",
        models=("reference",),
    ),
    "bf16": Setting("bf16, with master weights", BF16, models=("t5-small",)),
    "no-master": Setting(
        "bf16, `master_weights: false`", BF16 | {"master_weights": False}, "adam", "bf16"
    ),
    "lora": Setting("LoRA", LORA | {"learning_rate": 0.001}, models=("t5-small",)),
    "quantized": Setting(
        "LoRA, `quant_layers`",
        LORA | {"learning_rate": 0.001, "quant_layers": PROJECTIONS},
        "lora",
        "lora",
        most_time=1.3,
        models=("t5-small",),
    ),
}
UPDATES = {"reference": 3000, "t5-small": 40}


def recipe(bench: Bench, model: str) -> Settings:
    source, target = (str(multi30k.text(bench, f"val.{side}")) for side in ("en", "de"))
    settings = multi30k.recipe(bench, "reference")
    settings["data"] |= {"valid": {"path_src": source, "path_tgt": target}}
    if model == "reference":
        return settings
    kept = ("data", "seed", "batch_type", "normalization", "optim")
    return {name: settings[name] for name in kept} | {
        "train_from": downloaded(bench, f"google-t5/{model}")[0],
        "src_lang": "en",
        "tgt_lang": "de",
        "batch_size": 512,
        "learning_rate": 0.0003,
        "decay_method": "none",
    }


def train(bench: Bench, model: str, name: str, changes: Settings) -> Trained:
    settings = recipe(bench, model) | SETTINGS[name].settings | changes
    if name == "adafactor":
        settings["learning_rate"] = ADAFACTOR_RATES[model]
    return train_ours(bench, bench.work / "fewer-bytes" / model / name, settings)


def perplexities(model: str, bench: Bench) -> Iterator[Finding]:
    updates = bench.sized(UPDATES[model] * bench.scale, 2)
    found = {}
    for name, setting in SETTINGS.items():
        if name == "bf16" or model not in setting.models:
            continue
        trained = train(bench, model, name, {"train_steps": updates, "valid_steps": updates})
        found[name] = trained.records("valid")[-1]["ppl"]
        if full := found.get(setting.counterpart):
            figure = f"{found[name]:.2f}, against {full:.2f}: {found[name] / full - 1:+.1%}"
            yield f"{model}, {updates} updates: perplexity with {setting.title}", figure, "+3%"


def times(bench: Bench) -> Iterator[Finding]:
    """With small batches, in which the optimiser's share is large."""
    data = {"data": multi30k.recipe(bench, "reference")["data"]}  # With no validation.
    short = data | {"train_steps": 4, "report_every": 1, "batch_size": 1024}
    rounds = [
        {
            name: speed_after_warm_up(train(bench, "t5-small", name, short))["speed"]
            for name, setting in SETTINGS.items()
            if "t5-small" in setting.models
        }
        for _ in range(bench.rounds)
    ]
    for name, setting in SETTINGS.items():
        if setting.timed_against:
            ratios = [speeds[setting.timed_against] / speeds[name] for speeds in rounds]
            what = f"t5-small: time of an update with {setting.title}"
            yield what, with_spread(ratios), f"{setting.most_time}x"


SUITE = suite_of_findings(
    "Fewer bytes a weight",
    {model: partial(perplexities, model) for model in UPDATES} | {"time": times},
)
