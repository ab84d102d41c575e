"""Several microphones through run.sh: in a simulated room, with measured responses, and as recorded."""

import shutil

import numpy as np
import pytest
import soundfile
from helpers import Recipe, keyed

from wordfuse import Recognizer
from wordfuse.media.audio import resample

PAPER = ["mic1", "mic2", "mic3", "mic4", "ml", "li", "bn"]
ONE_FOLD = "--only-folds", "1"
QUICK = "--set=noise.snrs=5", "--set=system.phones.hmm.passes=6"


@pytest.fixture(scope="module")
def done(tmp_path_factory, small_corpus):
    recipe = Recipe(tmp_path_factory.mktemp("room") / "work", small_corpus)
    recipe.start(
        *ONE_FOLD,
        *QUICK,
        "--set=room={simulate: true, t60: 0.2}",
        "--set=systems=ml li bn mics_robust",
        "--set=noise.train_snrs=0",
        "--set=system.audio_robust.network={width: 32, layers: 2, channels: 8, epochs: 120}",
    )
    return recipe


def heard(recipe, condition, id_):
    files = (keyed(recipe.work / f"data/{condition}/mic{k}/wav.scp")[id_] for k in range(1, 5))
    return np.stack([soundfile.read(recipe.work / file)[0] for file in files])


def test_every_microphone_and_fusion_is_reported_by_position(done):
    rows = done.rows("results/accuracy.tsv")
    robust = ["beam_robust", *(f"mic{k}_robust" for k in (1, 2, 3, 4, "s"))]
    assert [row["system"] for row in rows[::2]] == PAPER + robust
    assert min(float(row["accuracy"]) for row in rows if row["condition"] == "clean") > 60
    by_position = done.rows("results/accuracy_by_position.tsv")
    for row in rows:
        own = [part for part in by_position if (part["system"], part["condition"]) == (row["system"], row["condition"])]
        assert [sum(int(part[column]) for part in own) for column in ("words", "errors")] == [16, int(row["errors"])]
    page = (done.work / "results/RESULTS.md").read_text(encoding="utf-8")
    assert all(part in page for part in ("simulated room", "(figures/room.png)", "(figures/accuracy_by_position.png)"))


def test_the_snr_is_the_microphones_mean_and_the_nearest_hears_best(done):
    for row in done.rows("data/synthetic_hiss_5dB/mixing.tsv"):
        speech = heard(done, "clean", row["utt"])
        noise = heard(done, "synthetic_hiss_5dB", row["utt"]) / float(row["scale"]) - speech
        frames = np.square(speech[:, : speech.shape[1] // 320 * 320]).reshape(4, -1, 320).mean(axis=(0, 2))
        assert 10 * np.log10(frames[frames > frames.max() / 1000].mean() / np.mean(noise**2)) == pytest.approx(
            5, abs=0.1
        )
        assert abs(np.corrcoef(noise)[0, 2]) < 0.5
        if row["position"] != "pos5":
            assert f"pos{1 + speech.var(axis=1).argmax()}" == row["position"]


def test_one_model_learns_from_every_microphone_of_the_training_speakers(done):
    aligned = keyed(done.work / "exp/fold1/phones/ali.scp")
    assert {(id_[:7], id_[-4:]) for id_ in aligned} == {(s, m) for s in ("synth02", "synth04") for m in PAPER[:4]}


def test_a_word_of_the_lexicon_is_recognised_without_recordings(done):
    assert {"score:사", "score:일", "score:이"} <= set(done.rows("exp/fold1/li/decode_clean/scores.tsv")[0])
    assert "cannot recognise 공, 영, 팔" in (done.work / "results/RESULTS.md").read_text(encoding="utf-8")


def test_a_microphone_that_is_not_there_is_named(done):
    assert "this corpus has 4" in done.run("--dry-run", "--systems", "mic5", fails=True)
    assert "room.simulate=true" in done.run("--dry-run", "--set", "room.simulate=false", fails=True)


def test_phone_models_of_isolated_words_ask_for_a_lexicon(recipe):
    assert "needs phone models" in recipe.start("--systems=phones", "--set=corpus.lexicon=", fails=True)


def test_measured_responses_replace_the_simulation(recipe, tmp_path):
    (tmp_path / "rirs").mkdir()
    for place, delays in {"door": (48, 480), "sofa": (960, 96)}.items():
        response = np.zeros((4800, 2))
        response[delays, (0, 1)] = 0.5
        soundfile.write(tmp_path / "rirs" / f"{place}.wav", response, 48000, "FLOAT")
    printed = recipe.start(*ONE_FOLD, *QUICK, "--rir-dir", tmp_path / "rirs", "--systems", "li", "--set=jobs.shard=16")
    assert "measured responses" in printed
    assert {row["system"] for row in recipe.rows("results/accuracy.tsv")} == {"mic1", "mic2", "li"}
    for id_, place in keyed(recipe.work / "data/clean/mic1/utt2position").items():
        first, second = (
            soundfile.read(recipe.work / keyed(recipe.work / f"data/clean/mic{k}/wav.scp")[id_])[0] for k in (1, 2)
        )
        np.testing.assert_allclose(np.roll(first, {"door": 144, "sofa": -288}[place]), second, atol=5e-3)


def recorded(corpus, folder, as_channels):
    """Three microphones with their own gain and delay. The second is dead for synth01's 오."""
    for path in corpus.glob("*/*.wav"):
        speech = soundfile.read(path)[0]
        clips = [gain * np.pad(speech, pad) for gain, pad in ((1, (0, 900)), (0.1, (900, 0)), (0.5, (300, 600)))]
        dead = path.parent.name == "synth01" and path.stem.startswith("o-")
        (target := folder / path.relative_to(corpus)).parent.mkdir(parents=True, exist_ok=True)
        if as_channels:
            soundfile.write(target, np.column_stack(clips) * [1, not dead, 1], 16000)
            continue
        for number, clip in enumerate(clips, 1):
            if not (dead and number == 2):
                own = resample(clip[: len(clip) - 100 * number], 16000, 16000 * number)
                soundfile.write(target.with_stem(f"{path.stem}_mic{number}"), own, 16000 * number)
    return folder


@pytest.mark.parametrize("as_channels", [True, False])
def test_real_recordings_work_and_a_missing_channel_is_a_counted_absence(small_corpus, tmp_path, as_channels):
    recipe = Recipe(tmp_path / "work", recorded(small_corpus, tmp_path / "corpus", as_channels))
    printed = recipe.start(
        *ONE_FOLD, *QUICK, "--set=room.simulate=true", "--set=jobs.shard=16", "--systems", "ml li bn beam"
    )
    assert "mic2 is missing or silent in 2 utterances" in printed
    assert "simulated" not in printed
    assert not (recipe.work / "data/room").exists()
    words = {name: keyed(recipe.work / f"results/hyp/{name}/clean.txt") for name in ("mic2", "ml", "li", "bn", "beam")}
    assert [own["synth01-o-1"] for own in words.values()] == ["", *["오"] * 4]
    assert {row["words"] for row in recipe.rows("results/accuracy.tsv")} == {"16"}


def test_an_export_takes_all_microphones_or_one_and_times_the_word_by_a_live_one(small_corpus, tmp_path):
    recipe = Recipe(tmp_path / "work", recorded(small_corpus, tmp_path / "corpus", as_channels=True))
    more = (
        "--set=system.both={like: av_robust, streams: beam mic2}",
        "--set=rejection.systems=best",
        "--set=noise.train_snrs=5",
    )
    recipe.start(*QUICK, *more, "--only-folds=all", "--systems=both")
    recognizer, channels = (
        Recognizer.load(recipe.work / "export"),
        soundfile.read(recipe.corpus / "synth02/sam-1.wav")[0],
    )
    channels = np.pad(channels, ((32000, 32000), (0, 0)))
    results = [recognizer.recognize(own, 16000) for own in (channels, channels * [0, 1, 1], channels[:, 0])]
    assert [result.best for result in results] == ["삼"] * 3
    assert all(1.9 < result.start < result.end < len(channels) / 16000 - 1.9 for result in results)


def test_folders_that_disagree_on_their_utterances_are_named(small_corpus, tmp_path):
    for number in 1, 2:
        shutil.copytree(small_corpus, tmp_path / f"corpus/mic{number}", ignore=shutil.ignore_patterns("*.mkv"))
    (tmp_path / "corpus/mic2/synth01/o-1.wav").rename(tmp_path / "corpus/mic2/synth01/o-01.wav")
    printed = Recipe(tmp_path / "work", tmp_path / "corpus").start("--systems", "li", fails=True)
    assert "synth01-o-01  the microphones disagree: only mic2 has it" in printed
    assert "synth01-o-1  the microphones disagree: only mic1 has it" in printed
