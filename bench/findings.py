"""A suite whose parts each give a few figures beside their targets."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from .bench import Bench, Result, Suite
from .tables import table

Finding = tuple[str, str, str]  # What, the figure, and its target.


def suite_of_findings(
    title: str, parts: Mapping[str, Callable[[Bench], Iterator[Finding]]]
) -> Suite:
    def measure(part: str, bench: Bench) -> Result:
        return {"findings": list(parts[part](bench))}

    def report(_: Bench, results: dict[str, Result]) -> str:
        rows = [finding for result in results.values() for finding in result["findings"]]
        return table([title, "Measured", "Target"], rows)

    return Suite({part: partial(measure, part) for part in parts}, report)
