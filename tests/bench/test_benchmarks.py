"""Runs every benchmark as a user does, at tiny sizes, so that none breaks unseen.

Run it with the peers' Python. Parts that differ from another only in a row of data are left out.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.getenv("ONMT_BIN", ROOT / "build/bin")).absolute()
PEERS = Path(os.getenv("ONMT_PEERS", ROOT / ".env/peers")).absolute()
DATA = Path(os.getenv("ONMT_TEST_DATA", "")).absolute()
PYTHON = PEERS / "bin/python"
SAMPLE = [ROOT / "data/sample/test.en", ROOT / "data/sample/test.de"]
T5 = ROOT / "tests/fixtures/huggingface/t5"
# These benchmarks must not need the peers' packages, so -S hides them.
BARE_PYTHON = [sys.executable, "-S"]

NUMBER = r"\d[\d,.]*"
PERCENT = r"[+-]?[\d.]+%"
RATIO = r"\*\*[\d.]+x\*\* \([\d.]+ to [\d.]+\)"

needs_data = pytest.mark.skipif(
    not os.getenv("ONMT_TEST_DATA"), reason="needs the reference data; set ONMT_TEST_DATA"
)


def output_of(*command):
    # With one thread each, tests can share the cores. Nothing may be downloaded.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    ended = subprocess.run(
        list(map(str, command)), cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    print(ended.stdout)
    return ended.stdout


def rows(output, *cells):
    """How many rows of a table have cells that begin like these, in this order."""
    pattern = ".*".join(rf"\| (?:{cell})" for cell in cells)
    return sum(bool(re.search(pattern, line)) for line in output.splitlines())


@pytest.fixture
def bench(tmp_path):
    places = ["--bin", BIN, "--peers", PEERS, "--work", tmp_path, "--cpu", "--threads", "1"]
    return lambda *words: output_of(*BARE_PYTHON, "-m", "bench", *places, *words)


@pytest.fixture
def cleaning(tmp_path):
    places = ["--bin", BIN, "--work", tmp_path]
    return lambda *words: output_of(*BARE_PYTHON, "-m", "bench.cleaning", *places, *words)


@needs_data
def test_training(bench):
    output = bench("--brief", "training/reference")
    assert rows(output, "ours ", NUMBER, NUMBER, ".* GOP/s") == 1
    assert rows(output, "OpenNMT-py|Eole", NUMBER, RATIO, NUMBER) == 2


@needs_data
def test_decoding(bench, tmp_path):
    parts = ["reference-beam", "t5-small-single", "pretrained"]
    output = bench("--brief", *(f"decoding/{part}" for part in parts))
    assert rows(output, "Reference, beam 4, fp32", "ours", NUMBER, ".* GOP/s", "batch_size") == 1
    assert rows(output, "t5-small, beam 4, one at a time", "ours", NUMBER, ".* GB/s") == 1
    assert rows(output, "CTranslate2", NUMBER, RATIO, NUMBER) == 3
    assert rows(output, "OpenNMT-py|transformers", NUMBER, RATIO, NUMBER) == 2
    assert "one at a time" in (tmp_path / "brief/speed.svg").read_text("utf-8")


@needs_data
def test_costs(bench):
    parts = ["start", "int8", "consistency", "batch-reference"]
    output = bench("--brief", *(f"costs/{part}" for part in parts))
    assert rows(output, ".*(first translation|an update's time)", RATIO) == 3
    assert rows(output, ".*BLEU", f"{NUMBER}; {NUMBER}") == 1
    assert rows(output, ".*default batch", PERCENT) == 1


@needs_data
def test_judges(bench):
    output = bench("--brief", "judges")
    assert rows(output, "LaBSE: the largest gap", r"0\.0000") == 1
    assert rows(output, "LaBSE in", RATIO) == 2
    assert rows(output, "Refused", PERCENT) == 4
    assert rows(output, "News: good", PERCENT) == 1


@needs_data
def test_students(bench):
    output = bench("--brief", "students")
    assert rows(output, "BLEU", f"{NUMBER}; {NUMBER}") == 6
    assert rows(output, "Its speed", RATIO) == 1
    assert rows(output, "Sooner", f"{NUMBER}x") == 1


@needs_data
def test_language_models(bench):
    output = bench("--brief", "language-models")
    speed = f"{NUMBER} tokens/s for {NUMBER} tokens"
    assert rows(output, "360M, 2 lines", speed) == 2
    assert rows(output, "Against CTranslate2", f"{RATIO} its {speed}") == 1
    assert rows(output, "360M, perplexity", NUMBER) == 3
    assert rows(output, "1.7B", f"{NUMBER} GB") == 2
    assert rows(output, ".*well-formed", "100.0% of") == 1
    if "llama.cpp" in output:  # A brief run does not install it.
        assert rows(output, "Against llama.cpp", f"{RATIO} its {speed}") == 2
        assert rows(output, "With llama.cpp's Q[48]_0", NUMBER) == 2


@needs_data
def test_documents(bench):
    output = bench("--brief", "documents")
    assert rows(output, ".*BLEU", f"{NUMBER}, against {NUMBER}") == 6
    assert rows(output, ".*(tags|element|span|terms|glossary)", f"{PERCENT} of {NUMBER}") == 8
    assert rows(output, "Time, with all terms", f"{NUMBER}x") == 1
    assert rows(output, "reference: .*speed", PERCENT, "90%") == 2


@needs_data
def test_safeguards(bench):
    output = bench("--brief", "safeguards")
    assert rows(output, ".*BLEU", f"{NUMBER}, against {NUMBER}") == 2
    assert rows(output, ".*speed", PERCENT, "95%") == 2
    assert rows(output, ".*with a notice", f"{PERCENT} of .*") == 2
    assert rows(output, "t5-small into (de|fr): .*") == 2


@needs_data
def test_fewer_bytes(bench):
    output = bench("--brief", "fewer-bytes")
    perplexities = f"{NUMBER}, against {NUMBER}: {PERCENT}"
    assert rows(output, "reference, 2 updates", perplexities) == 4
    assert rows(output, "t5-small, 2 updates", perplexities) == 4
    assert rows(output, "t5-small: time of an update", RATIO) == 4


@needs_data
def test_serving(bench):
    parts = ["throughput-t5-small", "latency-reference", "document-reference", "peer", "memory"]
    output = bench("--brief", *(f"serving/{part}" for part in parts))
    assert rows(output, ".*against `onmt_translate`", f"{RATIO}, at {NUMBER} requests") == 1
    assert rows(output, ".*latency added", f"-?{NUMBER} ms") == 1
    assert rows(output, ".*p99", f"{NUMBER} ms, of {NUMBER} requests") == 1
    assert rows(output, ".*against OpenNMT-py's server", RATIO) == 2
    assert rows(output, ".*resident memory", f"{PERCENT}, from {NUMBER} MiB") == 1


@needs_data
def test_loader(bench):
    output = bench("--brief", "loader", "--threads", "2")
    assert rows(output, "1 ", NUMBER) == 1
    assert rows(output, "2 ", NUMBER, f"{NUMBER}x") == 1


def test_memory(bench):
    output = bench("--brief", "memory")
    for case, runs in {"1": 4, "2": 2, "3": 2, "4": 4, "5": 4, "6": 3, "7": 2}.items():
        assert rows(output, f"{case} ", r"\w", NUMBER, NUMBER, NUMBER) >= runs
    assert rows(output, "OpenNMT-py, short pairs", NUMBER) == 1
    assert rows(output, "The plan for a GPU", NUMBER) == 5
    assert rows(output, r"holds|\*\*fails") == 0


def test_memory_chart(bench, tmp_path):
    output = bench("--brief", "memory-chart")
    assert rows(output, "ours|OpenNMT-py", "[1-9]", "[1-9]") == 2
    assert "OpenNMT-py" in (tmp_path / "brief/memory.svg").read_text("utf-8")


def test_brief_results_never_pass_for_real_ones(bench):
    assert "its figures mean nothing" in bench("--brief", "memory/3")
    assert "|" not in bench("--report", "memory/3")


def test_cleaning_faults(cleaning):
    output = cleaning("faults", *SAMPLE, T5.with_name("bart"))
    assert rows(output, "10%|40%", "Rules", *[PERCENT] * 6) == 4


def test_cleaning_languages(cleaning):
    assert rows(cleaning("languages", *SAMPLE), "test.en", "test.de", PERCENT) == 1


def test_cleaning_speed(cleaning):
    output = cleaning("speed", *SAMPLE, "--pairs", "1000")
    assert rows(output, "100 |1,000 ", NUMBER, NUMBER, NUMBER) == 2


@needs_data
def test_tokenizer(tmp_path):
    for name in ("flores/deu_Latn.txt", "news/newstest2014.en"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"".join((DATA / name).read_bytes().splitlines(True)[:20]))
    places = [tmp_path, "--program", BIN.parent / "bench/tokenizer_bench", "--work", tmp_path]
    sizes = ["--modes", "aggressive", "--pieces", "200", "--random", "50"]
    output = output_of(PYTHON, "-m", "bench.tokenizer", *places, *sizes)
    assert rows(output, "aggressive", "tokens|text", "30", *[PERCENT] * 4, f"{NUMBER}x to") == 2


def test_exports(tmp_path):
    # These names take in new and tuned models, and both readers. Argos is not among the peers.
    chosen = ["--only", "ed, with", "--formats", "opennmt-py", "huggingface", "--lines", "4"]
    output = output_of(PYTHON, "-m", "bench.exports", "--bin", BIN, "--work", tmp_path, *chosen)
    assert rows(output, "Untied", "opennmt-py|huggingface", r"\d of 4", NUMBER) == 2
    assert rows(output, "NLLB, tuned", "huggingface", r"\d of 4", NUMBER) == 1


def test_readers():
    flags = ["--bin", BIN, "--lines", "4", "--tokens", "10", "-tgt_lang", "de"]
    output = output_of(PYTHON, "-m", "bench.readers", "huggingface", T5, *SAMPLE, *flags)
    assert re.search(rf"equal on \d of 4 .*\nScores differ by at most {NUMBER}", output)


def test_opennmt_pipeline():
    output = output_of(ROOT / "bench/opennmt-pipeline.sh", "--brief", PYTHON, BIN)
    assert re.search(r"Averaged and converted; \d+ of 10 translations", output)
    assert "the weights equal those of a run that never stopped" in output
    assert "OpenNMT-py trained on from it, to m_step_12.pt" in output
