"""Translated files, as the usual tools read them."""

import subprocess

import pytest
from programs import SAMPLES, translate
from translate.storage import po, xliff, xliff2


def translated(name, folder):
    path = folder / name
    flags = ["-src_format", path.suffix[1:], "-tgt_lang", "pl" if path.suffix == ".po" else "de"]
    path.write_text(translate((SAMPLES / name).read_text("utf-8"), *flags) + "\n", "utf-8")
    return path


def test_po_passes_msgfmt_even_with_its_fuzzy_entries(tmp_path):
    path = translated("messages.po", tmp_path)
    subprocess.run(
        ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "out.mo", path], check=True
    )
    _, menu, plural, kept, _ = po.pofile.parsefile(str(path)).units
    assert (menu.getcontext(), menu.getnotes("developer"), menu.isfuzzy()) == (
        "menu",
        "A comment",
        True,
    )
    assert len(plural.target.strings) == 3
    assert (kept.target, kept.isfuzzy()) == ("Pan", False)


def test_xliff_has_its_targets(tmp_path):
    first, approved, new, locked = xliff.xlifffile.parsefile(
        str(translated("version1.xliff", tmp_path))
    ).units
    assert first.target and first.isreview()
    assert (approved.target, new.target, locked.target) == (
        "Eine Katze.",
        translate("A man."),
        None,
    )
    units = xliff2.Xliff2File.parsefile(str(translated("version2.xliff", tmp_path))).units
    assert [unit.target for unit in units][1:] == ["Eine Katze."] and units[0].target


@pytest.mark.parametrize("name", ["film.srt", "film.vtt"])
def test_ffmpeg_finds_the_same_cues(name, tmp_path):
    def times(path):
        entries = ["-show_entries", "packet=pts_time,duration_time", "-of", "csv"]
        return subprocess.check_output(["ffprobe", "-v", "error", *entries, path], text=True)

    assert times(translated(name, tmp_path)) == times(SAMPLES / name) != ""
