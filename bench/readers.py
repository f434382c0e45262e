"""Exports a model, and compares what its real reader makes of it with what we make of the model.

Run it with the peers' Python. Flags that it does not know are the model's, such as -src_lang.
"""

import argparse
import json
import os
import re
import socket
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from .bench import ROOT
from .process import run

AT_ONCE = 50


@dataclass(frozen=True)
class Trial:
    programs: Path
    work: Path
    model: Path
    flags: list[str]
    sources: list[str]
    targets: list[str]
    tokens: int  # The longest translation.

    def ours(self, program: str, *words: str | Path) -> None:
        command = [self.programs / program, "-model", self.model, *self.flags, *words]
        run(command, self.work / f"{program}.log")

    def export(self, kind: str, *flags: str) -> Path:
        self.ours("onmt_release_model", "-format", kind, "-output", self.work / kind, *flags)
        return self.work / kind

    def file_of(self, name: str) -> Path:
        lines = self.sources if name == "sources" else self.targets
        (self.work / name).write_text("".join(line + "\n" for line in lines), "utf-8")
        return self.work / name

    def greedy_flags(self) -> list[str]:
        limits = ["-min_length", "0", "-max_length", str(self.tokens), "-max_length_ratio", "0"]
        return ["-src", str(self.file_of("sources")), "-beam_size", "1", *limits]

    def our_output(self, *words: str | Path) -> list[str]:
        self.ours("onmt_translate", *words, "-verbatim", "-output", self.work / "ours")
        return read_lines(self.work / "ours")


# A reader gives its greedy translations and, if it can, its score for each target.
Reading = tuple[list[str], list[float]]


def read_lines(path: Path) -> list[str]:
    return path.read_text("utf-8").removesuffix("\n").split("\n")


def read_with_opennmt(trial: Trial) -> Reading:
    from onmt.bin.translate import _get_parser
    from onmt.inference_engine import InferenceEnginePY
    from onmt.inputters.dynamic_iterator import build_dynamic_dataset_iter
    from onmt.utils.parse import ArgumentParser

    # A .pt holds no subword model, so the model's flags must name it.
    flags = [*trial.flags, "-model", str(trial.export("opennmt-py")), *trial.greedy_flags()]
    flags += ["-tgt", str(trial.file_of("targets")), "-output", str(trial.work / "theirs")]
    options = _get_parser().parse_args(flags)
    ArgumentParser.validate_translate_opts(options)
    ArgumentParser._get_all_transform_translate(options)
    ArgumentParser._validate_transforms_opts(options)
    ArgumentParser.validate_translate_opts_dynamic(options)
    with patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"):
        engine = InferenceEnginePY(options)
    # In 3.5.1, scoring passes an argument that the search does not take.
    search = engine.translator.translate_batch
    engine.translator.translate_batch = lambda batch, attn_debug, **_: search(batch, attn_debug)
    pairs = build_dynamic_dataset_iter(options, engine.transforms_cls, engine.vocabs, task="infer")
    scores = [row[0] for row in engine.translator._score(pairs)]
    return [best[0] for best in engine.infer_file()[1]], scores


def read_with_transformers(trial: Trial) -> Reading:
    import torch
    import transformers

    folder = trial.export("huggingface")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model, loaded = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        folder, output_loading_info=True
    )
    if any(loaded.values()):
        sys.exit(f"transformers did not load {folder} as it is: {loaded}")
    example = re.search(r'tokenizer\(\[(".*)Your text\.', (folder / "README.md").read_text("utf-8"))
    prompt = json.loads(example[1] + '"') if example else ""

    settings = model.generation_config
    start = [] if settings.forced_bos_token_id is None else [settings.forced_bos_token_id]
    longest = 1 + len(start) + trial.tokens + (settings.forced_eos_token_id is not None)
    count = len(trial.sources)
    outputs, scores = [""] * count, [0.0] * count
    order = sorted(range(count), key=lambda index: len(trial.sources[index]))
    for first in range(0, count, AT_ONCE):
        chosen = order[first : first + AT_ONCE]
        lines = [prompt + trial.sources[index] for index in chosen]
        batch = tokenizer(lines, padding=True, return_tensors="pt")
        written = model.generate(**batch, num_beams=1, min_length=0, max_length=longest)
        texts = tokenizer.batch_decode(written, skip_special_tokens=True)

        targets = [trial.targets[index] for index in chosen]
        pieces = tokenizer(text_target=targets, add_special_tokens=False)["input_ids"]
        rows = [torch.tensor([*start, *row, settings.eos_token_id]) for row in pieces]
        labels = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        if hasattr(model, "final_logits_bias"):  # We score a piece that we cannot write as <unk>.
            ruled_out = model.final_logits_bias[0, labels.clamp(min=0)] < -1000
            labels[ruled_out & (labels >= 0)] = tokenizer.unk_token_id
        shifted = labels.roll(1, 1).clamp(min=0)
        shifted[:, 0] = settings.decoder_start_token_id
        with torch.no_grad():
            logits = model(**batch, decoder_input_ids=shifted).logits
        for index, text, row, wanted in zip(chosen, texts, logits, labels, strict=True):
            outputs[index] = " ".join(text.splitlines())
            loss = torch.nn.functional.cross_entropy(row.double(), wanted, reduction="sum")
            scores[index] = -loss.item()
    return outputs, scores


def read_with_argos(trial: Trial) -> Reading:
    """Whole lines go in, so that Argos also finds the sentences. It has no network meanwhile."""
    home = {f"XDG_{kind}_HOME": str(trial.work / kind) for kind in ("DATA", "CACHE", "CONFIG")}
    os.environ.update(home, ARGOS_BEAM_SIZE="1", ARGOS_COMPUTE_TYPE="float32")
    languages = {"-src_lang": "en", "-tgt_lang": "de"}
    path = trial.export(
        "argos", *(f"{k}={v}" for k, v in languages.items() if k not in trial.flags)
    )
    with patch.object(socket.socket, "connect", side_effect=OSError("offline")):
        from argostranslate import package, translate

        for earlier in package.get_installed_packages():
            package.uninstall(earlier)
        translate.installed_translates.clear()  # It would go on using the earlier model.
        package.install_from_path(path)
        (installed,) = package.get_installed_packages()
        reader: Any = translate.get_translation_from_codes(installed.from_code, installed.to_code)
        return [reader.hypotheses(line, 1)[0].value for line in trial.sources], []


READERS: dict[str, Callable[[Trial], Reading]] = {
    "opennmt-py": read_with_opennmt,
    "huggingface": read_with_transformers,
    "argos": read_with_argos,
}


def compare(kind: str, trial: Trial) -> list[str]:
    """How many translations are equal, outer spaces aside, and the largest score gap."""
    theirs, their_scores = READERS[kind](trial)
    ours = trial.our_output(*trial.greedy_flags())
    (trial.work / "theirs").write_text("".join(line + "\n" for line in theirs), "utf-8")
    (trial.work / "ours").rename(trial.work / "ours.greedy")
    count = sum(a.strip() == b.strip() for a, b in zip(ours, theirs, strict=True))
    equal = f"{count:,} of {len(ours):,} ({len(set(ours)):,} distinct)"
    if not their_scores:
        return [equal, ""]
    pairs: list[str | Path] = ["-src", trial.file_of("sources"), "-tgt", trial.file_of("targets")]
    scores = map(float, trial.our_output(*pairs, "-score_only"))
    return [equal, f"{max(abs(a - b) for a, b in zip(scores, their_scores, strict=True)):.5f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("format", choices=READERS)
    for name in ("model", "source", "target"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--work", type=Path, help="a folder to keep the export and the outputs in")
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--tokens", type=int, default=100, help="the longest translation")
    given, flags = parser.parse_known_args()
    sources, targets = (read_lines(path)[: given.lines] for path in (given.source, given.target))
    with tempfile.TemporaryDirectory() as temporary:
        work = given.work or Path(temporary)
        trial = Trial(given.bin, work, given.model, flags, sources, targets, given.tokens)
        equal, gap = compare(given.format, trial)
    print(f"Greedy output is equal on {equal}")
    if gap:
        print(f"Scores differ by at most {gap}")


if __name__ == "__main__":
    main()
