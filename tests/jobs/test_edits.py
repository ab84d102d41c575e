"""What users change in a work directory is never lost, and an export says what it is."""

import json
import os
import shutil
import zipfile
from dataclasses import replace

import pytest
from helpers import Recipe, keyed

from wordfuse.jobs.edits import EVERY_FILE
from wordfuse.jobs.output import remove_output, writing
from wordfuse.jobs.stamp import Stamp

QUICK = "--set=noise={test: [], dev: []}", "--set=systems=audio", "--set=system.audio.hmm.passes=4"


def write(folder, files, editable=None):
    with writing(folder, {}, editable) as out:
        for name, text in files.items():
            (out.folder / name).write_text(text)
    return out.notes


def texts(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize("edit", ["a yes", "a off and more"])
def test_an_edited_table_is_kept_each_time_it_is_made_again(tmp_path, edit):
    write(tmp_path / "job", {"text": "a off", "other": "b"})
    for _ in range(2):
        (tmp_path / "job/text").write_text(edit)
        assert "kept in job.edited/" in write(tmp_path / "job", {"text": "a off", "other": "c"})[0]
    assert texts(tmp_path / "job") == {"text": "a off", "other": "c"}
    assert texts(tmp_path / "job.edited") == {"text": edit, "text.~2~": edit}
    (tmp_path / "job/other").write_text("d")
    assert remove_output(tmp_path / "job")
    assert (tmp_path / "job.edited/other").read_text() == "d"


def test_a_file_that_was_only_cut_short_is_not_kept(tmp_path):
    write(tmp_path / "job", {"text": "a off"})
    os.truncate(tmp_path / "job/text", 2)
    assert write(tmp_path / "job", {"text": "a off"}) == []
    assert not (tmp_path / "job.edited").exists()


def test_a_changed_archive_is_merged_with_the_edits(tmp_path):
    folder, names = tmp_path / "corpus", ("edited", "deleted", "both", "theirs", "gone", "edited_and_gone")
    write(folder, dict.fromkeys(names, "1"), EVERY_FILE)
    for name in "edited", "both", "edited_and_gone", "added", "added_by_both":
        (folder / name).write_text("2")
    (folder / "deleted").unlink()
    write(folder, {"edited": "1", "deleted": "1", "both": "3", "theirs": "3", "added_by_both": "3"}, EVERY_FILE)
    assert texts(folder) == {"edited": "2", "both": "3", "theirs": "3", "added": "2", "added_by_both": "3"}
    assert texts(tmp_path / "corpus.edited") == dict.fromkeys(["both", "edited_and_gone", "added_by_both"], "2")


def test_what_was_added_to_one_archive_does_not_join_another(tmp_path):
    write(folder := tmp_path / "corpus", {"a": "1"}, EVERY_FILE)
    (folder / "a").rename(folder / "relabelled")
    assert "relabelled" in write(folder, {"b": "1"}, EVERY_FILE)[0]
    assert (texts(folder), texts(tmp_path / "corpus.edited")) == ({"b": "1"}, {"relabelled": "1"})


def test_a_file_of_the_same_size_is_replaced_under_a_stamp_that_has_no_digests(tmp_path):
    write(folder := tmp_path / "corpus", {"a": "1"}, EVERY_FILE)
    replace(Stamp.read(folder), digests={}).write(folder)
    assert write(folder, {"a": "2"}, EVERY_FILE) == []
    assert texts(folder) == {"a": "2"}


def test_edits_outlast_a_stamp_that_has_no_digests(tmp_path):
    write(folder := tmp_path / "corpus", files := {"edited": "1", "deleted": "1"}, EVERY_FILE)
    stamp = json.loads((folder / ".stamp.json").read_text())
    del stamp["digests"]
    (folder / ".stamp.json").write_text(json.dumps(stamp))
    (folder / "edited").write_text("2")
    (folder / "deleted").unlink()
    write(folder, files, EVERY_FILE)
    assert texts(folder) == {"edited": "2"}


def test_a_zip_that_is_moved_or_touched_is_not_unpacked_again(small_corpus, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        for path in small_corpus.glob("*/*.wav"):
            zipped.write(path, path.relative_to(small_corpus))
    recipe = Recipe(tmp_path / "work", None)
    recipe.run("--corpus", tmp_path / "a.zip", "--stop-stage=1", *QUICK)
    (recipe.work / "corpus/demo/synth01/o-1.wav").unlink()
    shutil.copy(tmp_path / "a.zip", tmp_path / "b.zip")
    assert "get the corpus" not in recipe.run("--corpus", tmp_path / "b.zip", "--stop-stage=1")
    assert len(keyed(recipe.work / "data/clean/text")) == 31


def test_an_export_keeps_edits_and_says_when_it_is_out_of_date(recipe):
    def threshold(folder):
        return json.loads((recipe.work / folder / "recognizer.json").read_text())["threshold"]

    assert "audio is exported" in recipe.run("--corpus", recipe.corpus, "--only-folds=all", *QUICK)
    for path in (recipe.work / "export").rglob("*.*"):
        assert os.fsencode(recipe.work.parent.name) not in path.read_bytes(), path
    manifest = recipe.work / "export/recognizer.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"threshold": 0.25}))
    assert "--set export.threshold=0.25" in recipe.run("--only-folds=all")
    assert threshold("export") == 0.25
    assert "kept in export.edited/" in recipe.run("--only-folds=all", "--set=export.threshold=0.75")
    assert (threshold("export"), threshold("export.edited")) == (0.75, 0.25)

    printed = recipe.run("--only-folds=1", "--systems=lips", "--stop-stage=1")
    assert ("makes no export" in printed, "leaves out `all`" in printed, "out of date" in printed) == (
        True,
        True,
        False,
    )
    (recipe.corpus / "synth01/o-1.wav").unlink()
    assert "export is out of date" in recipe.run("--only-folds=1", "--stop-stage=1")
    assert "rejection.systems names none" in recipe.run("--stop-stage=1", "--set=rejection.systems=")
