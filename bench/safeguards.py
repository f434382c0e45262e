"""What the defaults cost beside -verbatim, and how well they mend what a model cannot write."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from statistics import median

from .bench import Bench
from .documents import bleu, given, read, reference_file, share, translate
from .findings import Finding, suite_of_findings
from .models import model_named


def cost(name: str, bench: Bench) -> Iterator[Finding]:
    model = model_named(bench, name)
    source, references = read(model.source), read(model.reference)
    ratios = []
    for _ in range(bench.rounds):
        verbatim = translate(bench, name, source, verbatim=True)
        guarded = translate(bench, name, source)
        ratios.append(verbatim.seconds / guarded.seconds)
    own, other = (bleu(bench, output.lines, references) for output in (guarded, verbatim))
    what = f"{name}, {model.source.stem}"
    yield f"{what}: BLEU", f"{own:.2f}, against {other:.2f}", "no lower"
    yield f"{what}: speed", f"{median(ratios):.0%}", "95%"
    noticed = {notice["line"] for notice in guarded.notices}
    kinds = Counter(notice["kind"] for notice in guarded.notices).most_common()
    figure = share([line + 1 in noticed for line in range(len(source))])
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds)
    yield f"{what}: lines with a notice", f"{figure} ({listed})", "3% false"


def words_of(text: str) -> list[str]:
    return re.findall(r"(?:[^\W\d_]|<unk>)+", text)


def letters(language: str, files: tuple[str, str], bench: Bench) -> Iterator[Finding]:
    """An <unk> shows as itself, or as a letter that the vocabulary lacks, in a word not copied.

    The references can judge such a word if they have it with some letter or other in that place.
    """
    source = given(bench, files[0])
    known = {word.lower() for word in words_of(reference_file(files[1]).read_text("utf-8"))}
    vocabulary = model_named(bench, "t5-small").exported / "shared_vocabulary.json"
    writable = set("".join(json.loads(vocabulary.read_bytes())))
    outputs = translate(bench, "t5-small", source, tgt_lang=language).lines
    mended = [
        word
        for line, output in zip(source, outputs, strict=True)
        for word in words_of(output)
        if "<unk>" in word or (not writable.issuperset(word) and word not in line)
    ]
    listed = "\n".join(known)

    def can_be_judged(word: str) -> bool:
        open_places = "".join(c if c in writable else "." for c in word.replace("<unk>", "\0"))
        return re.search(f"^{open_places.lower()}$", listed, re.M) is not None

    right = [word.lower() in known for word in mended if can_be_judged(word)]
    figure = f"{share(right)}; the references lack {len(mended) - len(right)} more"
    yield f"t5-small into {language}: words with an <unk> restored rightly", figure, "85%"


SUITE = suite_of_findings(
    "The defaults against -verbatim, in int8 at beam 4",
    {
        "cost-reference": partial(cost, "reference"),
        "cost": partial(cost, "t5-small"),
        "letters": partial(letters, "de", ("news/newstest2016.en", "news/newstest2016.de")),
        "letters-french": partial(letters, "fr", ("flores/eng_Latn.txt", "flores/fra_Latn.txt")),
    },
)
