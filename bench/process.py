"""Runs a program to its end, and says what it logged and how much memory it held."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Settings = dict[str, Any]
Process = subprocess.Popen[str]
Attendant = Callable[[Process], None]


class BenchError(Exception):
    """A measurement could not be made."""


class RunFailed(BenchError):
    """A program ended with an error. All that is needed to run it again is here."""

    def __init__(
        self, command: list[str], status: int, log_path: Path, folder: Path | None
    ) -> None:
        ending = "\n".join(log_path.read_text("utf-8", "replace").splitlines()[-10:])
        super().__init__(f"exit code {status}; {log_path} ends with:\n{ending}")
        self.command, self.log_path, self.folder = command, log_path, folder


@dataclass(frozen=True)
class Finished:
    log_path: Path
    resident_bytes: int

    @property
    def log(self) -> str:
        return self.log_path.read_text("utf-8")

    def number_after(self, label: str) -> float:
        found = re.search(re.escape(label) + r"\s*([\d.]+)", self.log)
        if found is None:
            raise BenchError(f"{self.log_path} lacks '{label}'")
        return float(found[1])


def as_flags(settings: Settings) -> list[str]:
    flags = []
    for name, value in settings.items():
        flags.append(f"-{name}")
        if value is not True:
            flags += map(str, value if isinstance(value, list) else [value])
    return flags


def run(
    command: Sequence[str | Path],
    log_path: Path,
    environment: Mapping[str, str] | None = None,
    attend: Attendant | None = None,
    folder: Path | None = None,
) -> Finished:
    """Both outputs go to the log, but `attend` gets standard input and output while it runs.

    A child's peak resident size is never below its parent's, so this process must stay small:
    whatever needs a large library is a script in workers/.
    """
    words = list(map(str, command))
    log_path.parent.mkdir(parents=True, exist_ok=True)
    log_path.write_text(shlex.join(words) + "\n", "utf-8")
    with (
        log_path.open("a") as log,
        subprocess.Popen(
            words,
            stdin=subprocess.PIPE if attend else subprocess.DEVNULL,
            stdout=subprocess.PIPE if attend else log,
            stderr=log,
            cwd=folder,
            env={**os.environ, **(environment or {})},
            encoding="utf-8",
        ) as process,
    ):
        try:
            if attend:
                attend(process)
            _, status, usage = os.wait4(process.pid, 0)
        except BaseException:
            process.kill()
            raise
        process.returncode = os.waitstatus_to_exitcode(status)

    if process.returncode != 0:
        raise RunFailed(words, process.returncode, log_path, folder)
    return Finished(log_path, usage.ru_maxrss * 1024)
