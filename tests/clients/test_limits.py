"""Keys, limits, clients that leave, and stopping."""

import json
import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
from programs import EN_DE, PLAIN, serving, wait_for
from prometheus_client.parser import text_string_to_metric_families

SLOW = [*PLAIN, *EN_DE, "-min_length", "40"]


def send_without_waiting(server, texts):
    body = json.dumps({"q": texts, "source": "en", "target": "de"})
    head = (
        f"POST /translate HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    )
    client = socket.create_connection(("127.0.0.1", server.port))
    client.sendall(f"{head}\r\n\r\n{body}".encode())
    return client


def test_keys_guard_all_but_what_clients_ask_without_one(server, tmp_path):
    (keys := tmp_path / "keys").write_text("# comment\r\nfrom-file # Anna\r\n")
    (config := tmp_path / "server.yaml").write_text(f"api_key_file: {keys}\ndebug: true\n")
    with serving(
        "-config", config, *PLAIN, *EN_DE, environment={"ONMT_API_KEYS": "a b"}
    ) as guarded:
        for path, methods in server.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                status = requests.request(method, guarded.url + path, timeout=60).status_code
                assert (status != 403) == (operation.get("security") == []), path
        for key, status in {"from-file": 200, "b": 200, "from": 403, "bb": 403, "": 403}.items():
            assert guarded.translate("A secret.", api_key=key).status_code == status
        assert guarded.get("/metrics", headers={"Authorization": "Bearer a"}).ok
        assert "/translate: 403" in guarded.log
        assert "secret" not in guarded.log and "from-file" not in guarded.log

        keys.write_text("new\n")
        guarded.process.send_signal(signal.SIGHUP)
        wait_for(lambda: guarded.translate("A dog.", api_key="new").ok)
        assert guarded.translate("A dog.", api_key="from-file").status_code == 403


@pytest.mark.parametrize(
    ("config", "environment", "cause"),
    [
        ("api_key: k", {}, "unknown option 'api_key'"),
        ("api_key_file:", {}, "has no value"),
        ("api_key_file: ''", {}, "api_key_file is empty"),
        ("debug: false", {"ONMT_API_KEYS": " "}, "holds no key"),
    ],
)
def test_a_server_that_was_meant_to_have_keys_does_not_start_without(
    config, environment, cause, tmp_path
):
    (path := tmp_path / "server.yaml").write_text(config)
    command = ["onmt_server", "-config", path, *PLAIN, "-port", "0"]
    done = subprocess.run(
        command,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert done.returncode == 2 and cause in done.stderr


def test_other_sites_and_names_are_let_in_only_when_listed(server):
    def status(server, path="/translator/models", **headers):
        return server.get(
            path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        ).status_code

    site = "https://a.example"
    assert status(server, Origin=site) == status(server, Referer=site + "/page") == 403
    assert status(server, "/translator/unload_model/0", Sec_Fetch_Site="cross-site") == 403
    assert status(server, Host="a.example") == 403
    assert status(server, Origin=server.url) == status(server, Host="localhost:1") == 200
    assert status(server, "/health", Host="a.example") == status(server, "/", Referer=site) == 200
    assert "Access-Control-Allow-Origin" not in server.get("/languages").headers

    with serving(*PLAIN, "-allowed_origins", site, "-allowed_hosts", "a.example") as listed:
        assert status(listed, Host="a.example:80") == 200
        assert status(listed, Origin="https://b.example") == 403
        preflight = requests.options(
            listed.url + "/translate", headers={"Origin": site}, timeout=60
        )
        assert (preflight.status_code, preflight.headers["Access-Control-Allow-Origin"]) == (
            204,
            site,
        )


def test_a_request_that_would_take_much_memory_is_refused(server):
    long_terms = {f"{number} " + "a " * 400: "b" for number in range(1000)}
    for reply in [
        server.translate("1\n" * 200_000),
        server.translate("<b>" * 200_000, format="html"),
        server.translate("a " * 200_000),
        server.translate(("<p" + " a" * 50 + ">") * 49_000, format="html"),
        server.translate("A dog.", glossary=long_terms),
        server.translate("A dog.", other=[[]] * 200_000),
        server.post("/translate", data={str(number): 1 for number in range(200_000)}),
        server.translate("a" * 9_000_000),
    ]:
        assert reply.status_code == 413, reply.text


def test_stalled_clients_and_an_absurd_length_hold_nobody_up():
    # Were any of these to wait for the timeout, its own socket would time out first.
    with serving(*PLAIN, *EN_DE, "-request_timeout", "600") as server, ExitStack() as stack:

        def send(text):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))
            client.sendall(text.encode())
            return client

        head = "POST /translate HTTP/1.1\r\nContent-Length: {}\r\n\r\n"
        for index in range(400):
            send(head.format(8_000_000 if index < 3 else 100) if index % 2 == 0 else "GET /he")
        assert server.translate("A dog.").ok
        assert send(head.format(10**15)).recv(100).startswith(b"HTTP/1.1 413")


def test_a_full_queue_says_so_and_a_client_that_leaves_frees_it():
    with serving(*SLOW, "-max_requests", "1") as server:
        with send_without_waiting(server, ["A dog runs. " * 20] * 10_000):
            wait_for(lambda: server.metric("requests_translating") == 1)
            busy = server.translate("A dog.")
            assert (busy.status_code, busy.headers["Retry-After"]) == (429, "1")
        wait_for(lambda: server.metric('requests_total{route="/translate",status="499"}') == 1)
        assert server.translate("A dog.").ok


def test_sigterm_finishes_what_was_accepted():
    with serving(*SLOW) as server, ThreadPoolExecutor() as pool:
        reply = pool.submit(server.translate, ["A dog runs."] * 1000)
        wait_for(lambda: reply.done() or server.metric("requests_translating") == 1)
        server.process.send_signal(signal.SIGTERM)
        assert len(reply.result().json()["translatedText"]) == 1000
        assert server.process.wait(60) == 0


def test_large_and_slow_requests_are_cut_off():
    with serving(*PLAIN, *EN_DE, "-max_request_size", "2KB", "-request_timeout", "1") as server:
        large = server.translate("a" * 3000)
        assert large.status_code == 413 and "2000 bytes" in large.json()["error"]

        def is_cut_off():
            try:
                client.sendall(b"a")
            except OSError:
                return True

        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
            wait_for(is_cut_off)


def test_a_port_is_not_shared(server):
    command = ["onmt_server", *PLAIN, "-port", str(server.port)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 2 and "in use" in done.stderr


def test_prometheus_reads_the_metrics(server):
    def sentences():
        families = text_string_to_metric_families(server.get("/metrics").text)
        return {family.name: family for family in families}["onmt_sentences"].samples[0].value

    before = sentences()
    server.translate("A dog runs. Two men sit.")
    assert sentences() == before + 2


def test_connections_one_after_another_share_a_few_threads():
    def switches():
        tasks = Path(f"/proc/{server.process.pid}/task").iterdir()
        return {task: re.findall(r"_switches:.*", (task / "status").read_text()) for task in tasks}

    with serving(*PLAIN, *EN_DE) as server:
        server.translate("A dog runs.")
        before = switches()
        for _ in range(100):
            assert server.get("/health").ok
        assert sum(before.get(task) != now for task, now in switches().items()) < 30
