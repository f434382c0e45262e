"""The wheel as a whole installation."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pyonmt
import pytest
import torch
from support import EXPECTED, OPENNMT, SOURCES, lines, run, texts

PROGRAMS = sorted(path.stem for path in (Path(__file__).parents[2] / "bin").glob("*.cpp"))
MODEL = [
    *("-model", OPENNMT / "plain.pt"),
    *("-transforms", "sentencepiece", "-max_length", "30", "-max_length_ratio", "0"),
    *("-src_subword_model", OPENNMT / "spm.model", "-tgt_subword_model", OPENNMT / "spm.model"),
]
TRANSLATE = ["onmt_translate", *MODEL, "-src", "-", "-output", "-"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_program_is_installed(name: str) -> None:
    assert run(name, "-version").stdout == f"{name} {pyonmt.__version__}\n"
    assert "no_such_flag" in run(name, "-no_such_flag", status=2).stderr


def test_the_quickstart_trains_and_the_module_agrees_with_the_program(tmp_path: Path) -> None:
    shutil.copytree(Path(sys.prefix, "share/onmt"), tmp_path, dirs_exist_ok=True)
    run("onmt_train", "-config", "config/quickstart.yaml", cwd=tmp_path)
    run("onmt_translate", "-config", "config/quickstart.yaml", "-with_score", cwd=tmp_path)
    written = [line.split("\t") for line in lines(tmp_path / "run/quickstart/test.de")]
    references = lines(tmp_path / "data/sample/test.de")
    correct = sum(text == right for (text, _), right in zip(written, references, strict=True))
    assert correct > len(references) / 2

    translator = pyonmt.Translator(tmp_path / "run/quickstart/model_step_800.safetensors")
    results = translator.translate(lines(tmp_path / "data/sample/test.en"))
    assert texts(results) == [text for text, _ in written]
    assert [r.score for r in results] == pytest.approx([float(s) for _, s in written], abs=1e-3)


def test_training_starts_its_own_ranks(tmp_path: Path) -> None:
    shutil.copytree(Path(sys.prefix, "share/onmt"), tmp_path, dirs_exist_ok=True)
    flags = ["-train_steps", "5", "-device", "cpu", "-world_size", "2", "-gpu_ranks", "0", "1"]
    done = run("onmt_train", "-config", "config/quickstart.yaml", *flags, cwd=tmp_path)
    assert "2 ranks, which sum their gradients" in done.stderr
    assert (tmp_path / "run/quickstart/model_step_5.safetensors").exists()


@pytest.mark.parametrize(("given", "spins"), [({}, 3000), ({"GOMP_SPINCOUNT": "7"}, 7)])
def test_waiting_threads_spin_briefly_unless_told(given: dict[str, str], spins: int) -> None:
    shown = run("onmt_score", "-version", env=os.environ | given | {"OMP_DISPLAY_ENV": "verbose"})
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown.stderr


def test_the_server_answers_and_gets_its_signal() -> None:
    command = ["onmt_server", *MODEL, "-ip", "127.0.0.1", "-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            url = next(line.split()[-1] for line in server.stderr if "Listening on" in line)
            form = urlencode({"q": SOURCES[0], "source": "source", "target": "target"}).encode()
            with urlopen(f"{url}/translate", form, timeout=60) as reply:
                assert json.load(reply)["translatedText"] == EXPECTED[0]
        finally:
            server.terminate()
            server.communicate(timeout=60)
    assert server.returncode == 0


def other_torch(folder: Path, version: str) -> dict[str, str]:
    """The environment for a torch that has our one's libraries, but none of its own for CUDA."""
    real = Path(torch.__file__).parent
    (folder / "torch/lib").mkdir(parents=True)
    (folder / "torch/__init__.py").touch()
    (folder / "torch/version.py").write_text(f"__version__ = '{version}'\ncuda = None\n")
    (folder / "nvidia").symlink_to(real.parent / "nvidia")
    for name in ("libtorch_cpu.so", "libc10.so", "libgomp.so.1"):
        (folder / "torch/lib" / name).symlink_to(real / "lib" / name)
    return os.environ | {"PYTHONPATH": str(folder)}


def test_it_has_cuda_if_torch_does_and_runs_if_not(tmp_path: Path) -> None:
    on_absent_gpu = [*TRANSLATE, "-device", "cuda:99"]
    message = run(*on_absent_gpu, status=2, input="").stderr
    assert "GPU 99" in message
    assert ("has no CUDA" in message) == (torch.version.cuda is None)

    cpu_only = other_torch(tmp_path, metadata.version("torch") + "+cpu")
    assert "has no CUDA" in run(*on_absent_gpu, status=2, input="", env=cpu_only).stderr
    assert run(*TRANSLATE, input=SOURCES[0], env=cpu_only).stdout == EXPECTED[0] + "\n"


def test_it_asks_for_its_own_release_of_torch(tmp_path: Path) -> None:
    requirement = "torch==" + metadata.version("torch")
    assert metadata.requires("pyonmt") == [requirement]
    older = other_torch(tmp_path, "2.9.0")
    for command in (["onmt_train"], ["python", "-c", "import pyonmt"]):
        assert f"pip install {requirement}" in run(*command, status=1, env=older).stderr


def test_the_system_supplies_only_its_runtimes_and_ours_fills_their_gaps(tmp_path: Path) -> None:
    traced = {"LD_DEBUG": "bindings", "LD_BIND_NOW": "1", "LD_DEBUG_OUTPUT": str(tmp_path / "log")}
    run("onmt_score", "-version", env=os.environ | traced)
    (log,) = tmp_path.iterdir()
    taken = defaultdict(set)
    binding = re.compile(r"binding file \S*/pyonmt/\S+ \[0\] to (\S+) \[0\]: normal symbol `(\w+)'")
    for library, symbol in binding.findall(log.read_text("utf-8")):
        taken[Path(library)].add(symbol)

    outside = {path.name.split(".")[0] for path in taken if not path.is_relative_to(sys.prefix)}
    system = r"ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)"
    assert [name for name in outside if not re.fullmatch(system, name)] == []
    # Exceptions and streams have state, which torch's code and ours must share.
    for symbol in ("__cxa_throw", "__cxa_begin_catch", "_ZSt4cout"):
        assert [path.name for path in taken if symbol in taken[path]] == ["libstdc++.so.6"]


def test_what_it_bundles_has_its_licence() -> None:
    files = [str(path) for path in metadata.files("pyonmt")]
    for package in ("icu", "libsentencepiece", "libstdcxx", "cpp-httplib", "nanobind"):
        assert any(f"licenses/bundled/{package}" in path for path in files), package
