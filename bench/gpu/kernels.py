"""Whether each kernel is right, and how long it takes. A rehearsal uses the mock runtime."""

import re
from dataclasses import replace

from ..process import as_flags, run
from ..trainers import config_flags, emptied
from .check import Check, Verdict
from .models import sizes, training_settings

NEEDS_CUDA = Verdict("skipped", "This build has no CUDA.")


def on_a_card(check: Check) -> list[str] | None:
    """The words that go before a program, so that it finds a card."""
    if check.gpu:
        return []
    mock = check.build / "tests/cuda/mock"
    if not (mock / "libcuda.so.1").exists():
        return None
    cache = f"XDG_CACHE_HOME={check.build}/tests/cuda/cache"
    return ["env", f"LD_PRELOAD={mock}/libcuda.so.1", f"LD_LIBRARY_PATH={mock}", cache]


def are_right(check: Check) -> Verdict:
    """onmt_train compares each with its portable version as it starts, even for a dry run."""
    if (before := on_a_card(check)) is None:
        return NEEDS_CUDA
    folder = emptied(check.work / "kernels")
    settings = training_settings(check, sizes(check).big) | replace(check, gpu=True).placement
    flags = config_flags(folder, settings | {"dry_run": True})
    log = run([*before, check.program("onmt_train"), *flags], folder / "log").log
    refusals = re.findall(r"WARNING\] (.* is not used: .*)", log)
    checked = re.findall(r"Kernels checked in .*", log)
    return Verdict.of(bool(checked) and not refusals, "\n\n".join([*checked, *refusals]))


def timed(check: Check, work: str) -> Verdict:
    if (before := on_a_card(check)) is None:
        return NEEDS_CUDA
    output = check.folder("profile") / f"{work}.md"
    flags = as_flags({"work": work, "output": output} | check.kernel_flags())
    run([*before, check.build / "bench/kernel_bench", *flags], output.with_suffix(".log"))
    return Verdict("passed", output.read_text("utf-8").strip())


def profile(check: Check) -> Verdict:
    return timed(check, "profile")


def attention(check: Check) -> Verdict:
    return timed(check, "attention")
