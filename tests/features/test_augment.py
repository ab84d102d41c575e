"""Augmentation works on features; here it is compared with doing the same to the recordings."""

import numpy as np
import pytest
from scipy.signal import fftconvolve

from wordfuse.features import augment_audio
from wordfuse.features.augment_audio import DB, AudioAugmenter
from wordfuse.features.augment_lips import LipAugmenter
from wordfuse.features.fbank import Fbank
from wordfuse.features.settings import AugmentSettings, FbankSettings
from wordfuse.media.audio import resample
from wordfuse.simulate.mixing import mix
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.talker import RATE, Talker

FBANK = Fbank(FbankSettings(), RATE)
NOTHING = {name: 0 for name in AugmentSettings.model_fields if not name.endswith("snr")}


@pytest.fixture(scope="module")
def speech():
    rng = np.random.default_rng(0)
    return np.pad(Talker.random(rng).say(["s", "a", "m"], rng)[0], (0, 3000)) + rng.normal(0, 1e-5, 1).astype("f4")


def varied(speech, noises=(), count=16, **settings):
    frames, rng = FBANK(speech), np.random.default_rng(0)
    augment = AudioAugmenter([frames], FBANK, noises, AugmentSettings(**NOTHING | settings), rng)
    return augment([0] * count, np.tile(np.arange(len(frames)), (count, 1)), rng) + frames.max()


def test_with_everything_off_nothing_changes(speech):
    np.testing.assert_allclose(varied(speech)[0], FBANK(speech), atol=1e-3)


@pytest.mark.parametrize("name", ["synthetic_hiss", "synthetic_murmur"])
@pytest.mark.parametrize("snr", [0, 15])
def test_noise_added_to_features_is_like_noise_added_to_the_recording(speech, name, snr):
    noise = load_noise(name, None, RATE, "whole")
    real = np.stack([FBANK(mix(str(n), speech, RATE, noise, snr, "active", 0).samples) for n in range(64)])
    ours = varied(speech, [noise.samples], 64, noisy=1, lowest_snr=snr, highest_snr=snr)
    assert np.abs(ours.mean(axis=0) - real.mean(axis=0)).mean() < DB
    assert ours.std(axis=0).mean() == pytest.approx(real.std(axis=0).mean(), rel=0.15)


def test_reverberation_of_features_is_like_a_rooms(speech, monkeypatch):
    monkeypatch.setattr(augment_audio, "REVERBERATION_SECONDS", (0.5, 0.5))
    monkeypatch.setattr(augment_audio, "DIRECT_TO_REVERBERANT_DB", (0, 0))
    rng, rooms = np.random.default_rng(0), []
    for _ in range(16):
        response = rng.standard_normal(RATE) * 10 ** (-3 * np.arange(RATE) / (0.5 * RATE))
        response = np.append(1, response / np.linalg.norm(response))
        rooms.append(FBANK(fftconvolve(speech, response)[: len(speech)].astype("f4")))
    real, ours = np.mean(rooms, axis=0)[:-15], varied(speech, reverberant=1).mean(axis=0)[:-15]
    assert np.abs(ours - real).mean() < 2.5 * DB < np.abs(FBANK(speech)[:-15] - real).mean() / 2


def test_generated_noise_needs_no_recordings(speech):
    batch = varied(speech, noisy=1, generated=0.5)
    assert np.isfinite(batch).all()
    assert batch[:, :5].mean(axis=1).std(axis=0).mean() > 5 * DB


def test_narrowband_features_are_like_those_of_a_recording_at_8_khz(speech, monkeypatch):
    monkeypatch.setattr(augment_audio, "NARROW_HERTZ", (3800, 3800))
    real = FBANK(resample(resample(speech, RATE, 8000), 8000, RATE))
    ours, floor = varied(speech, narrowband=1).mean(axis=0), real.max() - 60 * DB
    differences = [np.abs(log_mel.clip(floor) - real.clip(floor)).mean() for log_mel in (ours, FBANK(speech))]
    assert differences[0] < differences[1] / 5


def test_a_clip_moves_as_one_and_is_sometimes_mirrored():
    image = np.zeros((24, 32), np.uint8)
    image[10:14, 6:10] = 200
    frames = np.tile(image.ravel(), (150, 1))
    augment = LipAugmenter([frames], AugmentSettings())
    batch = augment([0] * 20, np.tile(np.arange(150), (20, 1)), np.random.default_rng(0)).reshape(20, 150, 24, 32)
    assert np.ptp(batch, axis=1).max() < 1e-3
    columns = batch[:, 0].sum(axis=1).argmax(axis=1)
    assert 4 < (columns > 16).sum() < 16
    assert len(set(columns)) > 5
