"""onmt_server under load on loopback, a sentence a request. The clients share its cores."""

import json
import re
import selectors
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from . import multi30k
from .bench import HERE, Bench
from .decoding import spread_lines
from .documents import Lines, read, translate
from .findings import Finding, suite_of_findings
from .models import model_named
from .process import BenchError, Process, Settings, as_flags, run
from .tables import mebibytes, with_spread

CLIENTS = 32
# OpenMP's idle threads spin for 200 ms, and would take a core from the other program.
SPINNING_SECONDS = 0.25
LINES = {"reference": 3000, "t5-small": 256}
SEARCH: Settings = {"beam_size": 4, "precision": "int8"}


@dataclass(frozen=True)
class Server:
    port: int
    process_id: int

    def resident_bytes(self) -> int:
        status = Path(f"/proc/{self.process_id}/status").read_text("utf-8")
        return 1024 * int(re.findall(r"VmRSS:\s*(\d+)", status)[0])


@contextmanager
def started(command: Sequence[str | Path], log_path: Path) -> Iterator[Server]:
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            while not (port := re.search(r"http://127.0.0.1:(\d+)", log_path.read_text("utf-8"))):
                if process.poll() is not None:
                    raise BenchError(f"the server ended; see {log_path}")
                time.sleep(0.1)
            yield Server(int(port[1]), process.pid)
        finally:
            process.terminate()


def engine(bench: Bench, name: str) -> Settings:
    model = model_named(bench, name)
    return {"model": model.ours} | SEARCH | bench.placement | model.flags


@contextmanager
def ours(bench: Bench, name: str, **flags: object) -> Iterator[Server]:
    command = [
        str(bench.program("onmt_server")),
        *as_flags(engine(bench, name) | {"port": 0} | flags),
    ]
    with started(command, bench.folder("serving") / "ours.log") as server:
        yield server


def request(lines: Lines) -> bytes:
    """In OpenNMT-py's protocol, which both servers speak."""
    body = json.dumps([{"id": 0, "src": line} for line in lines]).encode()
    head = f"POST /translator/translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    return f"{head}\r\nContent-Type: application/json\r\n\r\n".encode() + body


def connect(server: Server) -> socket.socket:
    return socket.create_connection(("127.0.0.1", server.port))


def receive(client: socket.socket) -> bool:
    """Reads one reply, and says whether the connection stays open."""
    with client.makefile("rb") as stream:
        head = b"".join(iter(stream.readline, b"\r\n")).lower() if stream.peek() else b""
        length = re.search(rb"content-length: (\d+)", head)
        if not length or b"pred_score" not in stream.read(int(length[1])):
            raise BenchError(f"a request failed: {head!r}")
    return b"connection: close" not in head


def load(server: Server, lines: Lines, clients: int) -> list[float]:
    """Each client sends the next line once it has its reply. Returns each request's seconds."""
    waiting = [request([line]) for line in reversed(lines)]
    seconds = []
    with selectors.DefaultSelector() as selector:

        def send(client: socket.socket) -> None:
            if not waiting:
                return client.close()
            selector.register(client, selectors.EVENT_READ, (client, time.perf_counter()))
            return client.sendall(waiting.pop())

        for _ in range(clients):
            send(connect(server))
        while selector.get_map():
            for key, _ in selector.select():
                client, start = selector.unregister(key.fileobj).data
                is_open = receive(client)
                seconds.append(time.perf_counter() - start)
                if not is_open:
                    client.close()
                send(client if is_open else connect(server))
    return seconds


def lines_a_second(server: Server, lines: Lines) -> float:
    start = time.perf_counter()
    load(server, lines, CLIENTS)
    return len(lines) / (time.perf_counter() - start)


def sample(bench: Bench, name: str, count: int) -> Lines:
    count = bench.sized(count, 1 + count // 100)
    return read(spread_lines(model_named(bench, name).source, count, bench.folder("serving")))


def throughput(name: str, bench: Bench) -> Iterator[Finding]:
    lines = sample(bench, name, LINES[name] * bench.scale)
    with ours(bench, name) as server:
        rounds = [
            (lines_a_second(server, lines), len(lines) / translate(bench, name, lines).seconds)
            for _ in range(bench.rounds)
        ]
    shares = with_spread([served / batch for served, batch in rounds])
    figure = f"{shares}, at {median(served for served, _ in rounds):,.0f} requests a second"
    yield f"{name}: {CLIENTS} clients, against `onmt_translate`", figure, "0.9x"


def against_opennmt(bench: Bench) -> Iterator[Finding]:
    model, folder = multi30k.opennmt_model(), bench.folder("serving")
    if model is None:
        raise BenchError("OpenNMT-py's model is part of the reference data; set ONMT_TEST_DATA")
    tokenizer = {"type": "sentencepiece", "model": "spm.model"}
    entry = {"model": model.name, "load": True, "opt": {"beam_size": 4}, "tokenizer": tokenizer}
    conf = folder / "conf.json"
    conf.write_text(json.dumps({"models_root": str(model.parent), "models": [entry]}), "utf-8")
    lines = sample(bench, "reference", LINES["reference"] * bench.scale)
    peer = [bench.python, HERE / "workers/opennmt_server.py", conf]
    with ExitStack() as stack:
        theirs = stack.enter_context(started(peer, folder / "OpenNMT-py.log"))
        load(theirs, lines[:5], 1)
        servers = {
            kind: stack.enter_context(ours(bench, "reference", precision=kind))
            for kind in ("fp32", "int8")
        }
        ratios: dict[str, list[float]] = {kind: [] for kind in servers}
        for _ in range(bench.rounds):
            speed = lines_a_second(theirs, lines[::15])
            for kind, server in servers.items():
                ratios[kind].append(lines_a_second(server, lines) / speed)
    for kind, found in ratios.items():
        yield (
            f"reference in {kind}: {CLIENTS} clients, against OpenNMT-py's server",
            with_spread(found),
            "10x",
        )


def added_latency(name: str, bench: Bench) -> Iterator[Finding]:
    """Each line goes to the server, and to onmt_translate through a pipe, in turn."""
    added = []

    def take_turns(process: Process) -> None:
        assert process.stdin and process.stdout
        for line in sample(bench, name, 100):
            start = time.perf_counter()
            print(line, file=process.stdin, flush=True)
            process.stdout.readline()
            piped = time.perf_counter() - start
            time.sleep(SPINNING_SECONDS)
            added.append(load(server, [line], 1)[0] - piped)
            time.sleep(SPINNING_SECONDS)
        process.stdin.close()

    flags = as_flags(engine(bench, name) | {"src": "-", "output": "-"})
    with ours(bench, name) as server:
        run(
            [bench.program("onmt_translate"), *flags],
            bench.folder("serving") / "pipe.log",
            attend=take_turns,
        )
    yield (
        f"{name}: median latency added to a lone request",
        f"{1000 * median(added):.1f} ms",
        "2 ms",
    )


def beside_a_document(name: str, bench: Bench) -> Iterator[Finding]:
    short = ["A man is riding a bicycle down the street."]

    def latencies(count: int) -> list[float]:
        found = []
        for _ in range(count):
            time.sleep(0.03)
            found += load(server, short, 1)
        return found

    lines = sample(bench, name, 10_000)
    with ours(bench, name) as server:
        alone = median(latencies(bench.sized(20, 2)))
        with connect(server) as document, selectors.DefaultSelector() as selector:
            document.sendall(request(lines))
            selector.register(document, selectors.EVENT_READ)
            busy = latencies(2)  # The fewest that have quantiles.
            while len(busy) < 200 and not selector.select(0):
                busy += latencies(1)
    p99 = quantiles(busy, n=100, method="inclusive")[98]
    figure = f"{1000 * p99:.0f} ms, of {len(busy)} requests; {1000 * alone:.0f} ms alone"
    yield (
        f"{name}: a short request's p99 beside {len(lines):,} sentences",
        figure,
        f"{max(250, 5000 * alone):.0f} ms",
    )


def memory(bench: Bench) -> Iterator[Finding]:
    lines = read(multi30k.text(bench, "train.en"))[:10_000]
    with ours(bench, "reference") as server:
        load(server, lines, CLIENTS)
        early = server.resident_bytes()
        load(server, lines * 9, CLIENTS)
        late = server.resident_bytes()
    figure = f"{late / early - 1:+.1%}, from {mebibytes(early)} MiB"
    requests = f"{10 * len(lines):,} requests, against {len(lines):,}"
    yield f"reference: resident memory after {requests}", figure, "2%"


PARTS: dict[str, Callable[[Bench], Iterator[Finding]]] = {
    f"{kind}-{name}": partial(measure, name)
    for kind, measure in (
        ("throughput", throughput),
        ("latency", added_latency),
        ("document", beside_a_document),
    )
    for name in LINES
} | {"peer": against_opennmt, "memory": memory}


SUITE = suite_of_findings("Serving, in int8 at beam 4", PARTS)
