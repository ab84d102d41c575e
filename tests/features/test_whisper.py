import numpy as np
import pytest
import torch
from helpers import tiny_whisper, tone

from wordfuse.errors import InputError
from wordfuse.features.settings import WhisperSettings
from wordfuse.features.whisper import PEAK, Whisper


def test_the_encoders_states_are_those_of_transformers(tmp_path):
    from transformers import WhisperFeatureExtractor, WhisperModel

    samples = np.random.default_rng(0).normal(size=30 * 16000).astype("f4") * tone(30, hertz=2)
    samples *= PEAK / np.abs(samples).max()
    mel = WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt").input_features
    states = WhisperModel.from_pretrained(tiny_whisper(tmp_path)).encoder(mel, output_hidden_states=True).hidden_states
    expected = torch.nn.functional.layer_norm(states[1], (16,))[0].reshape(-1, 5, 16).mean(dim=1).detach()
    ours = Whisper(WhisperSettings(model=str(tmp_path), layers=1, pool=5), 16000)([samples / 7])[0]
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_any_rate_and_length_keeps_its_place_in_the_batch(tmp_path):
    encode = Whisper(WhisperSettings(model=str(tiny_whisper(tmp_path)), layers=2, pool=5), 8000)
    clips = [tone(seconds, 8000, hertz) for seconds, hertz in ((1, 300), (0.01, 300), (0.5, 300), (1, 900))]
    features = encode(clips)
    assert [len(frames) for frames in features] == [10, 0, 5, 10]
    np.testing.assert_allclose(features[3], encode(clips[3:])[0], atol=1e-4)


def test_pickled_weights_are_not_read(tmp_path):
    (tiny_whisper(tmp_path) / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"--set whisper\.model=DIR"):
        Whisper(WhisperSettings(model=str(tmp_path)), 16000)
