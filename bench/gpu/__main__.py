"""Builds against this Python's PyTorch, tests and measures on its GPU, and writes a report.

A stage that has passed with the same sources is not run again, unless it is named.
"""

import argparse
import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from ..bench import ROOT, Result, note
from ..process import BenchError
from ..tables import table
from . import build, fit, kernels, ranks, speed
from .check import Check, Verdict, open_check

# A GPU's time is short, so what only a GPU can tell comes first.
STAGES: dict[str, tuple[str, Callable[[Check], Verdict]]] = {
    "build": ("Build", build.compile_programs),
    "kernels": ("Our kernels", kernels.beside_libtorch),
    "training": ("Training speed", speed.training),
    "decoding": ("Decoding speed", speed.decoding),
    "big": ("config/big.yaml", fit.big_recipe),
    "tests": ("Test suite", build.run_tests),
    "memory": ("Memory cases", fit.memory_cases),
    "ranks": ("Two ranks", ranks.two_ranks),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.gpu", description=__doc__)
    add = parser.add_argument
    add("stages", nargs="*", metavar="STAGE", help=f"run only these, of {', '.join(STAGES)}")
    add("--rehearse", action="store_true", help="on the CPU, unoptimised and at tiny sizes")
    add("--work", type=Path, help="for the build, logs and report; by default run/gpu-check")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="cores to use")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"there is no stage {min(unknown)}; there are {', '.join(STAGES)}")
    return arguments


def recall(check: Check, name: str) -> Result | None:
    return check.recall(name, check.conditions())


def outcome(result: Result) -> str:
    if result["skipped"]:
        return "skipped"
    return "passed" if result["holds"] else "**failed**"


def run_stage(check: Check, name: str) -> bool:
    """A failure goes into the report, since the GPU's time is too rare to stop at the first."""
    note(f"{name}: started")
    start = time.monotonic()
    try:
        verdict = STAGES[name][1](check)
    except BenchError as error:
        verdict = Verdict(False, f"```\n{error}\n```")
    except Exception:
        verdict = Verdict(False, f"```\n{traceback.format_exc()}```")
    seconds = time.monotonic() - start
    result = asdict(verdict) | {"seconds": seconds}
    print(f"## {STAGES[name][0]}: {outcome(result)} in {seconds:.0f} s\n")
    print(f"{verdict.text}\n", flush=True)

    # A build that had nothing to do would hide how long the real one took.
    earlier = recall(check, name)
    if not (name == "build" and verdict.holds and earlier and earlier["holds"]):
        saved = json.dumps({"conditions": check.conditions(), "result": result}, indent=1)
        (check.folder("results") / f"{name}.json").write_text(saved, "utf-8")
    return verdict.holds


def write_report(check: Check) -> Path:
    rows, sections, seconds = [], [], 0
    for name, (title, _) in STAGES.items():
        result = recall(check, name)
        if result is None:
            rows.append([name, "not run", ""])
            continue
        seconds += result["seconds"]
        rows.append([name, outcome(result), f"{result['seconds']:.0f}"])
        sections.append(f"## {title}\n\n{result['text']}")
    summary = table(["Stage", "Verdict", "Seconds"], [*rows, ["all", "", f"{seconds:.0f}"]])
    title = "# GPU check" if check.gpu else "# GPU check, rehearsed: no figure here is of a GPU"
    path = check.work / "report.md"
    path.write_text("\n\n".join([title, check.setting(), summary, *sections]) + "\n", "utf-8")
    return path


def main() -> int:
    arguments = parse_arguments()
    work = arguments.work or ROOT / ("run/gpu-rehearsal" if arguments.rehearse else "run/gpu-check")
    check = open_check(work.absolute(), arguments.jobs, gpu=not arguments.rehearse)
    print(f"{check.setting()}\n", flush=True)
    all_hold = True
    for name in STAGES:
        earlier = recall(check, name)
        has_passed = earlier is not None and outcome(earlier) == "passed"
        wanted = name in arguments.stages or not (arguments.stages or has_passed)
        if wanted or name == "build":
            all_hold &= run_stage(check, name)
            report = write_report(check)
        if name == "build" and not all_hold:
            break
    note(f"The report is {report}")
    return 0 if all_hold else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"GPU check: {error}")
