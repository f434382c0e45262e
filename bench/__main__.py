"""Measures speed and memory beside the peers, and prints the results as Markdown.

Each part's result is kept in the work folder, so that an interrupted run goes on where it stopped.
A result is measured anew once the programs or the settings have changed.
"""

import argparse
import os
import sys
from pathlib import Path

from . import (
    costs,
    decoding,
    documents,
    fewer_bytes,
    judges,
    language_models,
    loader,
    memory,
    memory_chart,
    memory_large,
    peers,
    safeguards,
    serving,
    students,
    training,
)
from .bench import ROOT, Bench, gpu_names
from .process import BenchError
from .trainers import emptied

SUITES = {
    "training": training.SUITE,
    "decoding": decoding.SUITE,
    "costs": costs.SUITE,
    "language-models": language_models.SUITE,
    "students": students.SUITE,
    "judges": judges.SUITE,
    "documents": documents.SUITE,
    "safeguards": safeguards.SUITE,
    "fewer-bytes": fewer_bytes.SUITE,
    "serving": serving.SUITE,
    "loader": loader.SUITE,
    "memory": memory.suite_of(memory.CASES | memory_large.CASES),
    "memory-chart": memory_chart.SUITE,
}


def parse_arguments() -> argparse.Namespace:
    parts = [f"{name}/{part}" for name, suite in SUITES.items() for part in suite.parts]
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    add = parser.add_argument
    add(
        "parts",
        nargs="+",
        choices=[*SUITES, *parts],
        metavar="PART",
        help=f"a whole suite ({', '.join(SUITES)}) or one of {', '.join(parts)}",
    )
    add("--bin", default=os.getenv("ONMT_BIN", ROOT / "build/bin"), help="our programs' folder")
    add("--peers", default=os.getenv("ONMT_PEERS", ROOT / ".env/peers"), help="the peers' venv")
    add("--work", default=ROOT / "run/bench", help="where models, logs and results go")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every program")
    add("--rounds", type=int, default=3, help="how often the programs take turns")
    add("--scale", type=int, default=1, help="time this many times more steps and sentences")
    add("--cpu", action="store_true", help="leave the GPU alone")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--again", action="store_true", help="measure even what has been measured")
    mode("--report", action="store_true", help="measure nothing; print the last results")
    mode("--brief", action="store_true", help="only show that the parts run, at tiny sizes")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    work = Path(arguments.work).absolute()
    if arguments.brief:
        # Nothing that it makes may pass for the real thing, or spare the next brief run any work.
        work = emptied(work / "brief")
        arguments.rounds = arguments.scale = 1
        print("A brief run, at tiny sizes: its figures mean nothing.")
    bench = Bench(
        programs=Path(arguments.bin).absolute(),
        peers=Path(arguments.peers).absolute(),
        work=work,
        threads=arguments.threads,
        gpu=not arguments.cpu and bool(gpu_names()),
        rounds=arguments.rounds,
        scale=arguments.scale,
        again=arguments.again,
        brief=arguments.brief,
    )
    peers.install(bench.peers)
    print(f"{bench.hardware()}. {peers.versions(bench.peers)}.")

    all_hold = True
    for name, suite in SUITES.items():
        results = {}
        for part, measure in suite.parts.items():
            key = f"{name}/{part}"
            if name not in arguments.parts and key not in arguments.parts:
                continue
            result = bench.recall(key) if arguments.report else bench.remember(key, measure)
            if result is not None:
                results[part] = result
        if results:
            report = suite.report(bench, results)
            print(f"\n{report}", flush=True)
            all_hold &= suite.holds(results)
    return 0 if all_hold else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"bench: {error}")
