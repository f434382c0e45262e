"""Copies the libraries that the package loads into it, apart from torch's and the system's.

Each copy gets a name of its own. A process has one library of each name, so ours could otherwise
take the place of another package's, or lose its place to an older one.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

CXX_RUNTIME = "libstdc++.so.6"
# Exceptions cross between us and torch, so both must use the system's unwinder.
UNWINDER = "libgcc_s.so.1"


def patchelf(*arguments: str | Path) -> str:
    program = shutil.which("patchelf", path=sysconfig.get_path("scripts")) or "patchelf"
    return subprocess.check_output([program, *arguments], text=True)


def private(name: str) -> str:
    return "libpyonmt-" + name.removeprefix("lib")


def redirect(file: Path, names: list[str], lib: Path) -> None:
    """Makes a file load our copies of these libraries, from the folder `lib`."""
    if names:
        patchelf(*(word for n in names for word in ("--replace-needed", n, private(n))), file)
    if CXX_RUNTIME in names:
        # torch uses the system's C++ runtime, and a process must have one. So that is searched
        # first, and our copy supplies only the functions that it is too old to have.
        patchelf("--add-needed", CXX_RUNTIME, file)
    up = "/.." * (len(file.relative_to(lib.parent).parts) - 1)
    patchelf("--set-rpath", f"$ORIGIN{up}/{lib.name}", file)


def bundle(package: Path, environment: Path, torch: Path) -> list[Path]:
    """Returns the originals of the copies."""
    lib = package / "lib"
    of_torch = [*torch.glob("lib/*.so*"), *torch.parent.glob("nvidia/*/lib/*.so*")]
    available = {path.name: path for path in environment.glob("lib/*.so*")}
    for name in (UNWINDER, *(path.name for path in of_torch)):
        available.pop(name, None)

    copied: set[str] = set()
    waiting = [*package.rglob("*.so"), *package.glob("bin/*")]
    while waiting:
        file = waiting.pop()
        names = [name for name in patchelf("--print-needed", file).split() if name in available]
        redirect(file, names, lib)
        for name in set(names) - copied:
            copy = lib / private(name)
            shutil.copy(available[name], copy)
            if name == CXX_RUNTIME:  # Nine tenths of it are debugging information.
                subprocess.run([environment / "bin/strip", "--strip-unneeded", copy], check=True)
            patchelf("--set-soname", copy.name, copy)
            copied.add(name)
            waiting.append(copy)
    return [available[name] for name in copied]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    parser.add_argument("--environment", type=Path, required=True, help="has the libraries")
    parser.add_argument("--torch", type=Path, required=True, help="the folder of pip's torch")
    parser.add_argument("--licences", type=Path, required=True, help="gets their licences")
    parser.add_argument("--compiled-in", required=True, help="more files that need one, as a;b")
    given = parser.parse_args()

    originals = bundle(given.package, given.environment, given.torch)
    collect = Path(__file__).parents[1] / "cmake/collect-licences.sh"
    sys.exit(subprocess.call([collect, given.licences, *originals, *given.compiled_in.split(";")]))


if __name__ == "__main__":
    main()
