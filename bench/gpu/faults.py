"""What follows a fault on the card: the kernel is named, examined, and turned off alone."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..process import RunFailed, run
from .check import Check, Verdict

FAULT = re.compile(r"CUDA error|CUDA driver error")
NAMED = re.compile(r"\S+ kernel for .* faulted.*\n.* add (\w+) to gpu_kernels_off")
MOST_RERUN_SECONDS = 40
SANITIZER_LINES = 12


def rerun(failure: RunFailed, log: Path, tool: list[str]) -> str:
    """Each launch is waited for, so that a fault shows in the kernel that causes it."""
    afresh = ["-overwrite"] if any(word.endswith("onmt_train") for word in failure.command) else []
    limit = ["timeout", "--foreground", "--signal=KILL", str(MOST_RERUN_SECONDS)]
    with suppress(RunFailed):
        command = [*limit, *tool, *failure.command, *afresh]
        run(command, log, {"CUDA_LAUNCH_BLOCKING": "1"}, folder=failure.folder)
    return log.read_text("utf-8", "replace")


def sanitizer_report(check: Check, failure: RunFailed, kernel: str, *, is_ours: bool) -> str:
    tool = shutil.which("compute-sanitizer") or shutil.which(
        "/usr/local/cuda/bin/compute-sanitizer"
    )
    if tool is None:
        return "There is no `compute-sanitizer` here to examine it."
    # Only our kernels are slowed down, and so the run gets to the fault in time.
    only = ["--kernel-name", "kns=3ops3gpu"] if is_ours else []
    log = check.folder("faults") / f"{kernel}-sanitizer.log"
    findings = re.findall(r"(?m)^=====.*", rerun(failure, log, [tool, "--print-limit", "3", *only]))
    return "\n".join(["`compute-sanitizer` says:\n\n```", *findings[:SANITIZER_LINES], "```"])


def despite_faults(check: Check, stage: Callable[[Check], Verdict]) -> Verdict:
    """A stage that meets a fault starts again without that kernel. It has failed all the same."""
    try:
        return stage(check)
    except RunFailed as failure:
        log = failure.log_path.read_text("utf-8", "replace")
        if not FAULT.search(log):
            raise
        naming = check.folder("faults") / "naming.log"
        named = NAMED.search(log) or NAMED.search(rerun(failure, naming, []))
        if named is None or named[1] in check.kernels_off():
            found = sanitizer_report(check, failure, "unknown", is_ours=False)
            return Verdict(
                "failed", f"No one kernel was to blame.\n\n```\n{failure}\n```\n\n{found}"
            )
        check.turn_off(named[1])
        found = sanitizer_report(check, failure, named[1], is_ours=named[0].startswith("Our"))
        fault = f"**The kernel `{named[1]}` faulted, and is off from here on.** {found}"
    return Verdict("failed", f"{fault}\n\n{despite_faults(check, stage).text}")
