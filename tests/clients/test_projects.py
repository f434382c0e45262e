"""Folders of files, with office documents that other libraries write and read."""

import json
import shutil
import subprocess

import docx
import pptx
from programs import EN_DE, PLAIN, SAMPLES, translate


def run(folder, *flags):
    command = ["onmt_translate", *PLAIN, *EN_DE, "-src", "en", "-output", "de", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_office_documents_open_again(tmp_path):
    (tmp_path / "en").mkdir()
    text = docx.Document()
    text.add_paragraph("A do").add_run("g runs.")
    text.add_table(1, 1).cell(0, 0).text = "A man sits."
    text.sections[0].header.paragraphs[0].add_run("A man sits.").bold = True
    text.save(tmp_path / "en/a.docx")
    slides = pptx.Presentation()
    slides.slides.add_slide(slides.slide_layouts[0]).shapes.title.text = "A dog runs."
    slides.save(tmp_path / "en/a.pptx")
    assert run(tmp_path).returncode == 0

    dog, man = translate("A dog runs.\nA man sits.", *EN_DE).splitlines()
    text = docx.Document(tmp_path / "de/a.docx")
    assert (text.paragraphs[0].text, text.tables[0].cell(0, 0).text) == (dog, man)
    assert [(r.text, r.bold) for r in text.sections[0].header.paragraphs[0].runs] == [(man, True)]
    assert pptx.Presentation(tmp_path / "de/a.pptx").slides[0].shapes.title.text == dog


def test_a_second_run_translates_only_what_changed(tmp_path):
    (tmp_path / "en/app").mkdir(parents=True)
    for name in ("guide.md", "messages.json", "strings.xml"):
        shutil.copy(SAMPLES / name, tmp_path / "en/app")
    (tmp_path / "en/broken.json").write_text("{")
    (tmp_path / "en/a.txt").write_text("A dog runs.\n")
    flags = ["-translation_memory", "memory.tmx", "-max_length", "200", "-notices", "notices"]
    done = run(tmp_path, *flags)
    assert (done.returncode, "en/broken.json:1" in done.stderr) == (2, True)
    before = {path: path.read_bytes() for path in (tmp_path / "de/app").iterdir()}
    notices = map(json.loads, (tmp_path / "notices").read_text().splitlines())
    assert all((tmp_path / notice["file"]).exists() for notice in notices)

    (tmp_path / "en/broken.json").unlink()
    (tmp_path / "en/a.txt").write_text("A dog runs. A woman sings.\n")
    units = (tmp_path / "memory.tmx").read_text().count("<tu ")
    assert run(tmp_path, *flags).returncode == 0
    assert (tmp_path / "memory.tmx").read_text().count("<tu ") == units + 1
    assert {path: path.read_bytes() for path in before} == before


def test_no_source_is_overwritten(tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/a.txt").write_text("A dog runs.\n")
    (tmp_path / "de").symlink_to("en")
    assert "also an input" in run(tmp_path).stderr
