"""DeepL's protocol with its official client, and a server as it is deployed."""

import json
import signal

import deepl
import pytest
from programs import EN_DE, OPENNMT, PLAIN, SAMPLES, serving, translate, wait_for


@pytest.fixture
def flags(tmp_path):
    (tmp_path / "keys").write_text(
        "a name=anna\nb name=ben characters_per_day=15\nc name=cat requests_per_minute=1\n"
    )
    return ["-api_key_file", tmp_path / "keys", "-glossary_folder", tmp_path / "glossaries"]


def client(server, key="a"):
    deepl.http_client.max_network_retries = 0
    return deepl.Translator(key, server_url=server.url)


def test_text_tags_and_languages(server):
    api = client(server)
    texts = ["A dog runs.", "A man sits."]
    results = api.translate_text(texts, target_lang="DE")
    assert [each.text for each in results] == [translate(text, *EN_DE) for text in texts]
    assert (results[0].detected_source_lang, results[0].billed_characters) == ("EN", 11)
    tagged = api.translate_text(
        'A <x id="1">dog</x> runs.', target_lang="DE", tag_handling="xml", ignore_tags=["x"]
    )
    assert tagged.text.count('<x id="1">dog</x>') == 1
    assert [each.code for each in api.get_source_languages()] == ["EN"]
    assert [(each.code, each.name) for each in api.get_target_languages()] == [("DE", "German")]
    assert [each.target_lang for each in api.get_glossary_languages()] == ["de"]
    with pytest.raises(deepl.DeepLException, match="FR is not supported"):
        api.translate_text("A dog.", target_lang="FR")


def test_a_glossary_outlasts_the_server_and_is_its_owners_alone(flags):
    with serving(*PLAIN, *EN_DE, *flags) as server:
        made = client(server).create_glossary("pets", "EN", "DE", {"dog": "Frau"})
    with serving(*PLAIN, *EN_DE, *flags) as server:
        api = client(server)
        assert [(each.name, each.entry_count) for each in api.list_glossaries()] == [("pets", 1)]
        assert api.get_glossary_entries(made) == {"dog": "Frau"}
        result = api.translate_text(
            "A dog runs.", source_lang="EN", target_lang="DE", glossary=made
        )
        assert "Frau" in result.text
        with pytest.raises(deepl.GlossaryNotFoundException):
            client(server, "b").get_glossary(made.glossary_id)
        api.delete_glossary(made)
        assert api.list_glossaries() == []


def test_keys_have_limits(flags):
    with serving(*PLAIN, *EN_DE, *flags) as server:
        with pytest.raises(deepl.AuthorizationException):
            client(server, "guess").get_usage()
        ben = client(server, "b")
        ben.translate_text("A dog runs.", target_lang="DE")
        with pytest.raises(deepl.QuotaExceededException):
            ben.translate_text("A dog runs.", target_lang="DE")
        assert (ben.get_usage().character.count, ben.get_usage().character.limit) == (11, 15)
        # A minute may end between two of them.
        assert 429 in {server.translate("A dog.", api_key="c").status_code for _ in range(3)}
        assert 'onmt_key_characters_total{key="ben"} 11' in server.get("/metrics?api_key=a").text


def test_a_bad_line_revokes_only_its_own_key_and_a_program_may_name_its_site(flags, tmp_path):
    with serving(*PLAIN, *EN_DE, *flags) as server:
        (tmp_path / "keys").write_text("a name=anna\nb nmae=ben\n")
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "keys:2" in server.log and "1 are valid" in server.log)
        for key, status in (("a", 200), ("b", 403)):
            headers = {"Authorization": f"DeepL-Auth-Key {key}", "Referer": "https://a.example/"}
            wait_for(
                lambda h=headers, s=status: server.get("/v2/usage", headers=h).status_code == s
            )


def test_several_models_behind_a_proxy(tmp_path):
    subwords = {f"{side}_subword_model": str(OPENNMT / "spm.model") for side in ("src", "tgt")}
    models = [
        {"model": str(OPENNMT / "plain.pt"), "name": name, "src_lang": "en", "tgt_lang": language}
        for name, language in (("german", "de"), ("french", "fr"))
    ]
    config = {"models": models, "transforms": ["sentencepiece"], "max_length": 40} | subwords
    (tmp_path / "server.yaml").write_text(json.dumps(config))
    with serving("-config", tmp_path / "server.yaml") as server:
        server.translate("A dog. A man.", target="fr")
        assert server.metric('sentences_total{model="french",source="en",target="fr"}') == 2
        headers = {"X-Forwarded-Prefix": "/mt/"}
        reply = server.post(
            "/translate_file",
            data={"source": "en", "target": "de", "columns": "name"},
            files={"file": ("products.csv", (SAMPLES / "products.csv").read_bytes())},
            headers=headers,
        )
        assert reply.json()["translatedFileUrl"].startswith(f"{server.url}/mt/download_file/")
        assert server.get("/openapi.json", headers=headers).json()["servers"] == [{"url": "/mt"}]
