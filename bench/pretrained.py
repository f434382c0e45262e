"""Decoding speed with a real pretrained model, beside CTranslate2 and `transformers`.

All three write the same number of tokens with the same beam, so that they do the same work.
"""

import os
from pathlib import Path
from statistics import median

from .bench import ROOT, Bench, Result, note
from .models import downloaded
from .process import Finished, Settings, as_flags, run
from .tables import mebibytes, ratios_to, speeds, table, with_spread

MODEL = "facebook/bart-large-cnn"
BEAM = 4
TOKENS = 12
LINES_ON_CPU = 8
LINES_ON_GPU = 200
BATCH = 64
PEERS = ("CTranslate2", "transformers")


def translate(bench: Bench, name: str, source: Path, output: Path) -> Finished:
    original, exported = downloaded(bench, MODEL, os.getenv("ONMT_PRETRAINED"))
    settings: Settings = {
        "model": original,
        "src": source,
        "output": output,
        "device": bench.device,
        "threads": bench.threads,
        "batch_size": BATCH,
        "beam_size": BEAM,
    }
    if name != "ours":
        job = settings | {"program": name, "exported": exported, "tokens": TOKENS}
        return bench.run_worker("pretrained_translate", job)
    settings |= {
        "min_length": TOKENS,
        "max_length": TOKENS,
        "block_ngram_repeat": 0,
        "verbatim": True,
    }
    settings |= {"precision": "fp16" if bench.gpu else "fp32", "report_time": True}
    return run([bench.program("onmt_translate"), *as_flags(settings)], output.with_suffix(".log"))


def measure(bench: Bench) -> Result:
    folder = bench.folder("decoding/pretrained")
    lines = (ROOT / "data/sample/test.en").read_text("utf-8").splitlines(keepends=True)
    lines = lines[: LINES_ON_GPU if bench.gpu else LINES_ON_CPU * bench.scale]
    source = folder / "source.txt"
    source.write_text("".join(lines), "utf-8")

    outputs = {name: folder / f"{name}.txt" for name in ("ours", *PEERS)}
    runs: dict[str, list[Result]] = {name: [] for name in outputs}
    for _ in range(bench.rounds):
        for name, output in outputs.items():
            finished = translate(bench, name, source, output)
            speed = len(lines) * TOKENS / finished.number_after("Total translation time (s):")
            note(f"  {name}: {speed:,.1f} tokens/s")
            runs[name].append({"speed": speed, "resident_bytes": finished.resident_bytes})

    texts = {name: path.read_text("utf-8").splitlines() for name, path in outputs.items()}
    same = {
        name: sum(mine == other for mine, other in zip(texts["ours"], texts[name], strict=True))
        for name in PEERS
    }
    precision = "fp16" if bench.gpu else "fp32"
    title = f"{MODEL}, beam {BEAM}, {precision}; {len(lines)} lines of {TOKENS} tokens"
    return {"title": title, "runs": runs, "same_lines": same}


def report(result: Result) -> str:
    header = [result["title"], "Tokens/s", "Ours is (range)", "Lines like ours", "Resident MiB"]
    rows = [
        [
            name,
            f"{median(speeds(result, name)):,.1f}",
            with_spread(ratios_to(result, name)) if name in PEERS else "",
            str(result["same_lines"].get(name, "")),
            mebibytes(max(run["resident_bytes"] for run in runs)),
        ]
        for name, runs in result["runs"].items()
    ]
    return table(header, rows)
