"""Builds against this Python's PyTorch, tests and measures on its GPU, and writes a report.

A stage that has passed with the same sources is not run again, unless it is named itself.
"""

import argparse
import math
import os
import signal
import sys
import time
from pathlib import Path

from ..bench import ROOT, note
from ..process import BenchError
from .check import open_check
from .report import Report
from .runner import run_stage
from .stages import GROUPS, STAGES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.gpu", description=__doc__)
    add = parser.add_argument
    names = ", ".join([*GROUPS, *STAGES])
    add("stages", nargs="*", metavar="STAGE", help=f"run only these, of {names}")
    add("--minutes", type=float, default=math.inf, help="stop after so long, and report")
    add("--out", type=Path, help="for report.md and logs.tar.gz; by default the work folder")
    add("--work", type=Path, help="for the build and the logs; by default run/gpu-check")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cores to use")
    add("--rehearse", action="store_true", help="without a GPU, and at tiny sizes")
    add("--built", type=Path, help="take the programs from this build folder, and build nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - {*GROUPS, *STAGES}:
        parser.error(f"there is no stage {min(unknown)}; there are {names}")
    return arguments


def main() -> int:
    start = time.monotonic()
    arguments = parse_arguments()
    deadline = start + 60 * arguments.minutes
    asked = {name for word in arguments.stages or STAGES for name in GROUPS.get(word, [word])}
    names = [name for name in STAGES if name in asked - {"build"}]
    targets = tuple(sorted({target for name in names or STAGES for target in STAGES[name].targets}))

    work = arguments.work or ROOT / ("run/gpu-rehearsal" if arguments.rehearse else "run/gpu-check")
    build = (arguments.built or work / "build").absolute()
    check = open_check(work.absolute(), build, targets, arguments.jobs, gpu=not arguments.rehearse)
    report = Report(check, arguments.out or work)
    print(f"{check.setting()}\n", flush=True)

    names = [name for name in names if name in arguments.stages or report.outcome(name) != "passed"]
    names = names if arguments.built else ["build", *names]
    for name in names:
        if time.monotonic() >= deadline:
            break
        run_stage(check, name, deadline, report)
        if name == "build" and report.outcome(name) != "passed":
            break
    report.write()
    note(f"The report is {report.path}, after {time.monotonic() - start:.0f} s")
    return 0 if all(report.outcome(name) in ("passed", "skipped") for name in names) else 1


if __name__ == "__main__":
    for request in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(request, signal.default_int_handler)
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"GPU check: {error}")
    except KeyboardInterrupt:
        sys.exit("GPU check: stopped; the report has all that was measured")
