"""The host, and what all stages share."""

import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ..bench import HERE, ROOT, Bench, Result
from ..process import BenchError, Settings

CAP_BYTES = 24 * 10**9


@dataclass(frozen=True)
class Verdict:
    holds: bool
    text: str  # Markdown.
    skipped: bool = False


@dataclass(frozen=True)
class Check(Bench):
    host: Result  # From workers/describe_host.py.
    sources: str  # A digest. File times say nothing, since a copy of the tree may change them.

    @property
    def python(self) -> Path:
        return Path(sys.executable)

    @property
    def placement(self) -> Settings:
        return super().placement | {"memory_limit": f"{CAP_BYTES // 10**9}GB"}

    @property
    def build(self) -> Path:
        return self.programs.parent

    def setting(self) -> str:
        card = self.host["card"]
        where = self.hardware()
        if card:
            where = f"{card['name']} ({card['bytes'] / 1e9:.0f} GB) and {self.processor()}"
        return f"{where}; PyTorch {self.host['version']}; a cap of {CAP_BYTES / 1e9:.0f} GB."

    def conditions(self) -> Result:
        return {"setting": self.setting(), "sources": self.sources}


def digest_of_sources() -> str:
    folders = (ROOT / name for name in ("bench", "bin", "cmake", "config", "onmt", "tests"))
    paths = [ROOT / "CMakeLists.txt", *(path for folder in folders for path in folder.rglob("*"))]
    digest = hashlib.sha256()
    for path in sorted(paths):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(bytes(path.relative_to(ROOT)) + path.read_bytes())
    return digest.hexdigest()


def open_check(work: Path, jobs: int, *, gpu: bool) -> Check:
    command = [sys.executable, str(HERE / "workers/describe_host.py")]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode != 0:
        raise BenchError(f"{sys.executable} cannot run PyTorch:\n{answer.stderr}")
    host = json.loads(answer.stdout.splitlines()[-1])
    if not gpu:
        host["card"] = {}
    elif not host["card"]:
        raise BenchError(f"PyTorch {host['version']} finds no GPU; --rehearse runs without one")
    work.mkdir(parents=True, exist_ok=True)
    return Check(
        programs=work / "build/bin",
        peers=Path(sys.prefix),
        work=work,
        threads=jobs,
        gpu=gpu,
        rounds=1,
        scale=1,
        again=False,
        host=host,
        sources=digest_of_sources(),
    )
