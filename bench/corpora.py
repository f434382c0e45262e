"""Generated corpora of random words, whose lengths are exact."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

from .process import Settings

SPECIALS = 4

Lengths = tuple[int, int]


def sentence_lengths(count: int) -> list[Lengths]:
    """Shaped like news text: 28 tokens on average, a long tail, and sides that differ a little."""
    draw = random.Random(1)
    sources = [min(draw.lognormvariate(3.2, 0.5), 120) for _ in range(count)]
    return [(math.ceil(each), math.ceil(each * draw.uniform(0.8, 1.2))) for each in sources]


def write_pairs(stem: Path, lengths: Sequence[Lengths], vocabulary: int) -> dict[str, str]:
    draw = random.Random(1)
    words = [f"w{index}" for index in range(vocabulary - SPECIALS)]
    paths = {}
    for index, side in enumerate(("src", "tgt")):
        path = stem.with_suffix(f".{side}")
        path.write_text(
            "".join(" ".join(draw.choices(words, k=pair[index])) + "\n" for pair in lengths)
        )
        paths[f"path_{side}"] = str(path)
    return paths


def generate(
    folder: Path, vocabulary: int, train: Sequence[Lengths], valid: Sequence[Lengths] = ()
) -> Settings:
    """Writes the corpora and their vocabulary, and returns the settings that name them."""
    folder.mkdir(parents=True, exist_ok=True)
    words = folder / "vocabulary.txt"
    words.write_text("".join(f"w{index}\t1\n" for index in range(vocabulary - SPECIALS)))
    data = {"corpus_1": write_pairs(folder / "train", train, vocabulary)}
    if valid:
        data["valid"] = write_pairs(folder / "valid", valid, vocabulary)
    sizes = {"src_vocab_size": vocabulary, "tgt_vocab_size": vocabulary, "vocab_size_multiple": 1}
    return {"data": data, "src_vocab": words, "tgt_vocab": words} | sizes
