"""Builds with the host's compiler, its PyTorch and the packed libraries."""

import hashlib
import re
import shutil

from ..bench import ROOT
from ..process import BenchError, run
from ..tables import table
from ..trainers import emptied
from .check import PACK, Check, Verdict

MOST_ERRORS = 30


def configure(check: Check) -> None:
    for tool in ("cmake", "ninja"):
        if shutil.which(tool) is None:
            raise BenchError(f"{tool} is not on PATH")
    archive, libraries = PACK / "libraries.tar.gz", check.work / "libraries"
    if not archive.exists():
        raise BenchError(f"{archive} is missing; run make gpu-pack where there is a network")
    settings = {
        "CMAKE_PREFIX_PATH": f"{check.host['folder']};{libraries}",
        "CMAKE_UNITY_BUILD": "ON",
    }
    flags = ["-S", str(ROOT), *(f"-D{name}={value}" for name, value in settings.items())]
    stamp = check.build / "configured"
    wanted = f"{flags} {hashlib.sha256(archive.read_bytes()).hexdigest()}"
    if stamp.exists() and stamp.read_text("utf-8") == wanted:
        return
    run(["tar", "-xf", archive, "-C", emptied(libraries)], check.work / "unpack.log")
    run(["cmake", "--fresh", "-G", "Ninja", "-B", check.build, *flags], check.work / "cmake.log")
    stamp.write_text(wanted, "utf-8")


def slowest_steps(check: Check) -> str:
    """With many cores, a build takes as long as its precompiled header and its slowest unit."""
    lines = (check.build / ".ninja_log").read_text("utf-8").splitlines()[1:]
    fields = (line.split("\t") for line in lines)
    seconds = {output: (int(end) - int(start)) / 1000 for start, end, _, output, _ in fields}
    slowest = sorted(seconds, key=lambda output: -seconds[output])[:5]
    rows = [[f"`{output}`", f"{seconds[output]:.0f}"] for output in slowest]
    rows.append([f"All {len(seconds)} steps, added up", f"{sum(seconds.values()):.0f}"])
    return table(["Slowest steps", "Seconds"], rows)


def compile_targets(check: Check) -> Verdict:
    configure(check)
    targets = [name for name in check.targets if name != "mock_cuda" or not check.gpu]
    log = check.work / "build.log"
    try:
        run(["ninja", "-C", check.build, f"-j{check.threads}", "-k0", *targets], log)
    except BenchError as failure:
        errors = re.findall(r".*(?:error: |undefined reference).*", log.read_text("utf-8"))
        raise BenchError("\n".join([*errors[:MOST_ERRORS], str(failure)])) from None
    configured = (check.work / "cmake.log").read_text("utf-8")
    compiler = re.findall(r"compiler identification is (.*)", configured)[0]
    return Verdict("passed", f"{compiler} built {', '.join(targets)}.\n\n{slowest_steps(check)}")
