import kaldi_native_fbank as knf
import numpy as np
import pytest

from wordfuse.corpus.utterance import Clip
from wordfuse.features.fbank import Fbank
from wordfuse.features.mfcc import Mfcc
from wordfuse.features.settings import FbankSettings, MfccSettings
from wordfuse.media.audio import read_speech, resample
from wordfuse.simulate.talker import RATE, Talker


def kaldis(options, computer, samples, rate, bins):
    options.frame_opts.dither, options.frame_opts.samp_freq, options.mel_opts.num_bins = 0, rate, bins
    online = computer(options)
    online.accept_waveform(rate, (samples * 32768).tolist())
    online.input_finished()
    return np.stack([online.get_frame(t) for t in range(online.num_frames_ready)])


@pytest.fixture(scope="module")
def speech():
    rng = np.random.default_rng(0)
    return Talker.random(rng).say(["s", "a", "m"], rng)[0]


@pytest.mark.parametrize(("rate", "bins", "cepstra"), [(16000, 23, 13), (8000, 23, 13), (11025, 30, 16)])
def test_mfccs_match_kaldis(speech, rate, bins, cepstra):
    samples, options = resample(speech, RATE, rate), knf.MfccOptions()
    options.num_ceps = cepstra
    ours = Mfcc(MfccSettings(mel_bins=bins, cepstra=cepstra), rate)(samples)
    np.testing.assert_allclose(ours, kaldis(options, knf.OnlineMfcc, samples, rate, bins), atol=1e-3, rtol=0)


def test_log_mel_energies_match_kaldis(speech):
    expected = kaldis(knf.FbankOptions(), knf.OnlineFbank, speech, RATE, 40)
    np.testing.assert_allclose(Fbank(FbankSettings(), RATE)(speech), expected, atol=1e-3, rtol=0)


def test_mfccs_of_real_speech_match_kaldis(corpora):
    for path in sorted((corpora / "fsdd" / "recordings").iterdir())[::90]:
        samples = read_speech(Clip(str(path)), 8000)
        expected = kaldis(knf.MfccOptions(), knf.OnlineMfcc, samples, 8000, 23)
        np.testing.assert_allclose(Mfcc(MfccSettings(), 8000)(samples), expected, atol=1e-3, rtol=0)


def test_digital_silence_is_finite_and_a_blip_has_no_frames():
    mfcc = Mfcc(MfccSettings(), 16000)
    assert np.isfinite(mfcc(np.zeros(1600, np.float32))).all()
    assert mfcc(np.ones(399, np.float32)).shape == (0, 13)
