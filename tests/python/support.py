"""What the tests of the installed wheel share."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pyonmt

FIXTURES = Path(__file__).parents[1] / "fixtures"
OPENNMT = FIXTURES / "opennmt-py"
HUGGINGFACE = FIXTURES / "huggingface"

# The settings that OpenNMT-py had when it wrote plain.beam5.de.
PLAIN = {
    "transforms": ["sentencepiece"],
    "src_subword_model": OPENNMT / "spm.model",
    "tgt_subword_model": OPENNMT / "spm.model",
    "max_length": 30,
    "max_length_ratio": 0.0,
    "threads": 2,
}
# A search that no test lives to see the end of.
ENDLESS = {"beam_size": 1, "min_length": 500_000, "max_length": 500_001}


def lines(path: Path) -> list[str]:
    return path.read_text("utf-8").removesuffix("\n").split("\n")


SOURCES = lines(OPENNMT / "probe.en")
EXPECTED = lines(OPENNMT / "plain.beam5.de")


def open_plain(**options: object) -> pyonmt.Translator:
    return pyonmt.Translator(OPENNMT / "plain.pt", **PLAIN | options)


def texts(translations: list[pyonmt.Translation]) -> list[str]:
    return [translation.text for translation in translations]


def run(*command: str | Path, status: int = 0, **more: object) -> subprocess.CompletedProcess[str]:
    """The time limit only keeps a hang from stopping the suite."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **more)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_python(script: str, status: int = 0) -> subprocess.CompletedProcess[str]:
    """Runs a script in a process of its own, where it can import this module."""
    script = textwrap.dedent(script)
    return run(sys.executable, "-c", script, status=status, cwd=Path(__file__).parent)
