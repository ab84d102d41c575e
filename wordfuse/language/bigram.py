"""A bigram of the training transcripts, for a corpus of sentences that has no grammar."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from math import log

from wordfuse.language.word_graph import Arc, WordGraph

EDGE = ""  # stands before a sentence's first word, and after its last


def bigram(sentences: Iterable[str]) -> WordGraph:
    """Interpolated with a unigram as Witten and Bell do: the more words have followed one, the likelier a new one.

    Each word has the point that follows it. The last two points are the unigram's: within a sentence, and at its start,
    where it cannot end.
    """
    following = defaultdict[str, Counter[str]](Counter)
    for sentence in sentences:
        for before, word in pairwise([EDGE, *sentence.split(), EDGE]):
            following[before][word] += 1
    points = {word: point for point, word in enumerate(sorted(following))}
    # A word that is common only after one other is no likelier elsewhere for that (Kneser and Ney).
    contexts = Counter(word for counts in following.values() for word in counts)
    unigram = {word: contexts[word] / contexts.total() for word in points}
    arcs, finals, backoffs = list[dict[str, Arc]](), {len(points): log(unigram[EDGE])}, {}
    for before, point in points.items():
        counts = following[before]
        total = counts.total() + len(counts)
        scores = {word: log((counts[word] + len(counts) * unigram[word]) / total) for word in sorted(counts)}
        if EDGE in scores:
            finals[point] = scores.pop(EDGE)
        arcs.append({word: (points[word], score) for word, score in scores.items()})
        backoffs[point] = len(points) + (before == EDGE), log(len(counts) / total)
    anywhere = {word: (points[word], log(share)) for word, share in unigram.items() if word != EDGE}
    return WordGraph([*arcs, anywhere, anywhere], finals, backoffs)
