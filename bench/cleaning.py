"""Measures onmt_clean: what it catches, what it spares, and its speed and memory."""

import argparse
import itertools
import json
import random
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from .bench import ROOT
from .process import BenchError, Finished, Settings, as_flags, run
from .tables import MIB, table

Pair = tuple[str, str]
FAULTS = ("misaligned", "swapped", "copied", "cut")


def lines(path: Path) -> list[str]:
    return path.read_text("utf-8").removesuffix("\n").split("\n")


def write_corpus(stem: Path, pairs: Iterable[Pair]) -> dict[str, Path]:
    paths = {"path_src": stem.with_suffix(".src"), "path_tgt": stem.with_suffix(".tgt")}
    with (
        paths["path_src"].open("w", encoding="utf-8") as sources,
        paths["path_tgt"].open("w", encoding="utf-8") as targets,
    ):
        for source, target in pairs:
            sources.write(source + "\n")
            targets.write(target + "\n")
    return paths


def clean(arguments: argparse.Namespace, config: Settings, flags: Settings) -> Finished:
    work: Path = arguments.work
    (work / "config.yaml").write_text(json.dumps(config, default=str), "utf-8")
    flags = {"config": work / "config.yaml", "overwrite": True} | flags
    command = [arguments.bin / "onmt_clean", *as_flags(flags)]
    return run(command, work / "clean.log")


def dropped(arguments: argparse.Namespace, config: Settings, flags: Settings) -> set[int]:
    """The pairs of the corpus named `pairs` that are dropped, counted from 0."""
    clean(arguments, config, flags | {"output": arguments.work / "out"})
    rows = lines(arguments.work / "out/pairs.verdicts.tsv")
    return {index for index, row in enumerate(rows) if row.split("\t")[1] != "kept"}


def spoil(pair: Pair, fault: str, other: Pair, draw: random.Random) -> Pair:
    source, target = pair
    words = target.split()
    kept = max(1, round(len(words) * draw.uniform(0.3, 0.7)))
    return {
        "good": pair,
        "misaligned": (source, other[1]),
        "swapped": (target, source),
        "copied": (source, source),
        "cut": (source, " ".join(words[:kept])),
    }[fault]


def faults(arguments: argparse.Namespace) -> str:
    """Spoils a share of good pairs, which the model must not have seen, and counts the drops."""
    good = list(zip(lines(arguments.src), lines(arguments.tgt), strict=True))
    config: Settings = {}
    if arguments.subwords:
        config = {"transforms": ["sentencepiece"], "src_subword_model": arguments.subwords}
        config |= {"tgt_subword_model": arguments.subwords}
    rows = []
    for share in (0.1, 0.4):
        draw = random.Random(1)
        kinds = [draw.choice(FAULTS) if draw.random() < share else "good" for _ in good]
        mixed = [
            spoil(pair, kind, draw.choice(good), draw)
            for pair, kind in zip(good, kinds, strict=True)
        ]
        config["data"] = {"pairs": write_corpus(arguments.work / "mixed", mixed)}
        for judge, flags in (("Rules", {}), ("Rules and model", {"model": arguments.model})):
            drops = Counter(kinds[index] for index in dropped(arguments, config, flags))
            totals = Counter(kinds)
            for counts in (drops, totals):
                counts["bad"] = counts.total() - counts["good"]
            shares = [f"{drops[kind] / totals[kind]:.1%}" for kind in (*FAULTS, "bad", "good")]
            rows.append([f"{share:.0%}", judge, *shares])
    return table(["Bad", "Dropped by", *map(str.title, FAULTS), "All bad", "Good"], rows)


def languages(arguments: argparse.Namespace) -> str:
    """Cleans each two of some files that translate one another, such as FLORES's."""
    shares = []
    for source, target in itertools.combinations(arguments.files, 2):
        config = {"data": {"pairs": {"path_src": source, "path_tgt": target}}}
        share = len(dropped(arguments, config, {})) / len(lines(source))
        shares.append((share, source.name, target.name))
    worst = [[*names, f"{share:.2%}"] for share, *names in sorted(shares, reverse=True)[:5]]
    return table([f"The worst of {len(shares)}: source", "Target", "Dropped"], worst)


def speed(arguments: argparse.Namespace) -> str:
    """Times the rules on a corpus that is repeated, with numbers that make each pair new."""
    good = list(zip(lines(arguments.src), lines(arguments.tgt), strict=True))
    rows = []
    for count in (arguments.pairs // 10, arguments.pairs):
        numbered = zip(range(count), itertools.cycle(good))
        pairs = ((f"{source} {i}", f"{target} {i}") for i, (source, target) in numbered)
        corpus = write_corpus(arguments.work / "large", pairs)
        started = time.monotonic()
        finished = clean(arguments, {"data": {"pairs": corpus}}, {"output": arguments.work / "out"})
        rate = count / (time.monotonic() - started)
        size = sum(path.stat().st_size for path in corpus.values())
        sizes = [f"{each / MIB:,.0f}" for each in (size, finished.resident_bytes)]
        rows.append([f"{count:,}", f"{rate:,.0f}", *sizes])
    return table(["Pairs", "Pairs/s", "Text, MiB", "Peak resident, MiB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.cleaning", description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="our programs' folder")
    parser.add_argument("--work", type=Path, default=ROOT / "run/bench/cleaning")
    commands = parser.add_subparsers(required=True)
    add = {}
    for measure in (faults, languages, speed):
        command = commands.add_parser(measure.__name__, help=measure.__doc__)
        command.set_defaults(measure=measure)
        add[measure] = command.add_argument
    for measure, side in itertools.product((faults, speed), ("src", "tgt")):
        add[measure](side, type=Path)
    add[faults]("model", type=Path)
    add[faults]("--subwords", type=Path, help="the SentencePiece model of an OpenNMT-py checkpoint")
    add[languages]("files", type=Path, nargs="+")
    add[speed]("--pairs", type=int, default=10_000_000)

    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print(arguments.measure(arguments))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
