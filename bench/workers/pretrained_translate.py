"""Runs BART with CTranslate2 or `transformers`, and times what onmt_translate -report_time does."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = dict[str, Any]
Translate = Callable[[list[str]], list[str]]


def load_ctranslate2(job: Job) -> Translate:
    if job["device"] == "cpu":
        # Only its converters use these, which would add to its resident size.
        sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(f"{job['model']}/tokenizer.json")
    translator = ctranslate2.Translator(
        job["exported"],
        device=job["device"],
        compute_type="float32" if job["device"] == "cpu" else "float16",
        intra_threads=job["threads"],
    )

    def translate(lines: list[str]) -> list[str]:
        results = translator.translate_batch(
            [encoded.tokens for encoded in tokenizer.encode_batch(lines)],
            target_prefix=[["<s>"]] * len(lines),
            beam_size=job["beam_size"],
            min_decoding_length=job["tokens"] + 1,
            max_decoding_length=job["tokens"] + 1,
        )
        ids = [list(map(tokenizer.token_to_id, result.hypotheses[0])) for result in results]
        return list(tokenizer.decode_batch(ids))

    return translate


def load_transformers(job: Job) -> Translate:
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"])
    dtype = torch.float32 if job["device"] == "cpu" else torch.float16
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job["model"], dtype=dtype)
    model.to(job["device"])
    for weight in model.parameters():
        weight.sum().item()  # Its weights are mapped, and reading them is part of loading.

    def translate(lines: list[str]) -> list[str]:
        ids = model.generate(
            **tokenizer(lines, padding=True, return_tensors="pt").to(job["device"]),
            num_beams=job["beam_size"],
            min_length=job["tokens"] + 2,  # With the start marker and <s>.
            max_length=job["tokens"] + 2,
            forced_eos_token_id=None,
            no_repeat_ngram_size=0,
        )
        return list(tokenizer.batch_decode(ids, skip_special_tokens=True))

    return translate


def main(job: Job) -> None:
    translate = (load_ctranslate2 if job["program"] == "CTranslate2" else load_transformers)(job)
    start = time.perf_counter()
    lines = Path(job["src"]).read_text("utf-8").splitlines()
    with Path(job["output"]).open("w", encoding="utf-8") as output:
        for first in range(0, len(lines), job["batch_size"]):
            for line in translate(lines[first : first + job["batch_size"]]):
                print(" ".join(line.splitlines()).strip(), file=output)
    print(f"Total translation time (s): {time.perf_counter() - start:.3f}")


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
