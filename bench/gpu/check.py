"""The host, and what all stages share."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..bench import HERE, ROOT, Bench, Result
from ..process import BenchError, Settings

PACK = ROOT / ".gpu-pack"
CAP_BYTES = 24 * 10**9


@dataclass(frozen=True)
class Verdict:
    outcome: str  # One of passed, failed, skipped and cut off.
    text: str  # Markdown.

    @staticmethod
    def of(holds: bool, text: str) -> "Verdict":
        return Verdict("passed" if holds else "failed", text)


@dataclass(frozen=True)
class Check(Bench):
    host: Result  # From workers/describe_host.py.
    sources: str  # A digest. File times say nothing, since a copy of the tree may change them.
    targets: tuple[str, ...]  # What the chosen stages need built.

    @property
    def python(self) -> Path:
        return Path(sys.executable)

    @property
    def placement(self) -> Settings:
        return super().placement | {"memory_limit": f"{CAP_BYTES // 10**9}GB"} | self.kernel_flags()

    @property
    def build(self) -> Path:
        return self.programs.parent

    def kernels_off(self) -> list[str]:
        """Those that have faulted here with these sources."""
        return list((self.recall("kernels-off", self.conditions()) or {}).get("names", []))

    def turn_off(self, kernel: str) -> None:
        self.keep("kernels-off", {"names": [*self.kernels_off(), kernel]})

    def kernel_flags(self) -> Settings:
        return {"gpu_kernels_off": off} if (off := self.kernels_off()) else {}

    def setting(self) -> str:
        card = self.host["card"]
        where = self.processor()
        if card:
            where = f"{card['name']} ({card['bytes'] / 1e9:.0f} GB) and {where}"
        return f"{where}; PyTorch {self.host['version']}; a cap of {CAP_BYTES / 1e9:.0f} GB."

    def conditions(self) -> Result:
        return {"setting": self.setting(), "sources": self.sources}

    def keep(self, key: str, result: Result) -> None:
        """For `recall`. The file is whole or absent, wherever the check is cut off."""
        draft = self.folder("results") / f"{key}.draft"
        draft.write_text(json.dumps({"conditions": self.conditions(), "result": result}), "utf-8")
        draft.replace(draft.with_suffix(".json"))


@dataclass(frozen=True)
class Stage:
    title: str
    run: Callable[[Check], Verdict]
    targets: tuple[str, ...] = ()
    most_seconds: float = 180  # On a GPU, so that a kernel that hangs costs only its own stage.


def digest_of_sources() -> str:
    folders = (ROOT / name for name in ("bench", "bin", "cmake", "config", "onmt", "tests"))
    paths = [ROOT / "CMakeLists.txt", *(path for folder in folders for path in folder.rglob("*"))]
    digest = hashlib.sha256()
    for path in sorted(paths):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(bytes(path.relative_to(ROOT)) + path.read_bytes())
    return digest.hexdigest()


def describe_host(*, gpu: bool) -> Result:
    command = [sys.executable, str(HERE / "workers/describe_host.py")]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode != 0:
        raise BenchError(f"{sys.executable} cannot run PyTorch:\n{answer.stderr}")
    host: Result = json.loads(answer.stdout.splitlines()[-1])
    if gpu and not host["card"]:
        raise BenchError(f"PyTorch {host['version']} finds no GPU; --rehearse runs without one")
    return host if gpu else host | {"card": {}}


def open_check(work: Path, build: Path, targets: tuple[str, ...], jobs: int, *, gpu: bool) -> Check:
    work.mkdir(parents=True, exist_ok=True)
    return Check(
        programs=build / "bin",
        peers=Path(sys.prefix),
        work=work,
        threads=jobs,
        gpu=gpu,
        rounds=1,
        scale=1,
        again=False,
        brief=not gpu,
        host=describe_host(gpu=gpu),
        sources=digest_of_sources(),
        targets=targets,
    )
