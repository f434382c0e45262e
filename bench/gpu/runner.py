"""Runs a stage in a process of its own, which can be ended with all that it has started."""

import multiprocessing
import os
import signal
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from ..bench import note
from ..process import BenchError
from .check import Check, Verdict
from .faults import despite_faults
from .report import Report
from .stages import STAGES

SECONDS_BETWEEN_REPORTS = 10


def send_verdict(check: Check, name: str, pipe: Connection) -> None:
    """A failure goes into the report, since a GPU's time is too rare to stop at the first."""
    os.setpgid(0, 0)
    try:
        pipe.send(despite_faults(check, STAGES[name].run))
    except BenchError as error:
        pipe.send(Verdict("failed", f"```\n{error}\n```"))
    except Exception:
        pipe.send(Verdict("failed", f"```\n{traceback.format_exc()}```"))


def run_stage(check: Check, name: str, deadline: float, report: Report) -> None:
    """The report says "cut off" until the verdict is in, so it is true even after a kill."""
    note(f"{name}: started")
    start = time.monotonic()
    if check.gpu:
        deadline = min(deadline, start + STAGES[name].most_seconds)
    verdict = Verdict("cut off", "Its logs are in the archive.")
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=send_verdict, args=(check, name, theirs))
    process.start()
    theirs.close()
    assert process.pid
    os.setpgid(process.pid, process.pid)  # Whichever of the two comes first.
    try:
        while (left := deadline - time.monotonic()) > 0:
            report.add(name, verdict, time.monotonic() - start)
            if ours.poll(min(left, SECONDS_BETWEEN_REPORTS)):
                verdict = ours.recv()
                break
    except EOFError:
        verdict = Verdict("failed", "Its process was killed.")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()
        report.add(name, verdict, time.monotonic() - start)
    print(f"## {STAGES[name].title}: {verdict.outcome} in {time.monotonic() - start:.0f} s\n")
    print(f"{verdict.text}\n", flush=True)
