"""The tests that ONMT_TEST_DEVICE moves to the card. CI has run all the others."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from ..process import RunFailed, run
from ..tables import table
from .check import Check, Verdict

PROGRAMS = ("kernels_test", "ops_test", "train_test", "translate_test")
SHARDS = 3  # Each process holds a CUDA context, so there are not many.


def run_tests(check: Check) -> Verdict:
    def run_shard(program: str, shard: int) -> tuple[str, str]:
        """The log, and why the program failed if it did."""
        environment = {"GTEST_TOTAL_SHARDS": str(SHARDS), "GTEST_SHARD_INDEX": str(shard)}
        environment |= {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}
        environment |= {"ONMT_TEST_DEVICE": check.device}
        log = check.folder("tests") / f"{program}-{shard}.log"
        try:
            return run([check.build / "tests" / program], log, environment).log, ""
        except RunFailed as failure:
            return log.read_text("utf-8", "replace"), f"```\n{failure}\n```"

    with ThreadPoolExecutor(check.threads) as pool:
        shards = list(pool.map(lambda each: run_shard(*each), product(PROGRAMS, range(SHARDS))))
    logs = "\n".join(log for log, _ in shards)
    failures = [failure for _, failure in shards if failure]
    passed, skipped, failed = (
        re.findall(rf"^\[ +{word} +\] ([^\s,]+).*\(\d+ ms\)$", logs, re.MULTILINE)
        for word in ("OK", "SKIPPED", "FAILED")
    )
    rows = [
        ["passed", str(len(passed)), ""],
        ["skipped", str(len(skipped)), ", ".join(sorted(skipped))],
        ["failed", str(len(failed)), ", ".join(sorted(failed))],
    ]
    text = "\n\n".join([table(["Outcome", "Tests", "Which"], rows), *failures])
    return Verdict.of(bool(passed) and not failures, text)
