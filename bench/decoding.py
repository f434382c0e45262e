"""Decoding speed of real models: ours and CTranslate2 take turns with the same weights."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from . import multi30k, pretrained, training
from .arithmetic import BYTES, forward_flops, matrix_rate, reading_rate, share, step_weights
from .bench import Bench, Result, Suite, note
from .models import model_named
from .process import Finished, Settings
from .tables import mebibytes, ratios_to, speeds, table, with_spread
from .translators import Work, translate_ctranslate2, translate_opennmt, translate_ours

ALL = 1000
# The small model reads the text several times over, so that a run lasts some seconds.
WORKS = {
    "reference-beam": Work("Reference, beam 4", "reference", 4, 2 * ALL, target=1.2),
    "reference-greedy": Work("Reference, greedy", "reference", 1, 4 * ALL, target=1.4),
    "reference-int8": Work("Reference, beam 4", "reference", 4, 2 * ALL, "int8", target=3),
    "t5-small": Work("t5-small, beam 4", "t5-small", 4, 128, target=1.5),
    "t5-small-int8": Work(
        "t5-small, beam 4", "t5-small", 4, 128, "int8", target=2.6, target_with_vnni=3.2
    ),
    "t5-small-single": Work(
        "t5-small, beam 4, one at a time", "t5-small", 4, 32, "int8", one_at_a_time=True, target=4
    ),
    "t5-base": Work("t5-base, beam 4", "t5-base", 4, 48, target=1.5),
    "t5-base-int8": Work(
        "t5-base, beam 4", "t5-base", 4, 48, "int8", target=2.6, target_with_vnni=3.2
    ),
}
BATCH_SIZES = {"reference": [32, 16, 64, 128], "t5-small": [16, 8, 32, 64], "t5-base": [12, 6, 24]}
TRANSLATORS = {"ours": translate_ours, "CTranslate2": translate_ctranslate2}


def choices(bench: Bench, work: Work, name: str) -> dict[str, list[int]]:
    """What is worth trying for each setting, the likeliest first."""
    found = {}
    if name == "CTranslate2" and not bench.gpu:
        found["CT2_USE_MKL"] = [0, 1]
        if not work.one_at_a_time:
            found["inter_threads"] = sorted({bench.threads, max(bench.threads // 2, 1), 1})[::-1]
    if not work.one_at_a_time:
        found["batch_size"] = [256, 64, ALL] if bench.gpu else BATCH_SIZES[work.model]
    return {setting: bench.sized(values, values[:1]) for setting, values in found.items()}


def tune(
    options: Mapping[str, Sequence[object]], speed_with: Callable[[Settings], float]
) -> Settings:
    """Improves one setting at a time."""
    best = {name: values[0] for name, values in options.items()}
    best_speed = speed_with(best)
    for name, values in options.items():
        for value in values[1:]:
            if (speed := speed_with(best | {name: value})) > best_speed:
                best, best_speed = best | {name: value}, speed
    return best


def speed_of(finished: Finished) -> float:
    return finished.number_after("Tokens per second:")


def spread_lines(path: Path, count: int, folder: Path) -> Path:
    """So many lines, taken evenly from the whole file. A short file is read several times over."""
    lines = path.read_text("utf-8").split("\n")[:-1]
    stride = max(len(lines) // count, 1)
    chosen = [lines[index * stride % len(lines)] + "\n" for index in range(count)]
    (folder / path.name).write_text("".join(chosen), "utf-8")
    return folder / path.name


class Contest:
    """One kind of work, for each program."""

    def __init__(self, part: str, bench: Bench) -> None:
        work = WORKS[part]
        work = replace(work, sentences=work.sentences * bench.scale)
        if bench.gpu:
            precision = work.precision.replace("int8", "fp16")
            work = replace(work, sentences=max(work.sentences, ALL), precision=precision)
        work = replace(work, sentences=bench.sized(work.sentences, 4))
        self.part, self.bench, self.work = part, bench, work
        self.folder = bench.folder(f"decoding/{part}")
        self.model = model_named(bench, work.model)
        self.vocabulary = len(
            json.loads((self.model.exported / "shared_vocabulary.json").read_bytes())
        )
        self.source = spread_lines(self.model.source, work.sentences, self.folder)
        self.reference = spread_lines(self.model.reference, work.sentences, self.folder)
        self.source_tokens = 0.0

    def output(self, name: str) -> Path:
        return self.folder / f"{name}.de"

    def translate(self, name: str, settings: Settings) -> Result:
        finished = TRANSLATORS[name](
            self.bench, self.work, self.source, self.output(name), settings
        )
        note(f"  {name} {settings}: {speed_of(finished):,.0f} tokens/s")
        if name == "CTranslate2":
            self.source_tokens = finished.number_after("Source tokens:")
        return self.figures(finished)

    def figures(self, finished: Finished) -> Result:
        tokens = speed_of(finished) * finished.number_after("Total translation time (s):")
        return {
            "speed": speed_of(finished),
            "length": tokens / self.work.sentences,
            "resident_bytes": finished.resident_bytes,
        }

    def step_bytes(self) -> float:
        return step_weights(self.model.shape, self.vocabulary) * BYTES[self.work.precision]

    def rate(self, run: Result) -> float:
        """Counts each beam only until the best translation ends, which no search can undercut."""
        lines_a_second = float(run["speed"] / run["length"])
        if self.work.one_at_a_time:
            # With so few rows, a step takes as long as reading its weights.
            return self.step_bytes() * float(run["length"] + 1) * lines_a_second
        source = self.source_tokens / self.work.sentences
        rows = 1 + self.work.beam * run["length"]  # The first step has a single beam.
        return forward_flops(self.model.shape, self.vocabulary, source, rows) * lines_a_second

    def limit(self) -> float:
        if self.work.one_at_a_time:
            return reading_rate(self.bench, self.step_bytes())
        return matrix_rate(self.bench, self.work.precision)

    def best_settings(self, name: str) -> Settings:
        def search(bench: Bench) -> Settings:
            options = choices(bench, self.work, name)
            return tune(options, lambda settings: self.translate(name, settings)["speed"])

        return self.bench.remember(f"tuning/{self.part}-{name}", search, of_ours=name == "ours")

    def bleu(self, name: str) -> float:
        files = [str(self.reference), "--input", str(self.output(name))]
        arguments = ["-m", "sacrebleu", *files, "--width", "2"]
        return self.bench.run_python(arguments, self.folder / "bleu.log").number_after('"score":')

    def same_lines(self) -> int:
        ours, theirs = (self.output(name).read_text("utf-8").splitlines() for name in TRANSLATORS)
        return sum(mine == other for mine, other in zip(ours, theirs, strict=True))


def measure(part: str, bench: Bench) -> Result:
    contest = Contest(part, bench)
    work = contest.work
    settings = {name: contest.best_settings(name) for name in TRANSLATORS}
    runs: dict[str, list[Result]] = {name: [] for name in TRANSLATORS}
    limits = []
    for _ in range(bench.rounds):
        limits.append(contest.limit())
        for name in TRANSLATORS:
            runs[name].append(contest.translate(name, settings[name]))
    if part == "reference-beam" and multi30k.opennmt_model():
        finished = translate_opennmt(bench, work, contest.source, contest.output("OpenNMT-py"))
        runs["OpenNMT-py"] = [contest.figures(finished)] * bench.rounds
    return {
        "title": f"{work.title}, {work.precision}",
        "sentences": work.sentences,
        "same_lines": contest.same_lines(),
        "settings": settings,
        "runs": runs,
        "rate": median(map(contest.rate, runs["ours"])),
        "limit": max(limits),
        "unit": "GB/s" if work.one_at_a_time else "GOP/s",
        "bleu": {name: contest.bleu(name) for name in runs},
    }


def rows_of(part: str, result: Result) -> list[list[str]]:
    rows = []
    for name, runs in result["runs"].items():
        target = WORKS[part].goal() if name == "CTranslate2" else None
        settings = result["settings"].get(name, {})
        rows.append(
            [
                f"{result['title']}; {result['sentences']:,} sentences" if name == "ours" else "",
                name,
                f"{median(speeds(result, name)):,.0f}",
                "" if name == "ours" else with_spread(ratios_to(result, name)),
                f"{target:.1f}x" if target else "",
                f"{result['bleu'][name]:.2f}",
                f"{runs[0]['length']:.1f}",
                f"{result['same_lines'] / result['sentences']:.1%}"
                if name == "CTranslate2"
                else "",
                mebibytes(max(run["resident_bytes"] for run in runs)),
                share(result) if name == "ours" else "",
                ", ".join(f"{key} {value}" for key, value in settings.items()),
            ]
        )
    return rows


def draw_chart(bench: Bench) -> Path:
    """Of every ratio that has a target and has been measured, training's too."""
    bars = {}
    for size, title in training.TITLES.items():
        if result := bench.recall(f"training/{size}"):
            bars[f"{title} (OpenNMT-py)"] = ratios_to(result, "OpenNMT-py")
    for part, work in WORKS.items():
        if work.target and (result := bench.recall(f"decoding/{part}")):
            bars[f"{result['title']} (CTranslate2)"] = ratios_to(result, "CTranslate2")
    path = bench.work / "speed.svg"
    bench.run_worker("draw_chart", {"ratios": bars, "output": path})
    return path


def report(bench: Bench, results: dict[str, Result]) -> str:
    header = ["Decoding", "Program", "Tokens/s", "Ours is (range)", "Target", "BLEU"]
    header += ["Tokens a line", "Lines like ours", "Resident MiB"]
    header += ["Share of the limit", "Best settings"]
    rows = [row for part in results if part in WORKS for row in rows_of(part, results[part])]
    text = [table(header, rows)] if rows else []
    if "pretrained" in results:
        text.append(pretrained.report(results["pretrained"]))
    text.append(f"Chart: {draw_chart(bench)}")
    return "\n\n".join(text)


SUITE = Suite(
    {**{part: partial(measure, part) for part in WORKS}, "pretrained": pretrained.measure}, report
)
