"""The errors that are worth listening to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from wordfuse.corpus.utterance import Utterance
from wordfuse.evaluation.reported import Condition
from wordfuse.evaluation.results import Results

SHOWN, LISTED_WORDS = 12, 5


@dataclass(frozen=True)
class Mistake:
    utterance: Utterance
    condition: Condition
    n_best: list[tuple[int, str, float]]  # rank, word and how far under the best; the right word is always there
    streams: list[tuple[str, str, float | None]]  # of a fusion: each one's name, answer and share of the weight


def worst(results: Results) -> list[Mistake]:
    """The best system's, by how far the right word fell behind. Each recording comes once."""
    margins = np.stack([results.outcome(results.best, condition).margin for condition in results.conditions])
    margins = np.where(results.wrong(results.best), margins, -1)
    rows = [row for row in np.argsort(-margins.max(axis=0), kind="stable")[:SHOWN] if margins[:, row].max() >= 0]
    return list(described(results, [(row, results.conditions[int(margins[:, row].argmax())]) for row in rows]))


def always_wrong(results: Results) -> list[tuple[int, str, int]]:
    """The rows that every system gets wrong on clean speech, with the commonest answer and how many give it.

    Those on which most systems agree come first, since they are the likeliest to be mislabelled.
    """
    outcomes = [results.outcome(system, results.conditions[0]) for system in results.ranked]
    rows = np.flatnonzero(np.all([own.wrong for own in outcomes], axis=0)).tolist()
    found = ((row, *Counter(own.hypotheses[row] for own in outcomes).most_common(1)[0]) for row in rows)
    return sorted(found, key=lambda item: (-item[2], -outcomes[0].margin[item[0]]))


def described(results: Results, cases: Sequence[tuple[int, Condition]]) -> Iterator[Mistake]:
    """From each one's row and condition."""
    ids = [results.utterances[row].id for row, _ in cases]
    table_of = cache(lambda condition: results.table(results.best, condition).only(ids))
    for index, (row, condition) in enumerate(cases):
        table, utterance = table_of(condition), results.utterances[row]
        listed = [entry[1:] for entry in table.only([utterance.id]).n_best(len(table.words))]
        n_best = [(k, word, s - listed[0][2]) for k, word, s in listed if k <= LISTED_WORDS or word == utterance.word]
        streams = [
            (name, results.outcome(name, condition).hypotheses[row], None if weights is None else float(weights[index]))
            for k, name in enumerate(results.fusions.get(results.best, ()), 1)
            for weights in [table.evidence.get(f"weight{k}")]
        ]
        yield Mistake(utterance, condition, n_best, streams)
