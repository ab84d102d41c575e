import shlex
from pathlib import Path

import pytest

from wordfuse.report.privacy import shown_settings, without_paths


@pytest.mark.parametrize("folder", ["/home/ann/data", "/Users/Ann Lee/my data", '/mnt/ann\'s "new" (2), b/c: d'])
@pytest.mark.parametrize("spelled", [str, shlex.quote, repr, lambda path: Path(path).as_uri()])
def test_only_a_paths_last_name_is_left(folder, spelled):
    text = f"{spelled(f'{folder}/a.mp4')} shows no face, nor does {spelled(f'{folder}/b.mp4')}"
    assert without_paths(text).replace("'", "").replace('"', "") == "…/a.mp4 shows no face, nor does …/b.mp4"


def test_the_words_between_a_file_and_a_later_slash_stay(tmp_path):
    (film := tmp_path / "my films" / "a b.mp4").parent.mkdir()
    film.touch()
    assert without_paths(f"a ({film} has no face). See feats/missing") == "a (…/a b.mp4 has no face). See feats/missing"


@pytest.mark.parametrize("text", ["see feats/lips/pictures/a.png", "by word: /a/ 10, /i/ 9", "https://x.org/a/b.zip"])
def test_other_slashes_stay(text):
    assert without_paths(text) == text


def test_settings_name_neither_the_home_folder_nor_a_login(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    settings = {"--corpus": "/home/ann", "corrections": "/a b /c/d.txt", "noise.url": "https://ann:pw@x.org/a"}
    assert [*shown_settings(settings).values()] == ["~", "…/d.txt", "https://x.org/a"]
