"""OpenNMT-py's protocol and its conf.json."""

import json
import subprocess

import pytest
from programs import OPENNMT, serving, translate, wait_for

MODEL = {
    "model": "plain.pt",
    "opt": {"gpu": -1, "beam_size": 5, "max_length": 30, "max_length_ratio": 0},
    "tokenizer": {"type": "sentencepiece", "model": "spm.model"},
}


def conf(folder, *models):
    path = folder / "conf.json"
    path.write_text(json.dumps({"models_root": str(OPENNMT), "models": models}, indent="\t"))
    return ["--model_config", path]


def loaded(server):
    return {each["model_id"]: each["loaded"] for each in server.get("/translator/models").json()}


def test_it_translates_as_opennmt_py_did_and_loads_only_while_needed(tmp_path):
    lazy = MODEL | {"id": 100, "timeout": 1, "on_timeout": "unload"}
    with serving(*conf(tmp_path, lazy, MODEL | {"load": True})) as server:
        assert loaded(server) == {0: True, 100: False}
        lines = (OPENNMT / "probe.en").read_text("utf-8").splitlines()
        (best,) = server.post(
            "/translator/translate", [{"id": 100, "src": line} for line in lines]
        ).json()
        assert [each["tgt"] for each in best] == (OPENNMT / "plain.beam5.de").read_text(
            "utf-8"
        ).splitlines()
        wait_for(lambda: loaded(server) == {0: True, 100: False})
        assert "Model 100 is unloaded" in server.log
        assert server.get("/translator/unload_model/0").json() == {"status": "ok", "model_id": 0}
        assert loaded(server)[0] is False


def test_ranks_spaces_prefixes_and_links(tmp_path):
    options = {"n_best": 2, "report_align": True, "tgt_file_prefix": True, "replace_unk": True}
    with serving(*conf(tmp_path, MODEL | {"opt": options | {"max_length": 40}})) as server:
        ranks = server.post(
            "/translator/translate", [{"src": " A dog runs.\n"}, {"src": ""}]
        ).json()
        expected = [
            line.split("\t")
            for line in translate(
                "A dog runs.", "-n_best", "2", "-with_score", "-replace_unk"
            ).split("\n")
        ]
        for (first, empty), (text, score) in zip(ranks, expected, strict=True):
            assert first["tgt"] == f" {text}\n" and first["pred_score"] == pytest.approx(
                float(score)
            )
            assert len(first["align"][0].split()) == len(text.split())
            assert (empty["tgt"], empty["pred_score"]) == ("", 0)
        reply = server.post("/translator/translate", [{"src": "A dog.", "ref": "Zwei"}]).json()
        assert reply[0][0]["tgt"].startswith("Zwei")


def test_a_clone_has_its_own_search_and_can_name_no_path(server):
    clone = server.post("/translator/clone_model/0", {"opt": {"beam_size": 1}}).json()["model_id"]
    reply = server.post("/translator/translate", [{"id": clone, "src": "A dog runs."}]).json()
    assert reply[0][0]["tgt"] == translate("A dog runs.", "-beam_size", "1")
    refused = server.post("/translator/clone_model/0", {"opt": {"glossary": "terms.tsv"}}).json()
    assert "only search options" in refused["error"]


def test_an_error_has_status_200(server):
    reply = server.post("/translator/translate", [{"id": 7777, "src": "A dog."}])
    assert (reply.status_code, reply.json()) == (
        200,
        {"status": "error", "error": "No such model '7777'"},
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"preprocess": ["my.function"]}, "conf.json:4: preprocess is for Python"),
        ({"opt": {"beam_size": 0}}, "conf.json:4: 'beam_size'"),
        ({"id": "one"}, "conf.json:4: type must be number"),
        ({"model": "missing.pt"}, "missing.pt"),
        ({"opt": {"memory_limit": "2GB"}}, "add up to more"),
    ],
)
def test_a_bad_conf_json_is_refused(tmp_path, change, message):
    command = ["onmt_server", "-port", "0", "-memory_limit", "1GB", *conf(tmp_path, MODEL | change)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 2 and message in done.stderr
