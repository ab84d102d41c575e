"""A new kind of emissions is one file and one line, from a data dir to the scores."""

import runpy
from pathlib import Path

import kaldiio
import numpy as np
import pytest
from helpers import REPO, keyed
from pydantic import ValidationError

from wordfuse.decisions.scores import ScoreTable
from wordfuse.errors import InputError
from wordfuse.features.settings import TransformSettings
from wordfuse.jobs import Output
from wordfuse.models.model import Model
from wordfuse.models.settings import EMISSIONS, HmmSettings

LEVELS = {"down": [3, 1, 0, -1, 3], "up": [3, -1, 0, 1, 3]}
LEXICON = {"down": ["cba"], "up": ["abc"]}


@pytest.fixture
def data(tmp_path):
    rng, words = np.random.default_rng(0), {f"s-{word}{n}": word for word in LEVELS for n in range(10)}
    levels = {id_: np.repeat(LEVELS[word], rng.integers(4, 8, 5)) for id_, word in words.items()}
    features = {id_: (at[:, None] + rng.laplace(0, 0.2, (len(at), 2))).astype("f4") for id_, at in levels.items()}
    (folder := tmp_path / "data").mkdir()
    kaldiio.save_ark(str(folder / "feats.ark"), features, scp=str(folder / "feats.scp"))
    (folder / "text").write_text("".join(f"{id_} {word}\n" for id_, word in words.items()))
    (folder / "utt2spk").write_text("".join(f"{id_} s\n" for id_ in words))
    return folder


def run(step, task, folder, *arguments):
    runpy.run_path(str(REPO / "steps" / step))[task](*arguments).run(Output(folder, folder))
    return folder


def trained(data, transform, settings, lexicon):
    """On every other utterance."""
    ids, folder = list(keyed(data / "text"))[::2], data.parent / "model"
    return Model.load(run("05_train_hmms.py", "TrainHmms", folder, data, ids, transform, None, settings, lexicon))


@pytest.mark.parametrize("units", ["words", "triphones"])
def test_a_new_kind_is_trained_saved_loaded_and_decoded_with(data, tmp_path, monkeypatch, units):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setitem(EMISSIONS, "laplace", "laplace:Laplace")
    settings = HmmSettings(emissions="laplace", units=units, states_per_phone=1, least_recordings=1, passes=4)
    model = trained(data, TransformSettings(), settings, LEXICON)
    assert model.hmm.emissions.describe() == "laplace"
    assert model.hmm.emissions.scales.shape == (len(model.hmm.topology.stay), 4)
    table = ScoreTable.load(run("07_decode.py", "Decode", tmp_path / "decode", data, tmp_path / "model", None))
    assert list(table.hypotheses().values()) == ["down"] * 10 + ["up"] * 10
    assert set(table.evidence["word_states"]) == {3}
    with pytest.raises(InputError, match="laplace emissions is not a pomegranate model"):
        model.dense_hmm("up")


@pytest.mark.parametrize(("codewords", "kind"), [(0, "gaussian"), (8, "discrete")])
def test_the_default_kind_follows_the_codewords_and_no_other_is_accepted(data, codewords, kind):
    transform = TransformSettings(codewords=codewords)
    assert trained(data, transform, HmmSettings(passes=1), {}).hmm.emissions.kind == kind
    (other,) = {"gaussian", "discrete"} - {kind}
    with pytest.raises(InputError, match=f"hmm.emissions is {other}, so transform.codewords must be"):
        trained(data, transform, HmmSettings(emissions=other), {})


@pytest.mark.parametrize(("kind", "advice"), [("gausian", "Did you mean gaussian"), ("neural", "auto, discrete")])
def test_only_a_kind_that_stage_5_trains_can_be_set(kind, advice):
    with pytest.raises(ValidationError, match=advice):
        HmmSettings(emissions=kind)
