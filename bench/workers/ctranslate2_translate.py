"""Translates a file with CTranslate2, and times what onmt_translate -report_time does."""

import json
import sys
import time
from pathlib import Path
from typing import Any


def main(job: dict[str, Any]) -> None:
    if job["translator"]["device"] == "cpu":
        # Only its converters use these, which would add to its resident size. A GPU needs the
        # CUDA libraries that PyTorch loads.
        sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2
    import sentencepiece

    translator = ctranslate2.Translator(**job["translator"])
    subwords = sentencepiece.SentencePieceProcessor(job["subwords"])

    start = time.perf_counter()
    lines = Path(job["source"]).read_text("utf-8").splitlines()
    source_tokens = tokens = 0
    with Path(job["output"]).open("w", encoding="utf-8") as output:
        for request in [[line] for line in lines] if job["one_at_a_time"] else [lines]:
            pieces = subwords.encode(
                [job["prompt"] + line for line in request], out_type=str, num_threads=1
            )
            pieces = [each + job["ending"] for each in pieces]
            results = translator.translate_batch(pieces, **job["search"])
            best = [result.hypotheses[0] for result in results]
            known = [[piece for piece in each if piece != "<unk>"] for each in best]
            print(*subwords.decode(known, num_threads=1), sep="\n", file=output)
            source_tokens += sum(map(len, pieces))
            tokens += sum(map(len, best))
    seconds = time.perf_counter() - start
    print(f"Total translation time (s): {seconds:.3f}")
    print(f"Tokens per second: {tokens / seconds:.1f}")
    print(f"Source tokens: {source_tokens}")


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
