"""The API, against what OpenNMT-py and transformers gave for the same models."""

import json
import logging
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyonmt
import pytest
from support import (
    ENDLESS,
    EXPECTED,
    HUGGINGFACE,
    OPENNMT,
    SOURCES,
    lines,
    open_plain,
    run,
    texts,
)


@pytest.fixture(scope="module")
def plain() -> pyonmt.Translator:
    return open_plain()


def test_translates_as_opennmt_py_did(plain: pyonmt.Translator) -> None:
    assert texts(plain.translate(SOURCES)) == EXPECTED
    assert texts(plain.translate(SOURCES, beam_size=1)) == lines(OPENNMT / "plain.beam1.de")
    assert plain.translate(SOURCES[0]).text == EXPECTED[0]


def test_takes_bytes_blanks_and_any_iterable(plain: pyonmt.Translator) -> None:
    assert plain.translate(SOURCES[0].encode()).text == EXPECTED[0]
    mixed = iter(["", SOURCES[0].encode(), " ", SOURCES[1]])
    assert texts(plain.translate(mixed)) == ["", EXPECTED[0], "", EXPECTED[1]]
    assert plain.translate([]) == []


def test_results_have_alternatives_links_and_cuts(plain: pyonmt.Translator) -> None:
    best = plain.translate(SOURCES[0], n_best=3, report_align=True)
    scores = [each.score for each in (best, *best.alternatives)]
    assert len(scores) == 3
    assert scores == sorted(set(scores), reverse=True)
    assert {target for _, target in best.alignment} == set(range(len(best.text.split())))
    assert not best.cut
    assert plain.translate(SOURCES[0], max_length=2).cut


def test_prefixes_are_kept(plain: pyonmt.Translator) -> None:
    shared = plain.translate(SOURCES[:2], prefix="Ein Hund")
    assert [text[:8] for text in texts(shared)] == ["Ein Hund"] * 2
    forced, free = plain.translate(SOURCES[:2], prefix=["Ein Hund", ""])
    assert (forced, free.text) == (shared[0], EXPECTED[1])


@pytest.mark.parametrize("copies", [1, 2])
def test_scores_as_transformers_did_alone_and_as_an_ensemble(copies: int) -> None:
    pairs = list(zip(*(lines(HUGGINGFACE / f"varied.{s}") for s in ("src", "tgt")), strict=True))
    expected = [json.loads(line)["score"] for line in lines(HUGGINGFACE / "bart.jsonl")]
    translator = pyonmt.Translator([HUGGINGFACE / "bart"] * copies)
    assert translator.score(pairs) == pytest.approx(expected, abs=0.002)


def test_many_pairs_are_scored_in_order(plain: pyonmt.Translator) -> None:
    pairs = list(zip(SOURCES, lines(OPENNMT / "probe.de"), strict=True))
    expected = [float(line) for line in lines(OPENNMT / "plain.scores")]
    copies = 300 // len(pairs) + 1
    assert plain.score(pairs * copies) == pytest.approx(expected * copies, abs=0.002)
    with pytest.raises(pyonmt.InputError, match="first 128 pairs, segment 2 has no source"):
        plain.score([pairs[0]] * 129 + [("", "Hund")])


def test_a_call_chooses_its_language() -> None:
    nllb = pyonmt.Translator(HUGGINGFACE / "nllb", tgt_lang="dan_Latn", beam_size=1, verbatim=True)
    expected = [json.loads(line)["greedy"] for line in lines(HUGGINGFACE / "nllb.jsonl")]
    assert texts(nllb.translate(lines(HUGGINGFACE / "varied.src"), tgt_lang="deu_Latn")) == expected


@pytest.mark.parametrize("name", ["a: [b], #c \"d\" 'e' \\f\tä😀\n", os.fsdecode(b"\xff"), "null"])
def test_values_are_not_read_as_yaml(
    name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    shutil.copy(OPENNMT / "spm.model", name)
    translator = open_plain(src_subword_model=name, tgt_subword_model=Path(name), beam_size=None)
    assert translator.translate(SOURCES[0]).text == EXPECTED[0]


def test_a_file_in_any_encoding_gives_its_sentences_translations(plain: pyonmt.Translator) -> None:
    page = f"<p>{SOURCES[0]} {SOURCES[1]}</p>\r\n"
    expected = f"<p>{EXPECTED[0]} {EXPECTED[1]}</p>\r\n"
    translator = open_plain(src_format="html", max_length=100)
    results = translator.translate([page, page.encode("utf-16")])
    assert texts(results) == [expected, "\N{BYTE ORDER MARK}" + expected]
    cue = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"
    subtitles = plain.translate(cue.format(SOURCES[0]), src_format="srt", max_length=100)
    assert subtitles.text.split() == cue.format(EXPECTED[0]).split()
    with pytest.raises(pyonmt.InputError, match="segment 1:2"):
        translator.translate("\n<p a='")


def test_paragraphs_tags_spans_and_terms(tmp_path: Path) -> None:
    translator = open_plain(max_length=100)
    paragraph = translator.translate(" ".join(SOURCES[:2]), split_sentences=True)
    assert paragraph.text == " ".join(EXPECTED[:2])
    tagged = translator.translate(f"<b>{SOURCES[0]}</b>", inline_tags=True)
    assert tagged.text == f"<b>{EXPECTED[0]}</b>"
    spans = translator.translate("A %s sees [7].", protect="printf", protect_pattern=[r"\[\d\]"])
    assert (spans.text.count("%s"), spans.text.count("[7]")) == (1, 1)
    glossary = tmp_path / "terms.tsv"
    glossary.write_text("dog\tKöter\n", "utf-8")
    assert "Köter" in translator.translate("The dog sleeps.", glossary=glossary).text


def test_mistakes_are_named(plain: pyonmt.Translator) -> None:
    for mistake, error, message in [
        (lambda: pyonmt.Translator("absent.safetensors"), pyonmt.InputError, "absent.safetensors"),
        (lambda: pyonmt.Translator(os.fsdecode(b"\xff.pt")), pyonmt.InputError, r"\\xff\.pt"),
        (lambda: pyonmt.Translator([]), pyonmt.InputError, "needs a model"),
        (lambda: open_plain(beam=4), ValueError, "no option 'beam'"),
        (lambda: open_plain(beam_size=0), pyonmt.Error, "beam_size"),
        (lambda: open_plain(beam_size={}), TypeError, "'beam_size' must be .* not dict"),
        (lambda: plain.translate("a", threads=2), pyonmt.InputError, "for a single call"),
        (lambda: plain.translate(["a", "\ud800"]), pyonmt.InputError, "segment 2: invalid"),
        (lambda: plain.translate(["a", None]), TypeError, "not NoneType"),
        (lambda: plain.translate(["a"], prefix=[]), pyonmt.InputError, "0 prefixes"),
        (lambda: plain.score(("ab", "cd")), TypeError, "pairs"),
    ]:
        with pytest.raises(error, match=message):
            mistake()


def test_a_text_fails_alone_and_a_call_can_be_cancelled(plain: pyonmt.Translator) -> None:
    endless = plain.submit(SOURCES[0], **ENDLESS)
    mixed = plain.submit([b"\xff", SOURCES[1]])
    with pytest.raises(pyonmt.InputError, match="segment 1: invalid UTF-8"):
        mixed.result(0)
    assert (len(mixed), mixed.result(-1).text, mixed.done(1)) == (2, EXPECTED[1], True)
    with pytest.raises(TimeoutError):
        endless.result(0, timeout=0.01)
    assert not endless.done(0)
    endless.cancel()
    with pytest.raises(pyonmt.Error, match="cancelled"):
        endless.result(0)


def test_dropping_a_submission_frees_its_place() -> None:
    translator = open_plain(batch_size=1, batch_type="sents", threads=1)
    translator.submit(SOURCES[0], **ENDLESS)
    assert translator.submit(SOURCES[0]).result(0, timeout=60).text == EXPECTED[0]


def test_a_submission_outlives_its_translators_name_but_not_its_closing() -> None:
    submission = open_plain().submit(SOURCES)
    assert texts(list(submission)) == EXPECTED
    with open_plain() as translator:
        endless = translator.submit(SOURCES[0], **ENDLESS)
    with pytest.raises(pyonmt.Error, match="cancelled"):
        endless.result(0)
    with pytest.raises(pyonmt.Error, match="closed"):
        translator.translate(SOURCES[0])


def test_threads_share_one(plain: pyonmt.Translator) -> None:
    with ThreadPoolExecutor(8) as pool:
        assert texts(list(pool.map(plain.translate, SOURCES * 4))) == EXPECTED * 4


def test_the_log_goes_to_logging(
    caplog: pytest.LogCaptureFixture, capfd: pytest.CaptureFixture[str]
) -> None:
    open_plain(block_ngram_repeat=2, ignore_when_blocking=["xyzzy"]).translate(SOURCES[0])
    assert ("pyonmt", logging.WARNING) in [
        (name, level) for name, level, text in caplog.record_tuples if "'xyzzy'" in text
    ]
    assert capfd.readouterr().err == ""


def test_type_checkers_understand_it(tmp_path: Path) -> None:
    script = """
from typing_extensions import assert_type
import pyonmt
translator = pyonmt.Translator("model", beam_size=4, transforms=["sentencepiece"])
assert_type(translator.translate("a").text, str)
assert_type(translator.translate(["a", "b"]), list[pyonmt.Translation])
"""
    run("mypy", "--strict", "-c", script, cwd=tmp_path)


def test_the_stub_describes_the_module() -> None:
    def public(scope: dict[str, object]) -> dict[str, set[str]]:
        return {
            name: {member for member in dir(value) if not member.startswith("_")}
            for name, value in scope.items()
            if not name.startswith("_") and name not in ("Sequence", "TypeAlias")
        }

    stub: dict[str, object] = {}
    exec(Path(pyonmt.__file__).with_name("_native.pyi").read_text("utf-8"), stub)
    assert public(stub) == public(vars(pyonmt._native))
