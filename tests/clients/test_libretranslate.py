"""LibreTranslate's protocol. onmt_translate says what each reply must be."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest
import requests
from deep_translator import LibreTranslator
from libretranslatepy import LibreTranslateAPI
from programs import HUGGINGFACE, OPENNMT, PLAIN, SAMPLES, serving, translate

PARAGRAPH = "A dog runs. Two men sit."


def test_real_clients(server):
    expected = translate(PARAGRAPH, "-split_sentences")
    client = LibreTranslateAPI(server.url + "/")
    assert client.translate(PARAGRAPH, "en", "de") == expected
    assert client.translate(" ".join([PARAGRAPH] * 400), "en", "de") == " ".join([expected] * 400)
    assert client.detect(PARAGRAPH) == [{"confidence": 0, "language": "en"}]
    assert {"code": "en", "name": "English", "targets": ["de"]} in client.languages()
    other = LibreTranslator("en", "de", api_key="any", custom_url=server.url + "/")
    assert other.translate(PARAGRAPH) == expected


def test_arrays_alternatives_and_auto(server):
    ranks = translate("A dog runs.", "-n_best", "3").split("\n")
    reply = server.translate(["A dog runs.", ""], source="auto", target="DE", alternatives=2).json()
    assert reply["translatedText"] == [ranks[0], ""]
    assert reply["alternatives"] == [
        [each for each in dict.fromkeys(ranks[1:]) if each != ranks[0]],
        [],
    ]
    assert reply["detectedLanguage"] == [{"confidence": 0, "language": "en"}] * 2


def test_html_glossary_and_protected_spans(server, tmp_path):
    page = "<p>A <b>dog</b> sees %s &amp; SKU-1.</p>"
    (terms := tmp_path / "terms.tsv").write_text("dog\tMann\n")
    flags = ["-glossary", terms, "-protect", "printf", "-protect_pattern", r"SKU-\d"]
    fields = {"glossary": {"dog": "Mann"}, "protect": ["printf"], "protect_pattern": [r"SKU-\d"]}
    reply = server.translate(page, format="html", **fields).json()["translatedText"]
    assert reply == translate(page, "-src_format", "html", *flags)
    assert all(part in reply for part in ("Mann", "%s", "SKU-1", "<b>"))


def test_a_reply_is_the_same_in_any_company(server):
    lines = (OPENNMT / "probe.en").read_text("utf-8").splitlines() * 4
    with ThreadPoolExecutor(16) as pool:
        replies = list(
            pool.map(lambda line: server.translate(line).json()["translatedText"], lines)
        )
    assert replies == translate("\n".join(lines), "-split_sentences").split("\n")


def test_a_model_without_languages_and_a_form_with_a_list():
    with serving(*PLAIN) as server:
        assert [each["code"] for each in server.get("/languages").json()] == ["source", "target"]
        lines = ["A dog.", "A man."]
        reply = server.post("/translate", data={"q": lines, "source": "auto", "target": "target"})
        assert reply.json()["translatedText"] == list(map(translate, lines))


def test_a_script_that_no_source_has_is_refused(server):
    for reply in (
        server.post("/detect", {"q": "これは犬です"}),
        server.translate("Это собака.", source="auto"),
    ):
        assert reply.status_code == 400 and "script" in reply.json()["error"]


def test_an_upload_may_have_any_name(server):
    for name in "a=b.txt", "a; b.txt":
        reply = server.post(
            "/translate_file",
            data={"source": "en", "target": "de"},
            files={"file": (name, "A dog.")},
        )
        download = server.get("/download_file/" + reply.json()["translatedFileUrl"].split("/")[-1])
        assert unquote(download.headers["Content-Disposition"]).endswith(name.replace(".", "_de."))


def test_files(server):
    text = (SAMPLES / "film.srt").read_text("utf-8")
    fields = {"source": "en", "target": "de"}
    reply = server.post(
        "/translate_file", data=fields, files={"file": ("../é<x.srt", text.encode("utf-16"))}
    )
    file = requests.get(reply.json()["translatedFileUrl"], timeout=60)
    assert file.content.decode("utf-8-sig") == translate(text, "-src_format", "srt") + "\n"
    assert file.headers["Content-Disposition"].endswith("''%C3%A9%3Cx%5Fde.srt")
    refused = server.post("/translate_file", data=fields, files={"file": ("a.srt", "\nA dog.\n")})
    assert refused.status_code == 400 and "file:2" in refused.json()["error"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"q": ""}, "missing q parameter"),
        ({"q": [1]}, "array of strings"),
        ({"target": "xx"}, "xx is not supported"),
        ({"source": "de"}, "not available"),
        ({"format": "pdf"}, "pdf format is not supported"),
        ({"glossary": "terms.tsv"}, "glossary:1"),
        ({"protect_pattern": "("}, "no regular expression"),
    ],
)
def test_bad_requests_are_told_why(server, fields, message):
    reply = server.translate(**{"q": "A dog."} | fields)
    assert reply.status_code == 400 and message in reply.json()["error"]


@pytest.mark.parametrize(
    ("family", "codes", "flags"),
    [
        ("nllb", ("da", "de"), ["-src_lang", "dan_Latn", "-tgt_lang", "deu_Latn"]),
        ("t5", ("en", "de"), ["-src_lang", "en", "-tgt_lang", "de"]),
        ("madlad", ("de", "de"), ["-tgt_lang", "de"]),
    ],
)
def test_a_multilingual_model_offers_its_pairs(family, codes, flags):
    model = ["-model", HUGGINGFACE / family]
    with serving(*model) as server:
        reply = server.translate("a dog", source=codes[0], target=codes[1])
        assert reply.json()["translatedText"] == translate(
            "a dog", "-split_sentences", *flags, model=model
        )
        assert server.metric("models_loaded") == 1
        if family == "nllb":
            assert "cannot identify" in server.translate("a dog", source="auto").json()["error"]


def test_every_route_keeps_to_the_openapi_document(server, tmp_path):
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = ["schemathesis", "run", f"{server.url}/openapi.json", "--checks", checks]
    command += ["--max-examples", "25", "--seed", "1", "--phases", "examples,coverage,fuzzing"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
