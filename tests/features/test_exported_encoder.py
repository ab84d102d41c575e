import shutil

import numpy as np
from helpers import tiny_whisper, tone

from wordfuse.features.description import Description
from wordfuse.features.settings import WhisperSettings
from wordfuse.models.hmm.gaussian import Gaussians
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.model import Model


def test_a_local_whisper_travels_with_its_model_and_its_path_does_not(tmp_path):
    settings = WhisperSettings(model=str(tiny_whisper(tmp_path / "anna")), layers=2)
    features = Description(kind="whisper", rate=16000, whisper=settings)
    expected = features.extractor()([tone()])[0]
    Model(features, 16, None, Hmm(Topology.whole_word({"a": 1}, 0), Gaussians.flat_start(16))).export(
        tmp_path / "export"
    )
    shutil.rmtree(tmp_path / "anna")
    moved = (tmp_path / "export").rename(tmp_path / "moved")
    assert not any(b"anna" in path.read_bytes() for path in moved.rglob("*.json"))
    np.testing.assert_array_equal(Model.load(moved).features.extractor()([tone()])[0], expected)
