"""Cases 1 to 5 of docs/benchmarks.md."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

from .. import memory
from ..bench import Result
from ..process import BenchError
from .check import CAP_BYTES, Check, Verdict
from .faults import FAULT

CASES = ["1", "2", "3", "4", "5"]
TIMED_CASE = "5-long"


def measure_case(check: Check, case: str) -> Result:
    try:
        return memory.measure(case, replace(check, work=check.work / "cases" / case))
    except BenchError as error:
        if FAULT.search(str(error)):
            raise
        remark = " ".join(str(error).split())
        return {"findings": [asdict(memory.Finding("A run failed", holds=False, remark=remark))]}


def measure(check: Check) -> Verdict:
    # A run is mostly start-up, so a large card takes as many at once as it has room for caps.
    at_once = max(check.host["card"].get("bytes", 0) // CAP_BYTES, 1)
    with ThreadPoolExecutor(at_once) as pool:
        measured = pool.map(lambda case: measure_case(check, case), CASES)
        results = dict(zip(CASES, measured, strict=True))
    results[TIMED_CASE] = measure_case(check, TIMED_CASE)
    text = memory.report(check, results)
    # The targets are for the full sizes.
    return Verdict.of("A run failed" not in text if check.brief else memory.holds(results), text)
