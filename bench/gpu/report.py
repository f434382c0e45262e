"""The two files that leave the host: the report, and an archive of the logs."""

import io
import os
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ..bench import Result
from ..tables import table
from .check import Check, Verdict
from .stages import STAGES

LOGS = ("log", ".jsonl", ".yaml")
MOST_LOG_BYTES = 2**20  # Of a longer one, the start and the end are kept.


class Report:
    def __init__(self, check: Check, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.check = check
        self.path = folder / "report.md"

    def result(self, name: str) -> Result | None:
        return self.check.recall(name, self.check.conditions())

    def outcome(self, name: str) -> str:
        return str((self.result(name) or {}).get("outcome", "not run"))

    def add(self, name: str, verdict: Verdict, seconds: float) -> None:
        self.check.keep(name, asdict(verdict) | {"seconds": seconds})
        self.write()

    def write(self) -> None:
        """Each file takes the place of the last only when it is whole."""
        draft = self.path.with_name("draft")
        draft.write_text(self.markdown(), "utf-8")
        draft.replace(self.path)
        with tarfile.open(draft, "w:gz", compresslevel=1) as archive:
            for path in self.logs():
                with suppress(FileNotFoundError):  # A stage may empty its folder meanwhile.
                    text = shortened(path.read_bytes())
                    entry = tarfile.TarInfo(str(path.relative_to(self.check.work)))
                    entry.size, entry.mtime = len(text), path.stat().st_mtime
                    archive.addfile(entry, io.BytesIO(text))
        draft.replace(self.path.with_name("logs.tar.gz"))

    def logs(self) -> Iterator[Path]:
        for folder, below, names in os.walk(self.check.work):
            below[:] = sorted(set(below) - {"build", "libraries"})
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(LOGS))

    def markdown(self) -> str:
        results = {name: found for name in STAGES if (found := self.result(name))}
        rows = []
        for name in STAGES:
            outcome = self.outcome(name)
            shown = f"**{outcome}**" if outcome in ("failed", "cut off") else outcome
            rows.append([name, shown, f"{results[name]['seconds']:.0f}" if name in results else ""])
        rows.append(["all", "", f"{sum(each['seconds'] for each in results.values()):.0f}"])

        rehearsed = "" if self.check.gpu else ", rehearsed: no figure here is of a GPU"
        parts = [f"# GPU check{rehearsed}", self.check.setting()]
        if off := self.check.kernels_off():
            parts.append(f"**Turned off after a fault: {', '.join(off)}.**")
        parts.append(table(["Stage", "Verdict", "Seconds"], rows))
        parts += [f"## {STAGES[name].title}\n\n{each['text']}" for name, each in results.items()]
        return "\n\n".join(parts) + "\n"


def shortened(log: bytes) -> bytes:
    half = MOST_LOG_BYTES // 2
    return log if len(log) <= MOST_LOG_BYTES else log[:half] + b"\n[...]\n" + log[-half:]
