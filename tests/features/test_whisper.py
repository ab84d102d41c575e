import json
import shutil

import numpy as np
import pytest
import torch
from helpers import tiny_whisper, tone

from wordfuse.errors import InputError
from wordfuse.features.description import Description
from wordfuse.features.settings import WhisperSettings
from wordfuse.features.whisper import PEAK
from wordfuse.features.whisper_graph import quantised_encoder
from wordfuse.models.hmm.gaussian import Gaussians
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.model import Model


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return tiny_whisper(tmp_path_factory.mktemp("anna"))


def described(whisper, rate=16000, **settings):
    return Description(kind="whisper", rate=rate, whisper=WhisperSettings(model=str(whisper), **settings))


def test_the_encoders_states_are_those_of_transformers_within_the_rounding(whisper):
    from transformers import WhisperFeatureExtractor, WhisperModel

    samples = np.random.default_rng(0).normal(size=30 * 16000).astype("f4") * tone(30, hertz=2)
    samples *= PEAK / np.abs(samples).max()
    mel = WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt").input_features
    states = WhisperModel.from_pretrained(whisper).encoder(mel, output_hidden_states=True).hidden_states
    normalised = torch.nn.functional.layer_norm(states[1], (16,))[0].detach()
    expected = torch.nn.functional.adaptive_avg_pool1d(normalised.T, 214).T.numpy()
    ours = described(whisper, layers=1, pool=7, stand_ins=0).extractor()([samples / 7])[0]
    assert np.std(ours - expected) < 0.03 * expected.std(axis=0).mean()


def test_stand_ins_bring_a_short_clip_near_to_its_states_in_30_s_of_padding(whisper):
    clip = tone(1, hertz=440) * tone(1, hertz=2)
    padded = described(whisper, layers=2, stand_ins=0).extractor()([np.pad(clip, (0, 29 * 16000))])[0][:24]
    alone, helped = (described(whisper, layers=2, stand_ins=n).extractor()([clip])[0][:24] for n in (0, 32))
    assert np.std(helped - padded) < 0.6 * np.std(alone - padded)


def test_any_rate_and_length_keeps_its_place_and_its_duration(whisper):
    clips = [tone(seconds, 8000, hertz) for seconds, hertz in ((1, 300), (0.01, 300), (0.5, 300), (1, 900))]
    features = (encode := described(whisper, 8000, layers=2, pool=5).extractor())(clips)
    assert [len(frames) for frames in features] == [10, 0, 5, 10]
    np.testing.assert_array_equal(features[3], encode(clips[3:])[0])


def test_pickled_weights_are_not_read(tmp_path):
    (tiny_whisper(tmp_path) / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"(?s)--set whisper\.model=DIR.*--systems audio_robust"):
        quantised_encoder(str(tmp_path), 2, 0)


def model_of(features):
    return Model(features, 16, None, Hmm(Topology.whole_word({"a": 1}, 0), Gaussians.flat_start(16, 0)))


def test_the_encoder_travels_with_its_model_and_its_path_does_not(whisper, tmp_path):
    features = described(shutil.copytree(whisper, tmp_path / "anna"), layers=2)
    expected = features.extractor()([tone()])[0]
    (encoder := tmp_path / "anna/graph").write_bytes(
        quantised_encoder(str(tmp_path / "anna"), 2, features.whisper.stand_ins)
    )
    model_of(features).export(tmp_path / "export", encoder)
    shutil.rmtree(tmp_path / "anna")
    moved = (tmp_path / "export").rename(tmp_path / "moved")
    assert not any(b"anna" in path.read_bytes() or b"site-packages" in path.read_bytes() for path in moved.iterdir())
    np.testing.assert_array_equal(Model.load(moved).features.extractor()([tone()])[0], expected)
    (moved / "encoder.onnx").unlink()
    with pytest.raises(InputError, match=r"encoder\.onnx is missing"):
        Model.load(moved)


def test_a_model_of_the_first_release_hears_a_short_clip_unpadded(whisper, tmp_path):
    model_of(described(whisper, layers=2)).save(tmp_path)
    saved = json.loads((tmp_path / "model.json").read_bytes())
    saved["features"]["whisper"] = {"model": str(whisper), "layers": 2, "pool": 4}
    (tmp_path / "model.json").write_text(json.dumps(saved))
    assert Model.load(tmp_path).features == described(whisper, layers=2, pool=4, stand_ins=0, least_seconds=0)
