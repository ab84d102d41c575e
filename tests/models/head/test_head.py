"""On made-up frames: each word is two sounds, under a wide nuisance that only whitening can take out."""

import numpy as np
import pytest
from helpers import decode
from sklearn.covariance import EmpiricalCovariance

from wordfuse.features.description import Description
from wordfuse.models.head.training import Background, adapt_head, train_head
from wordfuse.models.model import Model
from wordfuse.models.settings import HeadSettings
from wordfuse.models.takes import Take

DIM = 24
SOUNDS = 3 * np.random.default_rng(0).normal(size=(40, DIM))
SPREAD = np.where(np.arange(DIM) < 3, 12, 1)
WORDS = {"up": (1, 2), "down": (3, 4), "pu": (2, 1), "new": (5, 6)}


def said(word, rng, sounds=None, accent=0):
    path = np.repeat([0, *(sounds or WORDS[word]), 0], [3, 5, 5, 3])
    frames = SOUNDS[path] + accent + SPREAD * rng.normal(size=(16, DIM))
    return Take(word, 0.12, 0.52, 0.64), frames.astype("f4")


def corpus(words, count, seed, **options):
    rng = np.random.default_rng(seed)
    return list(zip(*(said(word, rng, **options) for word in words for _ in range(count)), strict=True))


@pytest.fixture(scope="module")
def background():
    rng = np.random.default_rng(1)
    return Background.fit(*zip(*(said("", rng, [*rng.integers(7, 40, 2)]) for _ in range(200)), strict=True))


@pytest.fixture(scope="module")
def hmm(background):
    return train_head(*corpus(["up", "down", "pu"], 20, 2), background, HeadSettings())


def heard(hmm, frames):
    scores, evidence = decode(Model(Description(kind="supplied"), DIM, None, hmm), frames)
    return hmm.words[scores.argmax()], evidence


def test_the_whitening_is_that_of_the_scatter_within_states(background):
    takes, features = corpus(["up", "down"], 30, 3)
    head = train_head(takes, features, background, HeadSettings(talk_share=0, shrinkage=1e-9)).emissions
    states = np.array(features)[:, 3:13].reshape(2, 30, 2, 5, DIM)
    within = (states - states.mean(axis=(1, 3), keepdims=True)).reshape(-1, DIM)
    np.testing.assert_allclose(
        head.whitening @ head.whitening.T, EmpiricalCovariance().fit(within).precision_, atol=1e-3
    )


def test_words_are_found_where_they_lie_and_other_speech_fits_worse(hmm):
    for take, frames in zip(*corpus(["up", "down", "pu"], 5, 4), strict=True):
        word, evidence = heard(hmm, frames)
        assert (word, evidence["start"], evidence["end"]) == (take.word, 3 / 16, 13 / 16)
        assert evidence["fit"] > 0
    assert all(heard(hmm, frames)[1]["fit"] < 0 for frames in corpus([""], 10, 5, sounds=(8, 9))[1])


def test_a_word_that_is_shorter_than_its_states_trains(background):
    takes, features = corpus(["up", "down"], 1, 6)
    hmm = train_head([takes[0]._replace(start=0.3, end=0.31), takes[1]], features, background, HeadSettings())
    assert np.isfinite(hmm.emissions.prototypes).all()


def test_a_new_word_leaves_the_scores_of_the_others(hmm):
    adapted = adapt_head(hmm, *corpus(["new"], 5, 7), HeadSettings())
    for take, frames in zip(*corpus(WORDS, 3, 8), strict=True):
        np.testing.assert_allclose(adapted.score(frames)[:3], hmm.score(frames), atol=1e-3)
        assert heard(adapted, frames)[0] == take.word


def test_a_new_accent_fits_better_and_the_old_no_worse(hmm):
    accent = 3 * np.random.default_rng(9).normal(size=DIM)
    adapted = adapt_head(hmm, *corpus(["up"], 5, 10, accent=accent), HeadSettings())
    new, old, up = corpus(["up"], 1, 11, accent=accent)[1][0], corpus(["up"], 1, 12)[1][0], hmm.words.index("up")
    assert adapted.score(new)[up] > hmm.score(new)[up] + 10
    assert adapted.score(old)[up] >= hmm.score(old)[up] - 1e-3
