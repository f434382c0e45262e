"""Each of our kernels beside LibTorch's, as onmt_train checks and times them when it starts."""

import re

from ..tables import table
from .check import Check, Verdict
from .speed import recipe, train


def beside_libtorch(check: Check) -> Verdict:
    if not check.gpu:
        return Verdict(True, "A CPU has none of these kernels.", skipped=True)
    settings = recipe(check) | {"train_steps": 1, "accum_count": 1}
    # The first start compiles the kernels, and the second finds them in the cache.
    logs = [train(check, f"kernels-{start}", settings).log for start in ("first", "second")]
    lines = [re.findall(r"Kernels checked in ([\d.]+) s.*?: (.*)", log) for log in logs]
    refusals = re.findall(r"WARNING\] (.* is not used: .*)", logs[1])
    if not all(lines):
        return Verdict(False, "\n\n".join(["None of our kernels ran.", *refusals]))

    (first_seconds, _), (seconds, timings) = lines[0][0], lines[1][0]
    rows = [
        [name, ours, theirs, f"{int(theirs) / max(int(ours), 1):.2f}x"]
        for name, ours, theirs in re.findall(r"(\w[^,]*) (\d+) \((\d+)\)", timings)
    ]
    times = table(["Kernel", "Ours, us", "LibTorch's, us", "Ours is"], rows)
    duration = f"The check took {first_seconds} s at the first start, and {seconds} s at the next."
    return Verdict(not refusals, "\n\n".join([times, duration, *refusals]))
