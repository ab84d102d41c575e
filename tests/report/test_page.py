"""`report.html` in a real browser, and `wordfuse compare`, on a corpus with awkward words and one wrong label."""

import csv
import io
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import REPO, Recipe, command
from playwright.sync_api import sync_playwright

from wordfuse.textfiles import read_tsv

WORDS = {"sam": "삼", "o": "توقف", "chil": "<img/src=x/onerror=alert(1)>|$x$", "yuk": "=1+1"}
COMPARE = Path(sys.executable).with_name("wordfuse"), "compare"


@pytest.fixture(scope="module")
def done(small_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "Ann O'Neil's \"files\""
    small_corpus = shutil.copytree(small_corpus, folder / "corpus")
    (folder / "noises").mkdir()
    soundfile.write(folder / "noises/fan.wav", np.random.default_rng(0).normal(0, 0.1, 64000), 16000)
    (folder / "corrections.txt").touch()
    with (folder / "list.csv").open("w", encoding="utf-8") as file:
        rows = [
            (path, WORDS[path.stem.partition("-")[0]], path.parent.name)
            for path in sorted(small_corpus.glob("*/*.wav"))
        ]
        rows[0] = rows[0][0], "삼", rows[0][2]
        csv.writer(file).writerows([("path", "word", "speaker"), *rows])
    recipe = Recipe(folder / "work", folder / "list.csv", "template")
    rule = shutil.copy(REPO / "docs/examples/product_rule.py", folder)
    files = f"corrections={folder}/corrections.txt", f"system.av.rule={rule}", f"whisper.model={folder}/noises"
    settings = "systems=av_fixed", "noise.test=fan", "noise.dev=fan", "noise.train=fan", *files
    recipe.start("--only-folds=1 2", "--noise-dir", folder / "noises", *(f"--set={setting}" for setting in settings))
    return recipe


@pytest.mark.parametrize(("width", "with_media"), [(1300, True), (375, True), (1300, False)])
def test_the_page_works_offline_and_words_stay_text(done, tmp_path, width, with_media):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    alone = shutil.copy(done.work / "results/report.html", tmp_path)
    if with_media:
        shutil.copytree(done.work / "results/media", tmp_path / "media")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        page, troubles = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
        page.on("request", lambda request: request.url.startswith(("data:", "file:")) or troubles.append(request.url))
        page.on("console", lambda message: with_media and troubles.append(message.text))
        page.goto(Path(alone).as_uri())
        if with_media:
            page.wait_for_function("[...document.querySelectorAll('audio')].every(sound => sound.duration > 0.2)")
        assert page.locator("audio:visible").count() == page.locator("img.mouths:visible").count()
        assert (page.locator("audio:visible").count() > 1) == with_media
        assert ("not beside this page" in page.inner_text("main")) != with_media
        assert min(page.locator("img:visible").evaluate_all("images => images.map(image => image.naturalWidth)")) > 100
        assert page.evaluate("document.fonts.load('1em \"Report CJK\"', '삼').then(fonts => fonts.length)") == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("h2").first.inner_text() == "Which system to use"
        assert set(WORDS.values()) < set(
            page.locator("h2:text('By word') ~ table").first.locator("td").all_inner_texts()
        )
        assert page.locator("#mislabelled ~ .cards h3").all_inner_texts() == [f"삼 taken for {WORDS['chil']}"]
        assert "weight" in page.locator("#mislabelled ~ .cards").inner_text()
        assert "too few speakers to tell" in page.inner_text("main")
        assert troubles == []


def test_the_page_holds_only_charts_and_all_voices_and_faces_are_in_one_folder(done):
    results = done.work / "results"
    inside = re.findall(r"data:(\w+)/\w+;base64", (results / "report.html").read_text(encoding="utf-8"))
    charts = {path.stem for path in results.glob("figures/*")}
    assert charts == {"accuracy", "confusions", "gamma", "gamma_interval"}
    assert sorted(inside) == ["font", *["image"] * len(charts)]
    assert {path.parent.name for path in results.rglob("*.wav")} == {"media"}
    assert {"lip_pipeline.png", "pca_modes.png"} < {path.name for path in results.glob("media/*")}


def test_no_result_says_where_anything_lies(done):
    files = [path for path in (done.work / "results").rglob("*") if path.is_file()]
    assert "…/corrections.txt" in (done.work / "results/report.html").read_text(encoding="utf-8")
    for part in *map(str, done.work.parents[1:-2]), done.work.parents[1].name, "Ann O", "Neil", str(REPO):
        assert [path.name for path in files if part.encode() in path.read_bytes()] == []


def test_figures_have_every_letter(done):
    assert (done.work / "results/figures/confusions.png").exists()
    assert "boxes" not in (done.work / "log/results.log").read_text(encoding="utf-8")


def test_no_cell_of_any_table_is_a_formula_and_each_reads_back(done):
    for path in done.work.rglob("*.tsv"):
        assert not any(
            cell.startswith("=") for row in csv.reader(io.StringIO(path.read_text()), delimiter="\t") for cell in row
        )
    assert {row[2] for row in read_tsv(done.work / "results/accuracy_by_word.tsv")[1]} == set(WORDS.values())
    by_speaker = [row for row in done.rows("results/accuracy_by_speaker.tsv") if row["system"] == "audio"]
    confused = sum(int(row["count"]) for row in done.rows("results/confusions.tsv") if row["system"] == "audio")
    errors = sum(int(row["errors"]) for row in done.rows("results/accuracy.tsv") if row["system"] == "audio")
    assert sum(int(row["errors"]) for row in by_speaker) == confused == errors


def test_compare_pairs_what_experiments_share_and_warns_of_the_rest(small_run, done, tmp_path):
    first, other = (shutil.copytree(small_run.work, tmp_path / name) for name in ("base_1", "other"))
    Recipe(other, None).run("--stage=10", "--systems=audio", "--only-folds=2")
    printed = command(*COMPARE, first, other, "--format=tsv", "--systems=audio lips")
    warning, header, *rows = (line.split("\t") for line in printed.splitlines())
    assert "16 that base_1 tested are left out" in warning[0]
    table = {(row[0], row[1]): dict(zip(header, row, strict=True)) for row in rows}
    assert list(table) == [("base_1", "audio"), ("base_1", "lips"), ("other", "audio")]
    in_fold = [
        row for row in small_run.rows("results/accuracy_by_fold.tsv") if (row["system"], row["folds"]) == ("audio", "2")
    ]
    assert int(table["other", "audio"]["errors"]) == sum(int(row["errors"]) for row in in_fold)
    assert (table["other", "audio"]["against"], table["other", "audio"]["p"]) == ("base_1: audio", "1.000")
    assert r"base\_1 & av\_fixed &" in command(*COMPARE, first, "--format=latex")
    assert "synthetic speech" in command(*COMPARE, first)
    assert "no utterance in common" in command(*COMPARE, first, done.work, fails=True)
    assert "passed stage 10" in command(*COMPARE, first, tmp_path, fails=True)
