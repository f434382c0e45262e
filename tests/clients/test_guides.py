"""Runs the manual's `sh` blocks on the sample data, and follows its links."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from programs import HUGGINGFACE, TESTS

ROOT = TESTS.parent
DOCS = ROOT / "docs"
START = DOCS / "start.md"
GUIDES = sorted(DOCS.glob("guides/*.md"))
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def name_of(page):
    return str(page.relative_to(ROOT))


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def commands(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return "".join(body for language, body in blocks if language == "sh")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def has_contents(path):
    """Whether a file, a folder, or the checkpoints with this prefix, are there and not empty."""
    if path.is_file():
        return path.stat().st_size > 0
    return any(map(has_contents, [*path.glob("*"), *path.parent.glob(f"{path.name}_step_*")]))


def follow(page, folder):
    """Runs the page's commands in one shell. Each path under run/ that it names must result."""
    script = commands(page)
    assert script, "it has no sh block"
    script = re.sub(r"(-port |127\.0\.0\.1:)5000\b", rf"\g<1>{free_port()}", script)
    with (folder / "log").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        assert shell.wait(300) == 0, (folder / "log").read_text("utf-8")
    finally:
        # A failure may leave the page's server behind.
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    named = set(re.findall(r"\brun/[\w./-]*\w", script + prose(page)))
    assert [path for path in sorted(named) if not has_contents(folder / path)] == []


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A checkout after the quickstart, where tiny models stand for the downloaded ones."""
    folder = tmp_path_factory.mktemp("start")
    for path in ("config", "deploy", "data/sample", "tests/fixtures/opennmt-py"):
        shutil.copytree(ROOT / path, folder / path)
    for name, stand_in in (
        ("google-t5--t5-small", HUGGINGFACE / "t5"),
        ("HuggingFaceTB--SmolLM2-135M-Instruct", TESTS / "fixtures/language_models/llama"),
    ):
        cached = Path(os.environ["HF_HOME"], f"hub/models--{name}")
        shutil.copytree(stand_in, cached / "snapshots/0")
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text("0")
    follow(START, folder)
    return folder


def test_the_quickstart_translates_every_line(started):
    source, output = started / "data/sample/test.en", started / "run/quickstart/test.de"
    assert output.read_bytes().count(b"\n") == source.read_bytes().count(b"\n")


@pytest.mark.parametrize("guide", GUIDES, ids=name_of)
def test_a_guide_runs(guide, started, tmp_path):
    follow(guide, shutil.copytree(started, tmp_path / "checkout"))


def test_no_other_page_has_commands_that_seem_to_be_run():
    assert GUIDES
    assert [page for page in PAGES if commands(page)] == [*GUIDES, START]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []
