"""The text for config/big.yaml: real, if the pack has any, and else generated.

As a program, it adds to the pack as much of a folder's NAME.en and NAME.de files as fits.
"""

import argparse
import gzip
import json
import math
import random
import sys
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path

from ..corpora import sentence_lengths
from ..process import BenchError
from .check import PACK

Pair = tuple[str, str]

LANGUAGES = ("en", "de")
PACKED = PACK / "text.json.gz"
PACK_BYTES = 48 * 2**20  # With the tree, that is well under the 64 MiB that may travel.
FEWEST_PAIRS = 1000


def read_pairs(folder: Path) -> Iterator[Pair]:
    for source in sorted(folder.glob("*.en")):
        target = source.with_suffix(".de")
        if not target.exists():
            continue
        with source.open("rb") as sources, target.open("rb") as targets:
            try:
                for pair in zip(sources, targets, strict=True):
                    yield pair[0].decode().strip(), pair[1].decode().strip()
            except UnicodeDecodeError:
                raise BenchError(f"{source} or {target} is not UTF-8") from None
            except ValueError:
                raise BenchError(
                    f"{source} and {target} differ in their numbers of lines"
                ) from None


def compressed_part(folder: Path, room: int) -> bytes:
    """Every n-th pair, with the smallest n that is seen to fit."""
    if not folder.is_dir():
        raise BenchError(f"there is no folder {folder}")
    size = sum(path.stat().st_size for end in LANGUAGES for path in folder.glob(f"*.{end}"))
    stride = max(size // (3 * room), 1)  # gzip leaves about a third of such text.
    while True:
        pairs = list(islice(read_pairs(folder), 0, None, stride))
        packed = gzip.compress(json.dumps(pairs, ensure_ascii=False).encode(), mtime=0)
        if len(packed) <= room:
            break
        stride = math.ceil(stride * len(packed) / room)
    if len(pairs) < FEWEST_PAIRS:
        raise BenchError(
            f"{folder} has {len(pairs)} pairs in files named NAME.en and NAME.de, "
            f"and the check needs {FEWEST_PAIRS}"
        )
    return packed


def generated(count: int, words: int) -> list[Pair]:
    """Made-up words of falling frequency."""
    draw = random.Random(1)
    syllables = [first + second for first in "bcdfghjklmnprstvwz" for second in "aeiou"]
    frequencies = list(accumulate(1 / (rank + words / 20) for rank in range(words)))
    source, target = (
        ["".join(draw.choices(syllables, k=draw.randint(2, 4))) for _ in range(words)]
        for _ in LANGUAGES
    )

    def line(lexicon: list[str], length: int) -> str:
        return " ".join(draw.choices(lexicon, cum_weights=frequencies, k=length))

    return [(line(source, one), line(target, other)) for one, other in sentence_lengths(count)]


def real() -> list[Pair]:
    """The pack's pairs in a fixed random order; none if it has no text."""
    if not PACKED.exists():
        return []
    pairs = [
        (source, target) for source, target in json.loads(gzip.decompress(PACKED.read_bytes()))
    ]
    random.Random(1).shuffle(pairs)
    return pairs


def write_sets(folder: Path, pairs: list[Pair], held_out: int) -> None:
    """In the files that the recipe names."""
    folder.mkdir(parents=True)
    sets = {"valid": pairs[:held_out], "test": pairs[held_out : 2 * held_out]}
    for name, own in (sets | {"train": pairs[2 * held_out :]}).items():
        for side, language in enumerate(LANGUAGES):
            lines = "".join(pair[side] + "\n" for pair in own)
            (folder / f"{name}.{language}").write_text(lines, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Adds text to the pack that `make gpu-pack` made.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    libraries = PACK / "libraries.tar.gz"
    if not libraries.exists():
        parser.error(f"there is no pack; run make gpu-pack TEXT={folder}")
    try:
        PACKED.write_bytes(compressed_part(folder, PACK_BYTES - libraries.stat().st_size))
    except BenchError as error:
        sys.exit(f"GPU pack: {error}")
    print(f"Packed {len(real())} pairs from {folder}")


if __name__ == "__main__":
    main()
