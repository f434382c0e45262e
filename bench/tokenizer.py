"""Compares onmt_tokenize with pyonmttok, both ways: the share of equal lines, and the speed.

Run it with the peers' Python. Each detokeniser is given pyonmttok's tokens.
"""

import argparse
import random
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pyonmttok

from .bench import ROOT
from .process import Settings, as_flags, run
from .tables import table

MODES = ("conservative", "aggressive", "char", "space", "none")
SUBWORDS = ("none", "bpe", "sentencepiece")
JOINER: Settings = {"joiner_annotate": True}
SPACER: Settings = {"spacer_annotate": True}
PRESERVE: Settings = {"preserve_placeholders": True, "preserve_segmented_tokens": True}
SEGMENT: Settings = {
    "segment_numbers": True,
    "segment_case": True,
    "segment_alphabet_change": True,
    "segment_alphabet": ["Han", "Thai"],
}
SETTINGS: list[Settings] = [
    JOINER,
    SPACER,
    {},
    JOINER | PRESERVE | SEGMENT,
    SPACER | PRESERVE | SEGMENT | {"spacer_new": True, "allow_isolated_marks": True},
    JOINER | {"joiner_new": True, "joiner": "@@", "no_substitution": True},
    JOINER | {"support_prior_joiners": True, "segment_case": True},
    {"with_separators": True},
    JOINER | PRESERVE | {"case_markup": True, "soft_case_regions": True},
    SPACER | {"case_markup": True, "lang": "tr"},
]

# What the random lines are made of: each kind of character that some rule looks at.
FRAGMENTS = [
    *"abcdeABCDE0123456789.,-_'!%@",
    *"        ",
    *"äÉßẞİıǅΣςσЖж漢字々カーあกิ้किा٣ب한²Ⅷ½€😀𝐀",  # noqa: RUF001
    *"▁￭％＃：\u0301\u0308\u00a0\u2009\u3000\u2028\u200d\ufeff\u00ad\x01\x7f",  # noqa: RUF001
    *("the", "House", "NATO", "WiFi", "2,000", "e-mail"),
    *("｟a｠", "｟Tag：1｠", "｟a b｠", "｟", "｠"),  # noqa: RUF001
]


def read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode().removesuffix("\n").split("\n")


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_bytes("".join(line + "\n" for line in lines).encode())
    return path


def squeezed(line: str) -> str:
    """A line as a transform gets it."""
    return re.sub(r"[ \t-\r]+", " ", line).strip(" ")


def random_lines(count: int, seed: int) -> list[str]:
    draw = random.Random(seed)
    return ["".join(draw.choices(FRAGMENTS, k=draw.randint(1, 24))) for _ in range(count)]


def learn_models(text: Path, work: Path, pieces: int) -> dict[str, Path]:
    paths = {"bpe": work / f"merges-{pieces}", "sentencepiece": work / f"spm-{pieces}.model"}
    learners = {
        "bpe": pyonmttok.BPELearner(tokenizer=pyonmttok.Tokenizer("aggressive"), symbols=pieces),
        "sentencepiece": pyonmttok.SentencePieceLearner(vocab_size=pieces, num_threads=2),
    }
    for name, learner in learners.items():
        if not paths[name].exists():
            learner.ingest_file(str(text))
            learner.learn(str(paths[name]))
    return paths


@dataclass
class Tally:
    """Of one mode and direction. A share is that of one text under one setting."""

    shares: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    speedups: list[float] = field(default_factory=list)


def compare(
    arguments: argparse.Namespace,
    texts: dict[str, list[str]],
    kwargs: Settings,
    subwords: Settings,
    tallies: dict[str, Tally],
) -> None:
    work: Path = arguments.work
    key = {"bpe": "bpe_model_path", "sentencepiece": "sp_model_path"}
    model = {key[name]: str(path) for name, path in subwords.items()}
    peer = pyonmttok.Tokenizer(**kwargs, **model)
    flags: Settings = {"src_onmttok_kwargs": kwargs, "output": work / "ours"}
    for name, path in subwords.items():
        flags |= {"src_subword_type": name, "src_subword_model": path}

    source = work / "text"
    for way, convert in (("tokens", peer.tokenize_file), ("text", peer.detokenize_file)):
        theirs = work / f"their.{way}"
        command = [arguments.program, *as_flags(flags | {"input": source, "undo": way == "text"})]
        their_seconds, our_seconds = [], []
        # Detokenising is over in hundredths of a second, so the best of several runs counts.
        for _ in range(3 if way == "text" else 1):
            start = time.perf_counter()
            convert(str(source), str(theirs), tokens_delimiter="\t")
            their_seconds.append(time.perf_counter() - start)
            our_seconds.append(run(command, work / "ours.log").number_after("Seconds:"))
        tallies[way].speedups.append(min(their_seconds) / min(our_seconds))

        rows = zip(read_lines(source), read_lines(work / "ours"), read_lines(theirs), strict=True)
        for name, lines in texts.items():
            unequal = [row for row in (next(rows) for _ in lines) if row[1] != row[2]]
            tallies[way].shares[name].append(1 - len(unequal) / len(lines))
            if unequal and arguments.show:
                shortest = min(unequal, key=lambda row: len(row[0]))
                print(kwargs, *subwords, name, way, len(unequal), *map(repr, shortest), sep="\n  ")
        source = theirs


def summary(shares: list[float]) -> str:
    missed = sum(share < 0.999 for share in shares)
    return f"{100 * min(shares):.2f}%" + (f" ({missed} below 99.9%)" if missed else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder with flores/*.txt and news/newstest2014.*"
    )
    parser.add_argument("--program", type=Path, default=ROOT / "build/bench/tokenizer_bench")
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench-tokenizer")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--every", type=int, default=1, help="take only every n-th real line")
    parser.add_argument("--pieces", type=int, default=8000, help="the subword models' size")
    parser.add_argument("--random", type=int, default=8000, help="how many random lines to add")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print the shortest unequal lines")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)

    def real_lines(pattern: str) -> list[str]:
        paths = sorted(arguments.data.glob(pattern))
        return [line for path in paths for line in read_lines(path)]

    real = {"FLORES": real_lines("flores/*.txt"), "News": real_lines("news/newstest2014.*")}
    both = write_lines(arguments.work / "real", real["FLORES"] + real["News"])
    models = learn_models(both, arguments.work, arguments.pieces)
    texts = {name: lines[:: arguments.every] for name, lines in real.items()}
    drawn = random_lines(arguments.random, arguments.seed)
    texts["Random"] = [line for line in drawn if "｟" not in line]
    texts["With placeholders"] = [line for line in drawn if "｟" in line]
    texts = {name: list(filter(None, map(squeezed, lines))) for name, lines in texts.items()}
    write_lines(arguments.work / "text", [line for lines in texts.values() for line in lines])

    rows = []
    for mode in arguments.modes:
        tallies = {"tokens": Tally(), "text": Tally()}
        for settings in SETTINGS:
            if "case_markup" in settings and mode in ("space", "none"):
                continue
            for name in SUBWORDS:
                subwords = {name: models[name]} if name in models else {}
                compare(arguments, texts, {"mode": mode} | settings, subwords, tallies)
        for way, tally in tallies.items():
            shares = [summary(tally.shares[name]) for name in texts]
            speed = f"{min(tally.speedups):.2f}x to {max(tally.speedups):.2f}x"
            rows.append([mode, way, str(len(tally.speedups)), *shares, speed])
    names = [f"{name}, {len(lines):,} lines" for name, lines in texts.items()]
    print("Equal lines under the worst setting:")
    print(table(["Mode", "To", "Settings", *names, "Our speed"], rows))


if __name__ == "__main__":
    main()
