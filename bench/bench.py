"""Where the programs are, how they are run, and which results are known already."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from .process import Attendant, BenchError, Finished, Settings, run

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent

BRIEF_LINES = 24

Result = dict[str, Any]
Size = TypeVar("Size")


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def cpu_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text("utf-8"), re.MULTILINE)
    return found[1] if found else ""


def has_instructions(flag: str) -> bool:
    return flag in cpu_field("flags").split()


def gpu_names() -> list[str]:
    if shutil.which("nvidia-smi") is None:
        return []
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return answer.stdout.splitlines() if answer.returncode == 0 else []


@dataclass(frozen=True)
class Bench:
    programs: Path
    peers: Path
    work: Path
    threads: int
    gpu: bool
    rounds: int
    scale: int
    again: bool
    brief: bool  # Tiny sizes, which show only that a benchmark still runs.

    @property
    def device(self) -> str:
        return "cuda" if self.gpu else "cpu"

    @property
    def placement(self) -> Settings:
        """Where our programs run."""
        return {"device": self.device, "threads": self.threads}

    @property
    def python(self) -> Path:
        return self.peers / "bin/python"

    def processor(self) -> str:
        """Virtual machines often hide the model, so the widest instructions are named too."""
        names = {"avx2": "AVX2", "avx512f": "AVX-512", "avx512_vnni": "VNNI", "avx512_bf16": "bf16"}
        able = ", ".join(name for flag, name in names.items() if has_instructions(flag))
        return f"{self.threads} threads of {cpu_field('model name') or 'the CPU'} ({able})"

    def hardware(self) -> str:
        return f"{gpu_names()[0]} and {self.processor()}" if self.gpu else self.processor()

    def folder(self, name: str) -> Path:
        path = self.work / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def sized(self, full: Size, brief: Size) -> Size:
        return brief if self.brief else full

    def excerpt(self, path: Path) -> Path:
        """The file itself, or in a brief run a copy of its first lines."""
        if not self.brief:
            return path
        copy = self.folder("excerpts") / path.name
        with path.open("rb") as lines:
            copy.write_bytes(b"".join(islice(lines, BRIEF_LINES)))
        return copy

    def program(self, name: str) -> Path:
        path = self.programs / name
        if not path.is_file():
            raise BenchError(f"{path} is missing; run make build, or name its folder with --bin")
        return path

    def run_python(
        self,
        arguments: list[str],
        log_path: Path,
        environment: Mapping[str, str] | None = None,
        attend: Attendant | None = None,
    ) -> Finished:
        """Runs the peers' Python."""
        return run(
            [self.python, *arguments],
            log_path,
            {
                "OMP_NUM_THREADS": str(self.threads),
                "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",
                **(environment or {}),
            },
            attend,
        )

    def run_worker(
        self, name: str, job: Result, environment: Mapping[str, str] | None = None
    ) -> Finished:
        arguments = [str(HERE / "workers" / f"{name}.py"), json.dumps(job, default=str)]
        return self.run_python(arguments, self.folder("workers") / f"{name}.log", environment)

    def recall(self, key: str, conditions: Result | None = None) -> Result | None:
        """What was measured in these conditions; by default, anything on this hardware."""
        path = self._result_path(key)
        if not path.exists():
            return None
        saved: dict[str, Result] = json.loads(path.read_text("utf-8"))
        wanted = conditions or {"hardware": self.hardware()}
        return saved["result"] if wanted.items() <= saved["conditions"].items() else None

    def remember(
        self, key: str, measure: Callable[["Bench"], Result], *, of_ours: bool = True
    ) -> Result:
        """Measures, unless that has been done in the same conditions."""
        conditions: Result = {"hardware": self.hardware(), "scale": self.scale}
        if of_ours:
            built = [
                self.program(name).stat().st_mtime for name in ("onmt_train", "onmt_translate")
            ]
            conditions |= {"rounds": self.rounds, "built": built}
        result = None if self.again else self.recall(key, conditions)
        if result is None:
            note(f"Measuring {key}")
            result = measure(self)
            path = self._result_path(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps({"conditions": conditions, "result": result}, indent=1))
        return result

    def _result_path(self, key: str) -> Path:
        return self.work / "results" / f"{key}.json"


@dataclass(frozen=True)
class Suite:
    """Parts that are measured one by one, and reported together."""

    parts: Mapping[str, Callable[[Bench], Result]]
    report: Callable[[Bench, dict[str, Result]], str]
    # Timings depend on the machine and its load, so they never fail a run.
    holds: Callable[[dict[str, Result]], bool] = lambda _: True
