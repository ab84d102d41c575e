import numpy as np
import pytest

from wordfuse.features.augment import VectorAugmenter
from wordfuse.features.augment_audio import AudioAugmenter
from wordfuse.features.augment_lips import LipAugmenter
from wordfuse.features.description import Description
from wordfuse.features.settings import AugmentSettings, FbankSettings
from wordfuse.models.nnet.inputs import choose_augmenter


@pytest.mark.parametrize(
    ("kind", "expected"), [("fbank", AudioAugmenter), ("mouth", LipAugmenter), ("whisper", VectorAugmenter)]
)
def test_the_augmenter_goes_by_the_kind_of_feature_whatever_settings_are_set(kind, expected):
    description = Description(kind=kind, rate=8000, fbank=FbankSettings())
    copies = [[np.zeros((5, 40), np.float32)]]
    assert type(choose_augmenter(description, copies, {}, AugmentSettings(noisy=0), seed=0)) is expected
