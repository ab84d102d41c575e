"""Speech that was recorded at a lower rate than the corpus's."""

import numpy as np
import pytest
import soundfile
from helpers import REPO, command, keyed, script, tone
from scipy.signal import periodogram

from wordfuse.corpus.rates import usual_rate
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError
from wordfuse.media.audio import resample
from wordfuse.simulate.mixing import Noise, mix
from wordfuse.simulate.room import Room

WHITE = Noise("white", np.random.default_rng(0).standard_normal(80000, np.float32), 0, 1.0, "")


def power_under(hertz, samples):
    frequencies, power = periodogram(samples, 16000, scaling="spectrum", axis=0)
    return power[frequencies < hertz].sum()


def snr_under(hertz, speech, noisy):
    return 10 * np.log10(power_under(hertz, speech) / power_under(hertz, noisy - speech))


def record(path, rate, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).normal(0, 0.05, rate // 2), rate)
    return Clip(str(path))


@pytest.mark.parametrize(
    ("rates", "found"),
    [([8000] * 3, 8000), ([8000, 8000, 44100], 8000), ([8000, 48000], 16000), ([11025], 11025), ([6000], 8000)],
)
def test_the_rate_is_that_of_most_recordings_within_limits(tmp_path, rates, found):
    clips = [record(tmp_path / f"{k}.wav", rate) for k, rate in enumerate(rates)] + [Clip("lost.wav")]
    assert usual_rate(Utterance(clip.path, "a", "go", clip) for clip in clips) == found


@pytest.mark.parametrize("recorded_rate", [8000, 11025])
def test_the_snr_holds_within_the_band_also_in_a_room(recorded_rate):
    speech = resample(tone(1, recorded_rate), recorded_rate, 16000)
    mixture = mix("u", speech, 16000, WHITE, 5, "utterance", 0, recorded_rate)
    assert snr_under(recorded_rate / 2, speech, mixture.samples / mixture.scale) == pytest.approx(5, abs=0.05)
    room = Room("", 16000, ("a", "b"), np.random.default_rng(1).standard_normal((2, 3, 50), np.float32), {})
    heard = np.column_stack([room.speech("u", speech, microphone) for microphone in range(3)])
    mixture = room.mix("u", heard, WHITE, 5, "utterance", 0, 0, recorded_rate)
    assert snr_under(recorded_rate / 2, heard, mixture.samples / mixture.scale) == pytest.approx(5, abs=0.05)


def test_a_noise_that_lies_above_the_band_is_refused():
    whistle = Noise("whistle", tone(2, hertz=7000), 0, 0.045, "")
    with pytest.raises(InputError, match="whistle has nothing under 4,000 Hz"):
        mix("u", tone(), 16000, whistle, 0, "active", 0, 8000)


@pytest.mark.parametrize(("setting", "rate"), [("auto", 8000), ("16000", 16000)])
def test_a_recipe_finds_the_rate_or_keeps_noise_to_the_band(tmp_path, setting, rate):
    names = [f"{word}/{speaker}_1.wav" for word in ("go", "stop") for speaker in ("anna", "omar")]
    for seed, name in enumerate(names):
        record(tmp_path / "corpus" / name, 8000, seed)
    places = "--corpus", tmp_path / "corpus", "--workdir", tmp_path / "work"
    settings = f"corpus.rate={setting}", "noise.test=synthetic_hiss", "noise.snrs=5", "rejection.systems="
    options = [f"--set={setting}" for setting in (*settings, "noise.speech_power=utterance", "jobs.shard=2")]
    command(REPO / "egs/template/run.sh", *places, *options, "--systems", "audio", "--stop-stage", "2")
    data = tmp_path / "work/data"
    assert (data / "clean/rate").read_text() == f"{rate}\n"
    noise = "--noise", "synthetic_hiss", "--snr", "5", "--set", "noise.speech_power=utterance"
    script("steps/02_add_noise.py", data / "clean", tmp_path / "by_hand", *noise)
    for noisy in next(data.glob("synthetic_hiss*5*")), tmp_path / "by_hand":
        paths = keyed(noisy / "wav.scp")
        assert len(paths) == 4
        for id_, path in keyed(data / "clean/wav.scp").items():
            speech, (mixed, stored) = soundfile.read(data.parent / path)[0], soundfile.read(data.parent / paths[id_])
            assert stored == rate
            assert snr_under(4000 * 16000 / rate, speech, mixed) == pytest.approx(5, abs=0.1)
