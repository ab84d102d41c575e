"""Ji and Kim's BN: naive Bayes over a word's rank on each microphone's list, and LI's decision (eq. 4).

Its tables are counted on held-out lists. A word has few of those, so each word's Dirichlet prior is centred on
what was counted for all words together, with the weight of `settings.dirichlet` utterances.
"""

from collections.abc import Mapping

import numpy as np

from wordfuse.arrays import Array
from wordfuse.decisions import likelihood_integration
from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError


def fit(held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> Parameters:
    """Counts: `ranks` (streams, words, N + 1), the last for "not on the list"; `decisions` (right word, LI's)."""
    truth, words = held_out.columns(text), len(held_out.words)
    rows = np.flatnonzero(truth >= 0)
    true_ranks = held_out.n_best(settings.n_best)[1][:, rows, truth[rows]]
    ranks, decisions = np.zeros((len(true_ranks), words, settings.n_best + 1)), np.zeros((words, words))
    np.add.at(ranks, (np.arange(len(true_ranks))[:, None], truth[rows], true_ranks), held_out.present[:, rows])
    np.add.at(decisions, (truth[rows], _li_decisions(held_out, settings)[rows]), 1)
    return {"words": np.array(held_out.words), "ranks": ranks, "decisions": decisions}


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    if len(parameters["ranks"]) != len(streams.scores):
        raise InputError(f"this fusion was counted on {len(parameters['ranks'])} streams, not {len(streams.scores)}.")
    of_word, of_decision, of_rank = _log_tables(parameters, streams.words, settings.dirichlet)
    _, ranks = streams.n_best(settings.n_best)
    heard = of_rank[np.arange(len(ranks))[:, None, None], np.arange(len(streams.words)), ranks]
    scores = (
        of_word + of_decision.T[_li_decisions(streams, settings)] + (heard * streams.present[..., None]).sum(axis=0)
    )
    return streams.table(np.where((ranks < settings.n_best).any(axis=0), scores, -np.inf))


def _li_decisions(streams: Streams, settings: FusionSettings) -> Array:
    return likelihood_integration.fuse({}, streams, settings).scores.argmax(axis=1)


def _log_tables(counts: Parameters, words: tuple[str, ...], weight: float) -> tuple[Array, Array, Array]:
    """P(W), P(L | W) and P(O | W). A word that was never counted has the priors alone."""
    known = {word: index for index, word in enumerate(counts["words"].tolist())}
    at = np.array([known.get(word, -1) for word in words])
    ranks, decisions = np.pad(counts["ranks"], ((0, 0), (0, 1), (0, 0)))[:, at], np.pad(counts["decisions"], (0, 1))
    decisions = decisions[np.ix_(at, at)]
    right = (np.trace(decisions) + 1) / (decisions.sum() + 2)
    usual_decision = np.where(np.eye(len(words), dtype=bool), right, (1 - right) / max(len(words) - 1, 1))
    usual_rank = _normalised(ranks.sum(axis=1, keepdims=True) + 1)
    tables = decisions.sum(axis=1) + weight, decisions + weight * usual_decision, ranks + weight * usual_rank
    of_word, of_decision, of_rank = (np.log(_normalised(table)) for table in tables)
    return of_word, of_decision, of_rank


def _normalised(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)
