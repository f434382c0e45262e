"""Models by name, from a mock of the hub on loopback."""

import hashlib
import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from programs import EN_DE, HUGGINGFACE, translate

COMMIT = "c" * 40
WEIGHTS = "model.safetensors"
FILES = {path.name: path.read_bytes() for path in (HUGGINGFACE / "t5").iterdir()}
FILES |= {"pytorch_model.bin": b"unwanted", "tf_model.h5": b"unwanted", "../config.json": b"{}"}
FLAGS = [*EN_DE, "-max_length", "8"]


class Handler(BaseHTTPRequestHandler):
    """Weights lie on a second host, which can break off or damage them."""

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def do_GET(self):
        site = self.server
        site.seen.append((self.command, self.path, self.headers))
        name = self.path.rsplit("/", 1)[1]
        body = FILES.get(name, b"")
        if self.path == "/stored":
            first = int(self.headers.get("Range", "bytes=0-")[6:-1])
            size = len(FILES[WEIGHTS])
            body = site.change(FILES[WEIGHTS])[first:]
            part = {"Content_Range": f"bytes {first}-{size - 1}/{size}"} if first else {}
            self.reply(206 if first else 200, body, site.most_bytes, **part)
        elif "/org/t5/" not in self.path:
            self.reply(401)
        elif self.path.startswith("/api/"):
            files = [{"rfilename": name} for name in FILES]
            self.reply(200, json.dumps({"sha": COMMIT, "siblings": files}).encode())
        elif name == WEIGHTS:
            linked = {"X_Linked_Etag": f'"{hashlib.sha256(body).hexdigest()}"'}
            self.reply(302, Location=f"{site.store.url}/stored", X_Linked_Size=len(body), **linked)
        else:
            etag = hashlib.sha1(b"blob %d\0%s" % (len(body), body)).hexdigest()
            self.reply(200, body, ETag=f'W/"{etag}"')

    do_HEAD = do_GET


@contextmanager
def site_at(host):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url, site.seen = f"http://{host}:{site.server_port}", []
        site.change, site.most_bytes = bytes, None
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        try:
            yield site
        finally:
            site.shutdown()


@pytest.fixture
def hub(tmp_path):
    with site_at("127.0.0.1") as site, site_at("localhost") as store:
        site.store = store

        def run(model="org/t5", **variables):
            own = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": site.url, "HF_HUB_OFFLINE": "0"}
            return subprocess.run(
                ["onmt_translate", "-model", model, *FLAGS, "-src", "-", "-output", "-"],
                input="A dog.",
                capture_output=True,
                text=True,
                cwd=tmp_path,
                env=os.environ | own | {"HF_TOKEN": "secret"} | variables,
                check=False,
            )

        site.run = run
        yield site


def test_a_model_comes_once_into_the_usual_cache_and_the_token_stays_home(hub, tmp_path):
    from huggingface_hub import scan_cache_dir, try_to_load_from_cache

    expected = translate("A dog.", *FLAGS, model=["-model", HUGGINGFACE / "t5"]) + "\n"
    hub.store.most_bytes = len(FILES[WEIGHTS]) // 3 + 1
    assert hub.run().stdout == expected
    ranges = [headers["Range"] for method, _, headers in hub.store.seen if method == "GET"]
    assert ranges == [None, *(f"bytes={n * hub.store.most_bytes}-" for n in (1, 2))]
    assert {headers["Authorization"] for *_, headers in hub.seen} == {"Bearer secret"}
    assert {headers["Authorization"] for *_, headers in hub.store.seen} == {None}
    assert not any(path.endswith((".bin", ".h5")) for _, path, _ in hub.seen)

    assert scan_cache_dir(tmp_path / "hub").warnings == []
    with open(try_to_load_from_cache("org/t5", WEIGHTS, tmp_path / "hub"), "rb") as cached:
        assert cached.read() == FILES[WEIGHTS]
    hub.seen.clear()
    assert (hub.run().stdout, hub.seen) == (expected, [])


def test_a_damaged_download_is_never_used(hub):
    hub.store.change = lambda body: body[:-1] + bytes([body[-1] ^ 1])
    assert "checksum was wrong" in hub.run().stderr
    hub.store.change = bytes
    assert hub.run().returncode == 0


def test_a_mistyped_path_goes_nowhere(hub, tmp_path):
    (tmp_path / "mine").mkdir()
    paths = [
        "mine/t5",
        "models/t5",
        "run/t5",
        "data/t5",
        "a/b.pt",
        "a/b.safetensors",
        "a/b/c",
        "t5",
    ]
    assert {hub.run(path).returncode for path in paths} == {2}
    assert "HF_HUB_OFFLINE" in hub.run(HF_HUB_OFFLINE="1").stderr
    assert hub.seen == []
    assert "no such model" in hub.run("org/other").stderr
