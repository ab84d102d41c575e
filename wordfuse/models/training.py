"""Baum-Welch training, for whole words or phones, and Gaussian or discrete emissions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models import search
from wordfuse.models.chains import Chains
from wordfuse.models.discrete import Discrete
from wordfuse.models.gaussian import Gaussians
from wordfuse.models.hmm import Hmm, Trainable, end_to_end
from wordfuse.models.phones import Lexicon, in_context, monophones
from wordfuse.models.pomegranate_hmm import maximise
from wordfuse.models.settings import HmmSettings

# The (frames, dim) features of each word's utterances.
Examples = Mapping[str, Sequence[Array]]
# Where the word begins and ends in each of them.
Spans = Mapping[str, Sequence[tuple[int, int]]]

BATCH_UTTERANCES = 32
ENDPOINT_PASSES = 4
FASTEST = 0.6  # a chain has room for an utterance this much shorter than its word's median
EDGE_FRAMES = 2  # on each side of an utterance, the first guess at silence


@dataclass(frozen=True)
class Pass:
    states: int
    gaussians: int  # a state; 0 for discrete emissions
    log_likelihood: float  # per frame, under the model that the pass began with


@dataclass(frozen=True)
class Training:
    hmm: Hmm[Trainable]
    passes: list[Pass]


def train(examples: Examples, lexicon: Lexicon, settings: HmmSettings, codewords: int = 0) -> Training:
    """With `codewords`, the frames are indices into codebooks of that size.

    Phone models serve every word of `lexicon` whose phones were all recorded. Utterances with fewer frames than
    their word has states take no part.
    """
    dim = next(iter(examples.values()))[0].shape[1]
    flat = Discrete(np.full((1, dim, codewords), 1 / codewords)) if codewords else Gaussians.standard(dim)
    spans = _find_speech(flat, examples, settings)
    if settings.units == "words":
        chains = Chains.whole_word(_lengths(examples, spans, lexicon, settings), settings.silence_states)
    else:
        recorded = {phone for word in examples for phone in lexicon[word]}
        lexicon = {word: phones for word, phones in sorted(lexicon.items()) if recorded.issuperset(phones)}
        chains = monophones(lexicon, settings.states_per_phone, settings.silence_states)
    hmm, passes = _even_start(chains, flat, examples, spans, settings.variance_floor), []

    def one_pass(hmm: Hmm[Trainable], frozen: int = 0) -> Hmm[Trainable]:
        updated, log_likelihood = update(hmm, examples, settings.variance_floor, frozen)
        passes.append(Pass(len(hmm.chains.stay), _gaussians(hmm.emissions), log_likelihood))
        return updated

    shared = -(-settings.passes // 2) if settings.units == "triphones" else settings.passes
    for number in range(shared):
        # The passes are shared equally among the mixture sizes.
        wanted = -(-(number + 1) * settings.gaussians // shared)
        while isinstance(hmm.emissions, Gaussians) and _gaussians(hmm.emissions) < wanted:
            hmm = Hmm(hmm.chains, hmm.emissions.split())
        hmm = one_pass(hmm)
    if settings.units == "triphones":
        recordings = {word: len(utterances) for word, utterances in examples.items()}
        widened, parents = in_context(hmm.chains, lexicon, recordings, settings.least_recordings)
        hmm = Hmm(widened, hmm.emissions.of_states(parents))
        for _ in range(shared, settings.passes):
            hmm = one_pass(hmm, frozen=len(chains.stay))  # or the monophones would learn from the rare contexts alone
    return Training(hmm, passes)


def update(
    hmm: Hmm[Trainable], examples: Examples, variance_floor: float, frozen: int = 0
) -> tuple[Hmm[Trainable], float]:
    """One pass of EM, in which the first `frozen` states stay as they are.

    Returns the new model, and the old one's log likelihood per frame.
    """
    statistics, total = _Statistics(hmm), 0.0
    for word, utterances in examples.items():
        states, chain, emissions = hmm.isolate(word)
        for frames, offsets in _batches([own for own in utterances if len(own) >= len(hmm.chains.words[word])]):
            loglikes, sums = emissions.expect(frames)
            posteriors, totals = search.occupancy(loglikes, offsets, chain)
            statistics.add(states, sums(posteriors), posteriors, offsets)
            total += totals.sum()
    return statistics.maximised(variance_floor, frozen), total / max(statistics.frames.sum(), 1)


class _Statistics:
    def __init__(self, hmm: Hmm[Trainable]) -> None:
        self.hmm = hmm
        self.sums = np.zeros(hmm.emissions.sums_shape)
        self.frames, self.visits = np.zeros((2, len(hmm.chains.stay)))

    def add(self, states: Array, sums: Array, posteriors: Array, offsets: Array) -> None:
        """`states` has the state of each node of a chain, and `posteriors` is (frames, nodes)."""
        # With no skips, a path visits every node from the one it starts in to the one it ends in.
        starts, ends = posteriors[offsets[:-1]].sum(axis=0), posteriors[offsets[1:] - 1].sum(axis=0)
        np.add.at(self.visits, states, np.maximum(np.cumsum(starts - ends) + ends, 0))
        np.add.at(self.frames, states, np.ones(len(posteriors), np.float32) @ posteriors)
        np.add.at(self.sums, states, sums)

    def maximised(self, variance_floor: float, frozen: int = 0) -> Hmm[Trainable]:
        learning = np.arange(len(self.visits)) >= frozen
        moves = np.column_stack([np.maximum(self.frames - self.visits, 0), self.visits])
        return maximise(self.hmm, self.sums * learning[:, None, None], moves * learning[:, None], variance_floor)


def _gaussians(emissions: Trainable) -> int:
    return emissions.weights.shape[1] if isinstance(emissions, Gaussians) else 0


def _batches(utterances: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    for first in range(0, len(utterances), BATCH_UTTERANCES):
        yield end_to_end(utterances[first : first + BATCH_UTTERANCES])


def _lengths(examples: Examples, spans: Spans, lexicon: Lexicon, settings: HmmSettings) -> dict[str, int]:
    """Whole words' states follow their phones, or else their duration, and are fewer where many would not fit."""
    lengths = {}
    for word, utterances in examples.items():
        duration = np.median([stop - start for start, stop in spans[word]])
        by_phones = len(lexicon[word]) * settings.states_per_phone if lexicon else 0
        wanted = by_phones or round(duration / settings.frames_per_state)
        lengths[word] = max(min(wanted, int(FASTEST * np.median([len(frames) for frames in utterances]))), 1)
    return lengths


def _find_speech(flat: Trainable, examples: Examples, settings: HmmSettings) -> Spans:
    """By a model with one state of silence and one of speech.

    It needs no energy feature, so it serves lips and supplied features too.
    """

    def spans(of: Callable[[Array], tuple[int, int]]) -> Spans:
        return {word: [of(frames) for frames in utterances] for word, utterances in examples.items()}

    if not settings.silence_states:
        return spans(lambda frames: (0, len(frames)))
    inner = spans(lambda frames: (edge := min(EDGE_FRAMES, len(frames) // 3), len(frames) - edge))
    chains = Chains(dict.fromkeys(examples, (1,)), (0,), np.full(2, 0.5))
    hmm = _even_start(chains, flat, examples, inner, settings.variance_floor)
    for _ in range(ENDPOINT_PASSES):
        hmm, _ = update(hmm, examples, settings.variance_floor)
    return {
        word: [(int(states.argmax()), int(states.argmax() + states.sum())) for states in hmm.align(word, utterances)]
        for word, utterances in examples.items()
    }


def _even_start(
    chains: Chains, flat: Trainable, examples: Examples, spans: Spans, variance_floor: float
) -> Hmm[Trainable]:
    """From dealing each span evenly over its word's states, and the rest over the silence."""
    hmm = Hmm(chains, flat.of_states(np.zeros(len(chains.stay), int)))
    statistics, silence = _Statistics(hmm), len(chains.silence)
    for word, utterances in examples.items():
        states, _, emissions = hmm.isolate(word)
        parts = (0, silence), (silence, len(chains.words[word])), (len(states) - silence, silence)
        nodes = [
            np.concatenate(
                [
                    first + np.arange(frames) * count // max(frames, 1)
                    for (first, count), frames in zip(parts, (start, stop - start, len(own) - stop), strict=True)
                ]
            )
            for own, (start, stop) in zip(utterances, spans[word], strict=True)
        ]
        for (frames, offsets), (dealt, _) in zip(_batches(utterances), _batches(nodes), strict=True):
            posteriors = np.eye(len(states), dtype=np.float32)[dealt]
            statistics.add(states, emissions.expect(frames)[1](posteriors), posteriors, offsets)
    return statistics.maximised(variance_floor)
