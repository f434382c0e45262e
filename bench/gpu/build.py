"""Builds with the host's compiler, its PyTorch and the packed libraries, and runs the tests."""

import gzip
import re
import shutil

from ..bench import ROOT
from ..process import BenchError, run
from ..tables import table
from .check import Check, Verdict

PACK = ROOT / ".gpu-pack"
MOST_TEST_SECONDS = 300
MOST_ERRORS = 30


def configure(check: Check) -> None:
    for tool in ("cmake", "ninja"):
        if shutil.which(tool) is None:
            raise BenchError(f"{tool} is not on PATH")
    if not (PACK / "lib").is_dir():
        raise BenchError(f"{PACK} is missing; run make gpu-pack where there is a network")
    for packed in PACK.glob("lib/*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    settings = {
        "CMAKE_PREFIX_PATH": f"{check.host['folder']};{PACK}",
        "CMAKE_UNITY_BUILD": "ON",
        "CMAKE_BUILD_TYPE": "Release" if check.gpu else "Debug",
        "CMAKE_CXX_FLAGS_DEBUG": "-O0",
    }
    flags = ["-S", str(ROOT), *(f"-D{name}={value}" for name, value in settings.items())]
    stamp = check.build / "configured"
    if stamp.exists() and stamp.read_text("utf-8") == str(flags):
        return
    run(["cmake", "--fresh", "-G", "Ninja", "-B", check.build, *flags], check.work / "cmake.log")
    for built in check.build.glob("built-*"):
        built.unlink()
    stamp.write_text(str(flags), "utf-8")


def compile_targets(check: Check, target: str) -> None:
    stamp = check.build / f"built-{target}"
    if stamp.exists() and stamp.read_text("utf-8") == check.sources:
        return
    log = check.work / f"build-{target}.log"
    try:
        run(["ninja", "-C", check.build, f"-j{check.threads}", "-k0", target], log)
    except BenchError as failure:
        errors = re.findall(r".*(?:error: |undefined reference).*", log.read_text("utf-8"))
        raise BenchError("\n".join([*errors[:MOST_ERRORS], str(failure)])) from None
    stamp.write_text(check.sources, "utf-8")


def compile_programs(check: Check) -> Verdict:
    """The tests are left for their own stage, so that the speeds come sooner."""
    configure(check)
    compile_targets(check, "programs")
    configured = (check.work / "cmake.log").read_text("utf-8")
    compiler = re.findall(r"compiler identification is (.*)", configured)[0]
    return Verdict(True, f"Built with {compiler}, against {check.host['folder']}.")


def run_tests(check: Check) -> Verdict:
    compile_targets(check, "all")
    log = check.work / "tests.log"
    limit = MOST_TEST_SECONDS if check.gpu else 10 * MOST_TEST_SECONDS
    # Each program that runs holds a CUDA context, so their number is bounded.
    options = [f"-j{min(check.threads, 12)}", "--timeout", str(limit), "--output-on-failure"]
    environment = {"ONMT_TEST_DEVICE": "cuda"} if check.gpu else {}
    failure = None
    try:
        run(["ctest", "--test-dir", check.build, *options], log, environment)
    except BenchError as error:
        failure = error

    details = (check.build / "Testing/Temporary/LastTest.log").read_text("utf-8", "replace")
    passed, skipped, failed = (
        re.findall(rf"^\[ +{word} +\] ([^\s,]+).*\(\d+ ms\)$", details, re.MULTILINE)
        for word in ("OK", "SKIPPED", "FAILED")
    )
    rows = [
        ["passed", str(len(passed)), ""],
        ["skipped", str(len(skipped)), ", ".join(sorted(skipped))],
        ["failed", str(len(failed)), ", ".join(sorted(failed))],
    ]
    text = table(["Outcome", "Tests", "Which"], rows)
    if failure:
        text += f"\n\n```\n{failure}\n```"
    return Verdict(failure is None and bool(passed), text)
