from pathlib import Path

import numpy as np
import pytest
import soundfile

from wordfuse import Recognizer, spot
from wordfuse.media.audio import resample
from wordfuse.recognizer.finding import audible, discounted, places, unpadded

RATE = 16000
RELEASED = Path(__file__).parents[1] / "released"


def hiss(seconds, level=0.01):
    return (level * np.random.default_rng(0).standard_normal(round(seconds * RATE))).astype(np.float32)


def with_bursts(seconds, *starts):
    samples = hiss(seconds)
    for start in starts:
        samples[round(start * RATE) :][: RATE // 2] *= 10
    return samples


@pytest.fixture
def recognizer():
    return Recognizer.load(RELEASED / "export")


@pytest.fixture
def word():
    return soundfile.read(RELEASED / "clip/sam-1.wav", dtype="float32")[0]


@pytest.mark.parametrize("start", [0, 7.3, 19.5])
def test_a_sound_is_cut_out_whole_though_a_microphone_is_dead(start):
    ((at, share),) = places([np.zeros(100, np.float32), with_bursts(20, start)], RATE, 1, 1.6)
    assert 0 <= at.start <= start * RATE <= at.stop - RATE // 2
    assert (at.stop - at.start, share) == (RATE, pytest.approx(1, abs=0.02))


def test_rivals_share_one_chance_and_steady_noise_has_next_to_none():
    shares = [place.share for place in places([with_bursts(20, 2, 6, 10, 14)], RATE, 1, 1.6)]
    assert shares == pytest.approx([1 / 4] * 3, abs=0.03)
    assert discounted(0.8, 1 / 4) == pytest.approx(0.5)
    for samples in hiss(20), np.zeros(5 * RATE):
        assert sum(place.share for place in places([samples], RATE, 1, 1.6)) < 0.1
        assert not len(audible([samples], RATE))


def test_zeros_at_one_end_of_an_ordinary_clip_stay():
    samples = hiss(0.5)
    for padding, length, origin in ((0, 4000), 12000, 0), ((4000, 4000), 8000, 0.25), ((32000, 0), 8000, 2):
        (kept, dead), start = unpadded([(np.pad(samples, padding), RATE), (np.zeros(800), 8000)], 1.6)
        assert (len(kept[0]), start) == (pytest.approx(length, abs=1), origin)
        assert len(dead[0])


def test_zeros_change_only_the_times_at_any_rate(recognizer, word):
    samples = resample(word, RATE, 44100)
    plain, padded = (recognizer.recognize(np.pad(samples, zeros), 44100) for zeros in (0, 11025))
    assert (padded.confidence, padded.start, padded.end) == pytest.approx(
        (plain.confidence, plain.start + 0.25, plain.end + 0.25), abs=1e-3
    )


def test_a_word_in_long_noise_is_found_in_time(recognizer, word):
    samples = hiss(20, 0.2 * word.std())
    samples[12 * RATE :][: len(word)] += word
    found, plain = recognizer.recognize(samples, RATE), recognizer.recognize(word, RATE)
    assert (found.start, found.end) == pytest.approx((12 + plain.start, 12 + plain.end), abs=0.15)


def test_only_a_clip_shorter_than_the_training_clips_gets_margins(recognizer, word):
    plain, seconds = recognizer.recognize(word, RATE), len(word) / RATE
    recognizer.manifest = recognizer.manifest.model_copy(update={"shortest_seconds": seconds})
    assert recognizer.recognize(word, RATE) == plain
    recognizer.manifest = recognizer.manifest.model_copy(update={"shortest_seconds": 1.2})
    padded = recognizer.recognize(word, RATE)
    assert padded.scores != plain.scores
    assert (padded.start, padded.end) == pytest.approx((plain.start, plain.end), abs=0.1)
    assert recognizer.recognize(np.zeros(800), RATE).word == "<unk>"


def test_a_short_word_in_a_long_clip_gets_its_own_background_and_no_added_margins(recognizer, monkeypatch):
    judged, decide = [], recognizer.decide
    recognizer.manifest = recognizer.manifest.model_copy(update={"shortest_seconds": 1.5, "window_seconds": 2.1})
    monkeypatch.setattr(recognizer, "decide", lambda sounds, *more: judged.append(sounds[0]) or decide(sounds, *more))
    recognizer.recognize(with_bursts(5, 2), RATE)
    (samples,) = judged
    assert len(samples) == 1.5 * recognizer.rate
    assert samples[:800].std() == pytest.approx(resample(hiss(1), RATE, recognizer.rate).std(), rel=0.2)


def test_spotting_runs_no_model_on_silence_or_steady_noise(recognizer, monkeypatch):
    monkeypatch.delattr(Recognizer, "decide")
    for blocks in [], [np.zeros(5 * RATE)], [hiss(5)]:
        assert not list(spot(recognizer, blocks, RATE))
