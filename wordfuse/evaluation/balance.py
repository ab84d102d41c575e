"""What must be said where some words have many more recordings than others."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import some
from wordfuse.textfiles import isolated

UNBALANCED = 1.5  # times as many recordings of the commonest word as of the rarest
NAMED_WORDS = 10


def word_weights(words: Sequence[str]) -> Array | None:
    """For each utterance, so that all words count alike. None where they nearly do anyway."""
    _, word, counts = np.unique(words, return_inverse=True, return_counts=True)
    return counts.mean() / counts[word] if counts.max() >= UNBALANCED * counts.min() else None


def imbalance(words: Sequence[str]) -> str:
    (commonest, most), *_, (rarest, fewest) = Counter(words).most_common()
    return (
        "The words are unbalanced, so each word counts alike: "
        f"{isolated(commonest)} has {most:,} of the {len(words):,} recordings, and {isolated(rarest)} {fewest:,}."
    )


def weak_words(words: Sequence[str], wrong: Array) -> str | None:
    """Those that the accuracy over all recordings flatters, the worst first. `wrong` is (conditions, utterances)."""
    names, word, counts = np.unique(words, return_inverse=True, return_counts=True)
    errors = np.bincount(word, wrong.sum(axis=0))
    rates = errors / (counts * len(wrong))
    weak = [row for row in np.argsort(-rates, kind="stable") if rates[row] > wrong.mean()]
    named = [f"{isolated(names[row])} ({100 - 100 * rates[row]:.0f}% right)" for row in weak]
    return some(named, NAMED_WORDS) if weak else None
