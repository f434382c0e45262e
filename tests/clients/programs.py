"""Runs our programs, which must be on PATH, with tiny models."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

TESTS = Path(__file__).resolve().parents[1]
OPENNMT = TESTS / "fixtures/opennmt-py"
HUGGINGFACE = TESTS / "fixtures/huggingface"
SAMPLES = TESTS / "fuzz/seeds/document"
SUBWORDS = ["-transforms", "sentencepiece"]
SUBWORDS += [
    "-src_subword_model",
    OPENNMT / "spm.model",
    "-tgt_subword_model",
    OPENNMT / "spm.model",
]
PLAIN = ["-model", OPENNMT / "plain.pt", *SUBWORDS, "-max_length", "40"]
EN_DE = ["-src_lang", "en", "-tgt_lang", "de"]


def translate(text, *flags, model=PLAIN):
    """What onmt_translate makes of the text, without its last line end."""
    command = ["onmt_translate", *model, "-src", "-", "-output", "-", *flags]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    return done.stdout.decode().removesuffix("\n")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


@dataclass
class Server:
    process: subprocess.Popen
    log_path: Path
    port: int = 0

    @property
    def log(self):
        return self.log_path.read_text("utf-8")

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=60, **options)

    def post(self, path, json=None, **options):
        return requests.post(self.url + path, json=json, timeout=60, **options)

    def translate(self, q, **fields):
        return self.post("/translate", {"q": q, "source": "en", "target": "de"} | fields)

    def metric(self, name):
        found = re.search(rf"^onmt_{re.escape(name)} (\S+)", self.get("/metrics").text, re.M)
        return float(found[1]) if found else 0


@contextmanager
def serving(*flags, environment=None):
    with TemporaryDirectory() as folder, (path := Path(folder, "log")).open("w") as log:
        command = ["onmt_server", "-port", "0", "-threads", "2", *flags]
        process = subprocess.Popen(command, stderr=log, env=os.environ | (environment or {}))
        server = Server(process, path)
        try:
            wait_for(lambda: "Listening" in server.log or process.poll() is not None)
            assert process.poll() is None, server.log
            server.port = int(re.search(r"Listening on .*:(\d+)", server.log)[1])
            yield server
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0, server.log
        finally:
            process.kill()
            process.wait()
