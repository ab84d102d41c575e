import json
import sys

import numpy as np
import pytest
from helpers import command

from wordfuse.errors import InputError
from wordfuse.features.description import Description
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import fit_transform
from wordfuse.models.hmm.baum_welch import train
from wordfuse.models.model import Model
from wordfuse.models.settings import HmmSettings

WORDS = "up", "down"


@pytest.fixture
def saved(tmp_path):
    rng = np.random.default_rng(0)
    stored = {f"{word}{n}": rng.normal(size=(15, 2)).astype(np.float32) for word in WORDS for n in range(5)}
    transform, frames = fit_transform(stored, TransformSettings(pca=2))
    hmm, _ = train({word: [frames[f"{word}{n}"] for n in range(5)] for word in WORDS}, {}, HmmSettings(passes=3))
    model = Model(Description(kind="supplied"), 2, transform, hmm)
    model.save(tmp_path)
    return model, stored["up0"]


def test_a_saved_model_scores_the_same(saved, tmp_path):
    model, frames = saved
    assert (Model.load(tmp_path).score(frames) == model.score(frames)).all()
    assert type(Model.load(tmp_path).dense_hmm("up")).__name__ == "DenseHMM"


def test_scoring_imports_neither_torch_nor_pomegranate(saved, tmp_path):
    program = (
        "import sys, numpy; from wordfuse.models.model import Model; from wordfuse.models.decoder import Decoder;"
        "decoder = Decoder(Model.load(sys.argv[1])); decoder.score(decoder.hear(numpy.zeros((20, 2), 'f4')));"
        "print({'torch', 'pomegranate'} & set(sys.modules))"
    )
    assert command(sys.executable, "-c", program, tmp_path).strip() == "set()"


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 2}, "format version 2"), ({"words": {"up": [10**6]}}, "damaged")]
)
def test_a_model_that_cannot_be_trusted_is_refused(saved, tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path)


def test_a_pickle_in_a_model_is_refused(saved, tmp_path):
    np.savez(tmp_path / "model.npz", stay=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="more than plain data"):
        Model.load(tmp_path)
