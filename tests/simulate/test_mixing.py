import numpy as np
import pytest
import scipy.io
import soundfile
from helpers import tone
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.corpus.audio import write_wav
from wordfuse.errors import InputError
from wordfuse.simulate.mixing import active_power, mix
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.settings import NOISEX, SYNTHETIC

HISS = load_noise("synthetic_hiss", None, 16000, "whole")


@given(st.floats(-10, 30), st.sampled_from([0.003, 0.1, 0.99]), st.sampled_from(["active", "utterance"]))
def test_the_snr_is_measured_back_from_the_written_file(tmp_path_factory, snr, level, measure):
    path = tmp_path_factory.getbasetemp() / "mixed.wav"
    word = tone(0.4, hertz=500, level=level)
    speech = np.pad(word, 6400)
    mixture = mix("u", speech, 16000, HISS, snr, measure, 0)
    write_wav(path, mixture.samples, 16000)
    noise = soundfile.read(path)[0] / mixture.scale - speech
    power = np.mean((word if measure == "active" else speech).astype(float) ** 2)
    assert 10 * np.log10(power / np.mean(noise**2)) == pytest.approx(snr, abs=0.1)
    assert np.corrcoef(noise, HISS.samples[mixture.offset :][: len(speech)])[0, 1] > 0.99
    assert np.abs(mixture.samples).max() < 1


@given(st.integers(0, 48000), st.integers(0, 48000))
def test_silence_around_a_word_does_not_change_its_power(before, after):
    assert active_power(np.pad(tone(1.0), (before, after)), 16000) == pytest.approx(0.045, rel=0.025)


def test_the_excerpt_follows_from_the_id_and_the_seed():
    def offset(id_="a", seed=0, snr=0):
        return mix(id_, tone(), 16000, HISS, snr, "active", seed).offset

    assert offset() == offset(snr=20)
    assert len({offset(), offset(id_="b"), offset(seed=1)}) == 3


def test_the_halves_of_a_noise_do_not_overlap_even_when_looped(tmp_path):
    soundfile.write(tmp_path / "n.wav", np.append(tone(0.3, hertz=1000), tone(0.3, hertz=3000)), 16000)
    for stretch, own, other in ("first half", 1000, 3000), ("second half", 3000, 1000):
        speech = tone(1.0)
        mixture = mix("u", speech, 16000, load_noise("n", tmp_path / "n.wav", 16000, stretch), 0, "active", 0)
        spectrum = np.abs(np.fft.rfft(mixture.samples / mixture.scale - speech))
        assert spectrum[other] < 1e-3 * spectrum[own]


def test_noisex_matlab_files_are_resampled_from_their_own_rate(tmp_path):
    scipy.io.savemat(tmp_path / "f16.mat", {"f16": 20000 * tone(1.0, 19980, 1000)[:, None].astype(float)})
    samples = load_noise("f16", tmp_path / "f16.mat", 16000, "whole").samples
    assert (len(samples), np.abs(np.fft.rfft(samples)).argmax()) == (16000, 1000)


def test_gaps_in_a_noise_are_avoided(tmp_path):
    soundfile.write(tmp_path / "n.wav", np.pad(HISS.samples[:32000], (0, 96000)), 16000)
    noise = load_noise("n", tmp_path / "n.wav", 16000, "whole")
    assert all(mix(str(n), tone(), 16000, noise, 0, "active", 0).offset < 32000 for n in range(30))
    with pytest.raises(InputError, match="silent in its second half"):
        load_noise("n", tmp_path / "n.wav", 16000, "second half")


def test_a_silent_noise_is_an_error(tmp_path):
    soundfile.write(tmp_path / "n.wav", np.full(16000, 0.25), 16000)
    with pytest.raises(InputError, match=r"n\.wav is silent\."):
        load_noise("n", tmp_path / "n.wav", 16000, "whole")


def test_generated_noise_has_no_noisex_name():
    assert all(name.startswith("synthetic_") and name not in NOISEX for name in SYNTHETIC)
    with pytest.raises(KeyError):
        load_noise("white", None, 16000, "whole")
