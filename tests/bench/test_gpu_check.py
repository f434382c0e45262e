"""The GPU check's scripts, on programs that are built already. `make test-gpu-check` builds too."""

import gzip
import json
import os
import random
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from bench.gpu import text
from bench.gpu.stages import GROUPS, STAGES
from bench.gpu.training import Target, target_for
from bench.process import BenchError

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.getenv("ONMT_BIN", ROOT / "build/bin")).absolute().parent
CUDA_BUILD = ROOT / "build-cuda"
ON_THE_MOCK = ["kernels", "profile", "attention"]

needs_mock = pytest.mark.skipif(
    not (CUDA_BUILD / "bench/kernel_bench").exists(), reason="run make test-cuda first"
)


class Rehearsal:
    def __init__(self, folder):
        self.work, self.out = folder / "work", folder / "out"

    def start(self, build, *words, **environment):
        places = ["--built", build, "--work", self.work, "--out", self.out, "--jobs", "1"]
        command = [sys.executable, "-m", "bench.gpu", "--rehearse", *map(str, places), *words]
        return subprocess.Popen(command, cwd=ROOT, env=os.environ | environment)

    @property
    def report(self):
        return (self.out / "report.md").read_text("utf-8")

    def verdicts(self):
        return dict(re.findall(r"(?m)^\| (\w+) \| \**([a-z ]+)\** \| \d* \|$", self.report))

    def logs(self):
        assert sorted(path.name for path in self.out.iterdir()) == ["logs.tar.gz", "report.md"]
        with tarfile.open(self.out / "logs.tar.gz") as archive:
            return archive.getnames()


@pytest.fixture
def rehearsal(tmp_path):
    return Rehearsal(tmp_path)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n", "utf-8")
    path.chmod(0o755)


@pytest.mark.parametrize("group", GROUPS)
def test_every_stage_runs_on_a_cpu(rehearsal, group):
    few_tests = "GpuKernels.Adam:Gpu.Pads*"
    assert rehearsal.start(BUILD, group, GTEST_FILTER=few_tests).wait() == 0, rehearsal.report
    expected = dict.fromkeys(STAGES, "not run") | dict.fromkeys(GROUPS[group], "passed")
    expected |= {name: "skipped" for name in ON_THE_MOCK if name in GROUPS[group]}
    assert rehearsal.verdicts() == expected
    assert any(name.startswith("training/") for name in rehearsal.logs())


def test_the_groups_leave_no_stage_out():
    assert {"build", *GROUPS["first"], *GROUPS["rest"]} == set(STAGES)


@needs_mock
def test_each_kernel_is_checked_and_timed(rehearsal):
    quirk = {"ONMT_MOCK_QUIRK": "slow:gpu13cross_entropy"}
    assert rehearsal.start(CUDA_BUILD, *ON_THE_MOCK, **quirk).wait() == 0, rehearsal.report
    assert re.search(r"Kernels checked in .*flash_attention.* adam", rehearsal.report)
    # On the mock's clock, that kernel takes 1 ms and any other 0.005.
    assert "| `cross_entropy<Bf16>` | 8 | 8.000 |" in rehearsal.report
    assert "| `best_tokens<Bf16>` | 1 | 0.005 |" in rehearsal.report
    for length in (28, 48, 64, 128, 256):
        assert f"| {length} | 0.005 | 0.010 |" in rehearsal.report


@needs_mock
@pytest.mark.parametrize(("when", "stage"), [("fault", "kernels"), ("late-fault", "profile")])
def test_a_kernel_that_faults_is_named_examined_and_turned_off(rehearsal, tmp_path, when, stage):
    program(tmp_path / "tools/compute-sanitizer", 'echo "========= Invalid read, with $*"')
    environment = {"PATH": f"{tmp_path}/tools:{os.environ['PATH']}"}
    environment["ONMT_MOCK_QUIRK"] = f"{when}:gpu8activate"
    assert rehearsal.start(CUDA_BUILD, *ON_THE_MOCK, **environment).wait() == 1
    verdicts = rehearsal.verdicts()
    assert [name for name in ON_THE_MOCK if verdicts[name] != "passed"] == [stage]
    assert "Turned off after a fault: activation." in rehearsal.report
    assert "========= Invalid read" in rehearsal.report
    assert "`attend<Bf16, 64>`" in rehearsal.report
    assert "`activate<Bf16>`" not in rehearsal.report


@pytest.mark.parametrize("how", ["deadline", "SIGTERM"])
def test_a_check_that_is_cut_off_leaves_its_report_and_no_process(rehearsal, tmp_path, how):
    number = tmp_path / "pid"
    program(tmp_path / "hangs/bin/onmt_train", f"echo $$ >{number}; exec sleep 600")
    limit = ["--minutes", "0.25"] if how == "deadline" else []
    check = rehearsal.start(tmp_path / "hangs", "training", "ranks", *limit)
    while how == "SIGTERM" and check.poll() is None:
        time.sleep(0.1)
        if number.exists():
            check.terminate()
            break
    assert check.wait() == 1
    assert (rehearsal.verdicts()["training"], rehearsal.verdicts()["ranks"]) == (
        "cut off",
        "not run",
    )
    assert "training/bf16/log" in rehearsal.logs()
    status = Path(f"/proc/{number.read_text().strip()}/status")
    assert not status.exists() or "zombie" in status.read_text()


def test_a_card_is_judged_by_its_kind():
    assert target_for("NVIDIA GeForce RTX 4090") == Target(0.65)
    assert target_for("NVIDIA H100 80GB HBM3") == Target(0.4, 1.4)
    assert target_for("NVIDIA A10G") is None


def test_the_pack_takes_whole_pairs_from_all_over_the_text_that_fits(tmp_path):
    draw = random.Random(1)
    for name in ("a", "b"):
        lines = [f"{name} {draw.random()}" for _ in range(5000)]
        (tmp_path / f"{name}.en").write_text("".join(f"{line}\n" for line in lines))
        (tmp_path / f"{name}.de").write_text("".join(f"ü{line}\r\n" for line in lines), "utf-8")
    packed = text.compressed_part(tmp_path, 40_000)
    pairs = json.loads(gzip.decompress(packed))
    assert 20_000 < len(packed) <= 40_000
    assert all(target == f"ü{source}" for source, target in pairs)
    assert {source[0] for source, _ in pairs} == {"a", "b"}

    (tmp_path / "b.de").write_text("one line\n")
    with pytest.raises(BenchError, match=r"b\.en and .*b\.de differ in their numbers of lines"):
        text.compressed_part(tmp_path, 10**6)
