import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.features.beamformer import beamform

RATE = 16000
SPOKEN, PAUSE = slice(7000, 11000), slice(2000, 5500)


def microphones(delays=(0, 0, 0, 0), gains=(1, 1, 1, 1)):
    """A burst and an equally loud steady noise, each from its own place."""
    rng = np.random.default_rng(0)
    burst, noise = rng.standard_normal((2, 18000))
    burst[: SPOKEN.start - 500] = burst[SPOKEN.stop + 500 :] = 0
    responses = rng.standard_normal((4, 2, 100)) * np.exp(-np.arange(100) / 15)
    heard = [
        sum(np.convolve(source, response)[:18000] for source, response in zip((burst, noise), pair, strict=True))
        for pair in responses
    ]
    return [
        (0.02 * gain * samples[delay:]).astype(np.float32)
        for samples, delay, gain in zip(heard, delays, gains, strict=True)
    ]


def contrast(samples):
    return 10 * np.log10(samples[SPOKEN].var() / samples[PAUSE].var())


def test_a_noise_that_all_microphones_hear_is_cancelled():
    heard = microphones()
    assert max(map(contrast, heard)) < 7
    assert contrast(beamform(heard, RATE)) > 17


def test_delays_gains_and_a_dead_or_deaf_microphone_do_little_harm():
    assert contrast(beamform(microphones((0, 900, 0, 600), (1, 0.02, 3, 1)), RATE)) > 14
    *live, _ = microphones()
    np.testing.assert_array_equal(beamform([np.zeros(1600, np.float32), *live], RATE), beamform(live, RATE))
    assert contrast(beamform([np.random.default_rng(1).random(18000, np.float32) - 0.5, *live], RATE)) > 12


def test_a_microphone_that_only_clicks_or_stops_early_is_left_out():
    *live, last = microphones()
    clicking = np.random.default_rng(1).normal(0, 1e-3, 18000).astype(np.float32)
    clicking[3000:3100] = 0.5
    for faulty in clicking, last[:7500]:
        np.testing.assert_allclose(beamform([faulty, *live], RATE), beamform(live, RATE), atol=1e-4)


@given(st.lists(st.tuples(st.integers(1, 3000), st.sampled_from([0, 1, 2])), min_size=1, max_size=4))
def test_any_recordings_give_finite_samples(shapes):
    """Silent, random or the same as another, and shorter than a frame too."""
    sounds = [(np.random.default_rng(kind).random(length, np.float32) - 0.5) * bool(kind) for length, kind in shapes]
    beam = beamform(sounds, RATE)
    assert len(beam) in map(len, sounds)
    assert np.abs(beam).max() <= 0.501
