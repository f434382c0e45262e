"""Trains a tiny model of each kind that can be exported, and has the real reader check it.

Run it with the peers' Python. The text is the generated sample.
"""

import argparse
import shlex
from dataclasses import dataclass
from pathlib import Path

from .bench import ROOT
from .process import run
from .readers import READERS, Trial, compare, read_lines
from .tables import table

SAMPLE = ROOT / "data/sample"
FOLDERS = ROOT / "tests/fixtures/huggingface"


@dataclass(frozen=True)
class Case:
    formats: str
    training: str = ""
    text: str = ""  # Flags that the export and translation take too.
    parent: str = ""


T5 = (
    "-layer_norm rms -position_encoding false -max_relative_positions 16 -share_relative_bias "
    "-relative_positions_buckets 8 -scale_attention false -add_generator_bias false"
)
POST_NORM = "-post_norm -learning_rate 0.3"
BART = "-embedding_norm -norm_eps 1e-5 -add_qkvbias -add_ffnbias -pos_ffn_activation_fn gelu"
TOKENIZER = (
    "-transforms onmt_tokenize -src_subword_type bpe -tgt_subword_type bpe "
    "-src_onmttok_kwargs {0} -tgt_onmttok_kwargs {0}"
).format(shlex.quote("{'mode': 'aggressive', 'joiner_annotate': True, 'case_markup': True}"))
LORA = "-lora_layers linear_query linear_values final_linear w_1 w_2 -lora_embedding -lora_rank 8"
WORDS = "-update_vocab -reset_optim all -src_vocab words"
NLLB = "-src_lang eng_Latn -tgt_lang deu_Latn"
ALL = "opennmt-py huggingface argos"

CASES = {
    "Default architecture": Case(ALL),
    "Untied, with biases": Case(
        ALL, "-share_embeddings false -share_decoder_embeddings false -add_qkvbias -add_ffnbias"
    ),
    "Byte fallback and a tag": Case(
        "huggingface argos",
        "-subword_byte_fallback -learn_subwords_size 700",
        "-transforms sentencepiece prefix -src_prefix <2de>",
    ),
    "Rotary, RMS norm, gate, grouped heads": Case(
        "opennmt-py",
        "-position_encoding false -max_relative_positions -1 -layer_norm rms -num_kv 2 "
        "-pos_ffn_activation_fn silu -add_generator_bias false",
    ),
    "Shaw positions": Case(
        "opennmt-py argos", "-position_encoding false -max_relative_positions 8"
    ),
    "onmt_tokenize with case markup": Case("opennmt-py", text=TOKENIZER),
    "Post-norm": Case(
        "huggingface", f"{POST_NORM} -norm_eps 1e-5 -position_encoding_type SinusoidalMarian"
    ),
    "As BART": Case("huggingface", f"{BART} {POST_NORM} -position_encoding_type Learned"),
    "As mBART": Case("huggingface", BART),
    "As T5": Case("huggingface", T5),
    "Marian, tuned": Case("huggingface argos", WORDS, "-tgt_lang deu", "marian"),
    "M2M100, tuned": Case("huggingface", "", "-src_lang en -tgt_lang de", "m2m100"),
    "NLLB, LoRA": Case("huggingface argos", LORA, NLLB, "nllb"),
    "NLLB, tuned, with words": Case("huggingface", WORDS, NLLB, "nllb"),
    "BART, LoRA, with words": Case("huggingface", f"{LORA} {WORDS}", "", "bart"),
    "T5, LoRA, with words": Case("huggingface", f"{LORA} {WORDS}", "-tgt_lang de", "t5"),
    "mT5, tuned": Case("huggingface argos", "", "", "mt5"),
    "MADLAD, tuned": Case("huggingface", "", "-tgt_lang de", "madlad"),
}


def train(programs: Path, work: Path, case: Case) -> tuple[Path, list[str]]:
    """The checkpoint, and the flags that say how its text is cut."""
    corpus = f"{{sample: {{path_src: {SAMPLE}/train.en, path_tgt: {SAMPLE}/train.de}}}}"
    # The fixtures' weights are random, and more tuning makes them say the same to every line.
    steps = 10 if case.parent else 300
    config = f"data: {corpus}\nseed: 1\ntrain_steps: {steps}\nsave_model: m\noverwrite: true\n"
    flags = shlex.split(case.text)
    if case.parent:
        config += f"train_from: {FOLDERS / case.parent}\nlearning_rate: 0.005\nbatch_size: 32\n"
        (work / "words").write_text("Nachbar\t9\ngarden\t9\n{\t9\n", "utf-8")
    else:
        config += (
            "extends: tiny\nlayers: 2\nhidden_size: 32\ntransformer_ff: 64\nbatch_size: 512\n"
            "warmup_steps: 100\nlearn_subwords_size: 400\nsrc_vocab: vocabulary\n"
            "share_vocab: true\nshare_embeddings: true\nshare_decoder_embeddings: true\n"
        )
        for side in ("src", "tgt"):
            flags += [f"-{side}_subword_model", str(work / "subwords")]
        flags += [] if "-transforms" in flags else ["-transforms", "sentencepiece"]
    (work / "run.yaml").write_text(config, "utf-8")
    checkpoint = work / f"m_step_{steps}.safetensors"
    if not checkpoint.exists():
        words = ["-config", "run.yaml", *shlex.split(case.training), *flags]
        run([programs / "onmt_train", *words], work / "train.log", folder=work)
    return checkpoint, flags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench-exports")
    parser.add_argument("--formats", nargs="+", choices=READERS, default=list(READERS))
    parser.add_argument("--only", default="", help="only the models with this in their names")
    parser.add_argument("--lines", type=int, default=1000)
    given = parser.parse_args()
    sources, targets = (read_lines(SAMPLE / f"train.{end}")[: given.lines] for end in ("en", "de"))

    print(table(["Model", "Format", "Equal greedy output", "Largest score difference"], []))
    for number, (name, case) in enumerate(CASES.items()):
        formats = [kind for kind in case.formats.split() if kind in given.formats]
        if given.only not in name or not formats:
            continue
        work = given.work.resolve() / str(number)
        work.mkdir(parents=True, exist_ok=True)
        model, flags = train(given.bin.resolve(), work, case)
        for kind in formats:
            # Argos has no setting for its limit, which counts NLLB's tag too.
            tokens = 256 - (case.parent == "nllb") if kind == "argos" else 60
            trial = Trial(given.bin, work, model, flags, sources, targets, tokens)
            print(f"| {' | '.join([name, kind, *compare(kind, trial)])} |", flush=True)


if __name__ == "__main__":
    main()
