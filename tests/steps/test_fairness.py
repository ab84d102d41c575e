"""Nothing leaks from a fold's test speakers, and bad recordings are named or counted."""

import shutil

import numpy as np
import soundfile
from helpers import REPO, Recipe, command, keyed, play_backwards, tone

from wordfuse.corpus.utterance import Clip
from wordfuse.corpus.video import write_video
from wordfuse.media.video import read_video
from wordfuse.recipe.scaffold import init


def test_nothing_fitted_for_a_fold_depends_on_its_test_speakers(recipe, tmp_path):
    recipe.start()
    speaker = recipe.corpus / "synth01"  # tested in fold 1, trained on in fold 2
    play_backwards(speaker / "sam-1.wav")
    write_video(speaker / "sam-1.mkv", read_video(Clip(str(speaker / "sam-1.mkv"))).frames[::-1].copy(), 30)
    for suffix in ".wav", ".mkv":
        (speaker / f"chil-2{suffix}").rename(speaker / f"pal-2{suffix}")  # a word that nobody else says
    (tmp_path / "corrections").write_text("synth01-yuk-1 relabel 오\n", encoding="utf-8")
    correct = "--set", f"corrections={tmp_path / 'corrections'}"
    # In a new work directory, where everything is fitted again rather than found to be up to date.
    altered = Recipe(tmp_path / "altered", recipe.corpus)
    altered.start(*correct)

    for system in "audio", "lips", "av", "av_fixed":
        fitted = recipe.contents(f"exp/fold1/{system}/*")
        assert any(name.endswith(".npz") for name in fitted)
        assert altered.contents(f"exp/fold1/{system}/*") == fitted
        assert altered.contents(f"exp/fold2/{system}/**/*") != recipe.contents(f"exp/fold2/{system}/**/*")
    assert altered.contents("exp/fold1.dev*/**/*") == recipe.contents("exp/fold1.dev*/**/*")

    assert "changed: " in recipe.run("--dry-run")
    recipe.run("--stop-stage", "1", *correct)
    pending = recipe.pending()
    assert {"exp/fold2/audio", "exp/fold1/audio/decode_clean"} <= pending
    assert not any(name.startswith("exp/fold1.dev") or name in ("exp/fold1/audio", "exp/fold1/av") for name in pending)


def test_stage_1_lists_all_faults_together_and_offers_a_way_on(recipe):
    folder = recipe.corpus / "synth02"
    (folder / "o-1.wav").write_bytes(b"")
    (folder / "o-2.wav").write_bytes((folder / "o-2.wav").read_bytes()[:3000])
    (folder / "sam-1.mkv").write_text("not a film")
    soundfile.write(folder / "yuk-1.wav", np.zeros(8000), 16000)
    (folder / "yuk-1.mkv").unlink()
    listing = sorted(recipe.corpus.rglob("*"))
    printed = recipe.start(fails=True)
    assert "4 of 32 recordings cannot be used" in printed
    assert all(
        part in printed for part in ("o-1.wav cannot", "o-2.wav is cut", "sam-1.mkv cannot", "yuk-1.wav is silent")
    )
    assert (recipe.work / "log/data/clean.log").read_text().endswith("# exit code 1\n")
    assert not (recipe.work / "data/clean").exists()

    assert "leave out 4 of 32" in recipe.run("--stop-stage", "1", "--set", f"corrections={recipe.work}/data/faults.txt")
    assert len(keyed(recipe.work / "data/clean/text")) == 28
    assert sorted(recipe.corpus.rglob("*")) == listing
    moved = Recipe(recipe.work.rename(recipe.work.with_name("moved")), recipe.corpus)
    assert moved.run("--stop-stage", "1").startswith("stage 1, prepare data: up to date")


def test_what_cannot_be_scored_is_a_counted_error(recipe):
    folder = recipe.corpus / "synth01"
    write_video(folder / "o-1.mkv", np.zeros((12, 60, 80), np.uint8), 30)
    (folder / "o-2.mkv").unlink()
    soundfile.write(folder / "sam-1.wav", tone(0.05), 16000)
    soundfile.write(folder / "sam-2.wav", tone(0.01), 16000)
    (folder / "sam-2.mkv").unlink()
    play_backwards(shutil.copy(folder / "yuk-1.wav", folder / "gu-1.wav"))
    printed = recipe.start()
    for message in (
        "the picture is blank",
        "synth01-sam-1 is shorter than",
        "shorter than one frame",
        "no training data for 구",
    ):
        assert message in printed

    heard, seen, fused = (keyed(recipe.work / f"results/hyp/{system}/clean.txt") for system in ("audio", "lips", "av"))
    assert (seen["synth01-o-1"], seen["synth01-o-2"], fused["synth01-o-1"], fused["synth01-o-2"]) == (
        "",
        "",
        "오",
        "오",
    )
    assert (heard["synth01-sam-1"], fused["synth01-sam-1"]) == ("", seen["synth01-sam-1"])
    assert fused["synth01-sam-2"] == ""
    assert all(row["words"] == "33" and int(row["errors"]) >= 2 for row in recipe.rows("results/accuracy.tsv"))
    assert not any(b"nan" in text for text in recipe.contents("**/*.tsv").values())


def test_mouth_videos_taken_for_faces_name_the_setting(recipe):
    assert "--set lips.framing=mouth" in recipe.start("--set", "lips.framing=face", "--systems", "lips", fails=True)


def test_a_silent_or_missing_noise_is_named(recipe, tmp_path):
    (tmp_path / "noises").mkdir()
    soundfile.write(tmp_path / "noises" / "fan.wav", np.zeros(16000), 16000)
    options = "--noise-dir", tmp_path / "noises", "--systems", "audio"
    assert "Did you mean fan?" in recipe.start(*options, "--set", "noise.test=fans", fails=True)
    assert not recipe.work.exists()
    assert "fan.wav is silent" in recipe.start(*options, "--set", "noise.test=fan", fails=True)
    twice = "--noise-dir", tmp_path / "noises", "--set", "noise.test=Fan", "--set", "noise.dev=fan"
    assert "are the same recording" in recipe.start(*twice, fails=True)


def test_a_slip_in_an_importer_is_named(tmp_path):
    init(tmp_path / "mine", "demo")
    (tmp_path / "mine/local/demo.py").write_text("\ndef prepare(:\n")
    (tmp_path / "link").symlink_to(REPO / "egs" / "demo")
    assert "--stop-stage" in command(tmp_path / "link/run.sh", "--help")
    assert "demo.py:2 is not valid Python" in command(tmp_path / "mine/run.sh", fails=True)
