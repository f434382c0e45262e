"""Keys, limits, clients that leave, and stopping."""

import json
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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


def test_keys_guard_all_but_health_and_the_page(server, tmp_path):
    (keys := tmp_path / "keys").write_text("# comment\r\nfrom-file\r\n")
    (config := tmp_path / "server.yaml").write_text(f"api_key_file: {keys}\ndebug: true\n")
    with serving(
        "-config", config, *PLAIN, *EN_DE, environment={"ONMT_API_KEYS": "a b"}
    ) as guarded:
        for path, methods in server.get("/openapi.json").json()["paths"].items():
            ((method, operation),) = methods.items()
            status = getattr(guarded, method)(path).status_code
            assert status == (200 if operation.get("security") == [] else 403), path
        for key, status in {"from-file": 200, "b": 200, "from": 403, "bb": 403, "": 403}.items():
            assert guarded.translate("A secret.", api_key=key).status_code == status
        assert guarded.get("/metrics", headers={"Authorization": "Bearer a"}).ok
        assert "/translate: 403" in guarded.log
        assert "secret" not in guarded.log and "from-file" not in guarded.log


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
