"""Several streams' scores of the same utterances, side by side, as fusion rules take them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wordfuse.arrays import Array
from wordfuse.decisions.scores import ScoreTable
from wordfuse.errors import InputError, some

LEAST_WEIGHT = 1e-3


@dataclass(frozen=True)
class Streams:
    ids: tuple[str, ...]
    words: tuple[str, ...]
    scores: Array  # (streams, utterances, words), all finite
    scored: Array  # the same shape: whether the stream could score the word
    evidence: Mapping[str, Array]  # (streams, utterances) of each column that all the tables have
    sentences: Array | None = None  # as in a score table

    @classmethod
    def of(cls, *tables: ScoreTable) -> "Streams":
        """A word that a stream cannot score gets that stream's worst score for the utterance."""
        for number, table in enumerate(tables, 1):
            if table.ids != tables[0].ids:
                odd = some(sorted({*table.ids} ^ {*tables[0].ids})) or "their order"
                raise InputError(
                    f"streams 1 and {number} list different utterances: they differ in {odd}. Decode the same "
                    "utterances with all of them."
                )
            if table.sentences is not None and not np.array_equal(table.sentences, tables[0].candidates):
                raise InputError(f"streams 1 and {number} score different sentences. Rescore the union of their lists.")
        words = tuple(sorted({word for table in tables for word in table.words}))
        scores = np.stack([table.over(words) for table in tables])
        scored = np.isfinite(scores)
        worst = np.where(scored.any(axis=2), scores.min(axis=2, where=scored, initial=np.inf), 0)
        shared = [name for name in tables[0].evidence if all(name in table.evidence for table in tables)]
        evidence = {name: np.stack([table.evidence[name] for table in tables]) for name in shared}
        return cls(
            tables[0].ids, words, np.where(scored, scores, worst[..., None]), scored, evidence, tables[0].sentences
        )

    @property
    def frames(self) -> Array:
        """(streams, utterances): how many frames each score sums over; at least 1."""
        return np.maximum(self.evidence.get("frames", np.ones(self.scores.shape[:2])), 1)

    @property
    def present(self) -> Array:
        """(streams, utterances): whether the stream scored any word."""
        return self.scored.max(axis=2)

    def columns(self, text: Mapping[str, str]) -> Array:
        """The column of each utterance's right word; -1 if it has none, or no stream scored it."""
        truth = self._as_table(self.scores[0], {}).columns([*map(text.get, self.ids)])
        return np.where(self.scored[:, np.arange(len(truth)), truth].any(axis=0), truth, -1)

    def n_best(self, count: int) -> tuple[Array, Array]:
        """Each stream's list: log likelihoods per frame, and ranks from 0. Off the list, they are -inf and `count`."""
        scores = np.where(self.scored, self.scores / self.frames[..., None], -np.inf)
        ranks = np.argsort(np.argsort(-scores, axis=2, kind="stable"), axis=2)
        listed = self.scored & (ranks < count)
        return np.where(listed, scores, -np.inf), np.where(listed, ranks, count)

    def summed(self, weights: Array) -> Array:
        """(utterances, words), from each stream's weight for each utterance."""
        return np.where(self.scored.any(axis=0), (weights[..., None] * self.scores).sum(axis=0), -np.inf)

    def weighed(self, weights: Array) -> ScoreTable:
        """The weighted sum, from (streams,) or (streams, utterances) weights.

        Streams without scores leave the decision to the others, whatever their weights.
        """
        present = self.present
        weights = np.reshape(weights, (len(present), -1)) * present
        weights = np.where(~present.all(axis=0) & (weights.sum(axis=0) < LEAST_WEIGHT), present, weights)
        return self.table(self.summed(weights), weights)

    def table(self, scores: Array, weights: Array | None = None) -> ScoreTable:
        """A rule's result. Its evidence is each stream's share of the weight, and the streams' own in those shares."""
        if np.shape(scores) != self.scores.shape[1:]:
            raise ValueError(f"the scores must be (utterances, words), {self.scores.shape[1:]}, not {np.shape(scores)}")
        exists = self.present.max(axis=0)[:, None] if self.sentences is None else self.scored.any(axis=0)
        scores = np.where(exists, scores, -np.inf)
        shares = self.present if weights is None else weights
        shares = shares / np.maximum(shares.sum(axis=0), np.finfo(float).tiny)
        evidence = {} if weights is None else {f"weight{k}": share for k, share in enumerate(shares, 1)}
        evidence["agreement"] = (shares * (self.scores.argmax(axis=2) == scores.argmax(axis=1))).sum(axis=0)
        evidence |= {name: (shares * column).sum(axis=0) for name, column in self.evidence.items() if name != "frames"}
        return self._as_table(scores, evidence)

    def _as_table(self, scores: Array, evidence: Mapping[str, Array]) -> ScoreTable:
        return ScoreTable(self.ids, self.words, scores, evidence, self.sentences)
