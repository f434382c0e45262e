"""Joins our compiled code to the installed torch. The programs run this without the package."""

import ctypes
import importlib.util
import os
import re
import runpy
import signal
import sys
import warnings
from pathlib import Path
from typing import NoReturn, cast

PACKAGE = Path(__file__).parent


def torch_folder() -> Path:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("pyonmt needs torch, which is not installed", name="torch")
    return Path(spec.origin).parent


def core_folder(torch: Path) -> Path:
    """Where our library for this build of torch is. Raises ImportError for another release."""
    version = runpy.run_path(str(torch / "version.py"))
    wanted = (PACKAGE / "lib/torch-version.txt").read_text("ascii")
    if version["__version__"].partition("+")[0] != wanted:
        raise ImportError(
            f"pyonmt needs torch {wanted}, but {version['__version__']} is installed; "
            f"run: pip install torch=={wanted}"
        )
    for_cuda = PACKAGE / f"lib/cuda-{version['cuda']}"
    return for_cuda if for_cuda.is_dir() else PACKAGE / "lib/cpu"


def load() -> None:
    """Loads the libraries that the module `_native` needs."""
    core = core_folder(torch_folder())
    # torch warns if NumPy is absent, which is nothing to us. The filters that it adds must stay.
    ignored = ("ignore", re.compile("Failed to initialize NumPy"), UserWarning, None, 0)
    filters = cast(list[object], warnings.filters)
    filters.insert(0, ignored)
    try:
        importlib.import_module("torch")
    finally:
        filters.remove(ignored)
    ctypes.CDLL(str(core / "libpyonmt.so"))


def run_program(name: str) -> NoReturn:
    """Replaces this process with one of the onmt_* programs."""
    try:
        torch = torch_folder()
        folders = [core_folder(torch), torch / "lib", *sorted(torch.parent.glob("nvidia/*/lib"))]
    except ImportError as error:
        sys.exit(f"{name}: {error}")
    path = [*map(str, folders), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # By default a waiting thread of GNU's OpenMP spins for milliseconds. On a busy machine that
    # keeps the awaited thread off the core, and training becomes many times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    program = str(PACKAGE / "bin" / name)
    os.execve(program, [program, *sys.argv[1:]], os.environ | {"LD_LIBRARY_PATH": ":".join(path)})
