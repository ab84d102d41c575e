"""The robust systems through run.sh, with tiny networks on a small synthetic corpus."""

import shutil
import sys

import numpy as np
import pytest
import soundfile
from helpers import Recipe, command, keyed, script, tiny_whisper

from wordfuse.corpus.utterance import Clip
from wordfuse.corpus.video import write_video
from wordfuse.media.video import read_video
from wordfuse.simulate.synthetic import synthetic_noise

NETWORKS = "audio_robust", "lips_robust", "whisper"
TINY = [
    f"--set=system.{name}.network={{width: 32, layers: 2, channels: 8, least_examples: 0, batch: 8}}"
    for name in NETWORKS
]
ONE_FOLD = "--only-folds", "1"
DAMAGED = {"synth01-o-1": "black", "synth01-o-2": "missing", "synth01-sam-1": "frozen", "synth01-chil-1": "silent"}


def start(folder, corpus, noises, whisper):
    recipe = Recipe(folder / "work", corpus)
    settings = [
        "systems=audio av_robust audio_pretrained",
        "system.audio_pretrained.streams=audio_robust whisper",
        "whisper.layers=2",
        f"whisper.model={whisper}",
    ]
    settings += ["noise.test=fan drill", "noise.train=fan", "noise.dev=", "noise.snrs=10 -5", "noise.train_snrs=0"]
    recipe.start("--noise-dir", noises, *ONE_FOLD, *TINY, *(f"--set={setting}" for setting in settings))
    return recipe


def write_noises(folder, fans_end, drill):
    folder.mkdir()
    fan = np.append(synthetic_noise("synthetic_hiss", 16000)[:32000], synthetic_noise(fans_end, 16000)[-32000:])
    soundfile.write(folder / "fan.wav", fan, 16000)
    soundfile.write(folder / "drill.wav", synthetic_noise(drill, 16000), 16000)
    return folder


@pytest.fixture(scope="module")
def done(tmp_path_factory, small_corpus):
    folder = tmp_path_factory.mktemp("robust")
    corpus = shutil.copytree(small_corpus, folder / "corpus")
    speaker = corpus / "synth01"
    write_video(speaker / "o-1.mkv", np.zeros((12, 60, 80), np.uint8), 30)
    (speaker / "o-2.mkv").unlink()
    still = read_video(Clip(str(speaker / "sam-1.mkv"))).frames[[5] * 12]
    write_video(
        speaker / "sam-1.mkv", still + np.random.default_rng(0).integers(2, size=still.shape, dtype=np.uint8), 30
    )
    soundfile.write(speaker / "chil-1.wav", np.zeros(8000), 16000)
    return start(
        folder,
        corpus,
        write_noises(folder / "noises", "synthetic_hiss", "synthetic_engine"),
        tiny_whisper(folder / "whisper"),
    )


def test_networks_outlast_clean_models_in_noise(done):
    errors = {(row["system"], row["condition"]): int(row["errors"]) for row in done.rows("results/accuracy.tsv")}
    assert errors["audio_robust", "fan_-5dB"] < errors["audio", "fan_-5dB"] - 3
    assert errors["av_robust", "clean"] <= 3  # one recording is silent, and the tiny networks vary by processor
    assert errors["audio_pretrained", "clean"] <= 3


def test_fusion_leans_on_the_other_stream(done):
    for condition in "clean", "drill_10dB":
        heard, seen, fused = (
            keyed(done.work / f"results/hyp/{s}_robust/{condition}.txt") for s in ("audio", "lips", "av")
        )
        for id_, damage in DAMAGED.items():
            lost, other = (heard, seen) if damage == "silent" else (seen, heard)
            assert lost[id_] == ""
            assert fused[id_] == other[id_] != ""


def test_results_say_which_noises_each_system_has_seen(done):
    seen = {(row["system"], row["noise"]) for row in done.rows("results/noises.tsv") if row["seen"] == "seen"}
    assert seen == {(system, "fan") for system in ("audio_robust", "av_robust", "whisper", "audio_pretrained")}


def test_nothing_fitted_depends_on_test_speakers_or_test_noise(done, small_corpus, tmp_path):
    other = start(
        tmp_path,
        small_corpus,
        write_noises(tmp_path / "noises", "synthetic_clatter", "synthetic_murmur"),
        done.work.with_name("whisper"),
    )
    for system in *NETWORKS, "av_robust":
        fitted = done.contents(f"exp/fold1/{system}/*")
        assert any(name.endswith(".npz") for name in fitted)
        assert other.contents(f"exp/fold1/{system}/*") == fitted
    assert other.contents("exp/fold1/audio_robust/*/*") != done.contents("exp/fold1/audio_robust/*/*")


def test_another_snr_trains_no_network(done):
    assert all(name.endswith("_3dB") for name in done.pending(*ONE_FOLD, "--set", "noise.snrs=10 3 -5") - {"results"})


def test_networks_train_and_decode_alone_and_score_without_torch(done, tmp_path):
    clean, model = done.work / "data/clean", done.work / "exp/fold1/audio_robust"
    script("steps/06_train_networks.py", clean, model.with_name("audio"), tmp_path / "model", *TINY)
    assert "emissions: a network" in script("utils/show.py", tmp_path / "model")
    script("steps/07_decode.py", clean, model, tmp_path / "decode")
    staged = (model / "decode_clean/scores.tsv").read_text(encoding="utf-8").splitlines()
    assert set(staged) < set((tmp_path / "decode/scores.tsv").read_text(encoding="utf-8").splitlines())
    program = (
        "import sys, numpy; from wordfuse.models.model import Model;"
        "Model.load(sys.argv[1]).score(numpy.zeros((50, 40), 'f4')); print('torch' in sys.modules)"
    )
    assert command(sys.executable, "-c", program, model).strip() == "False"
