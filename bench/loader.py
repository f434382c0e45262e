"""The data loader alone, on news text with SentencePiece, at one thread and at all of them."""

import json
from statistics import median

from .bench import Bench, Result, Suite
from .multi30k import given
from .process import BenchError, Settings, as_flags, run
from .tables import table

PAIRS = 200_000


def measure(bench: Bench) -> Result:
    folder = bench.folder("loader")
    news = given("news/earlier")
    if news is None:
        raise BenchError("set ONMT_TEST_DATA to a folder with news/earlier.en and news/earlier.de")
    source, target = (str(bench.excerpt(news.with_suffix(side))) for side in (".en", ".de"))
    corpus = {"path_src": source, "path_tgt": target}
    settings: Settings = {"data": json.dumps({"news": corpus}), "transforms": ["sentencepiece"]}
    settings |= {"src_subword_model": folder / "subwords.model", "src_vocab": folder / "vocab.txt"}
    settings |= {"share_vocab": True, "batch_type": "tokens", "batch_size": 16384}
    if not (folder / "vocab.txt").exists():
        pieces = bench.sized(32_000, 200)
        learning = {"learn_subwords": True, "learn_subwords_size": pieces, "n_sample": -1}
        run(
            [bench.program("onmt_build_vocab"), *as_flags(settings | learning)],
            folder / "vocab.log",
        )

    pairs = bench.sized(PAIRS * bench.scale, 100)

    def rate(threads: int) -> float:
        flags = as_flags(settings | {"pairs": pairs, "threads": threads})
        finished = run([bench.programs.parent / "bench/data_bench", *flags], folder / "loader.log")
        return finished.number_after("Pairs per second:")

    return {"rounds": [[rate(1), rate(bench.threads)] for _ in range(bench.rounds)]}


def report(bench: Bench, results: dict[str, Result]) -> str:
    rounds = results["news"]["rounds"]
    ratios = [many / one for one, many in rounds]
    gain = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    rows = [
        ["1", f"{median(one for one, _ in rounds):,.0f}", ""],
        [str(bench.threads), f"{median(many for _, many in rounds):,.0f}", gain],
    ]
    return table(["Loader's threads", "Pairs/s", "Over one thread"], rows)


SUITE = Suite({"news": measure}, report)
