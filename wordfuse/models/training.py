"""Baum-Welch training of whole-word models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models import gaussian, search
from wordfuse.models.chains import Chains
from wordfuse.models.gaussian import Gaussians
from wordfuse.models.hmm import Hmm, end_to_end
from wordfuse.models.pomegranate_hmm import maximise
from wordfuse.models.settings import HmmSettings

# The (frames, dim) features of each word's utterances.
Examples = Mapping[str, Sequence[Array]]

BATCH_UTTERANCES = 32
ENDPOINT_PASSES = 4
FASTEST = 0.6  # a chain has room for an utterance this much shorter than its word's median
EDGE_FRAMES = 2  # on each side of an utterance, the first guess at silence


@dataclass(frozen=True)
class Pass:
    gaussians: int
    log_likelihood: float  # per frame, under the model that the pass began with


@dataclass(frozen=True)
class Training:
    hmm: Hmm[Gaussians]
    passes: list[Pass]


def train(examples: Examples, phones: Mapping[str, int], settings: HmmSettings) -> Training:
    """Train a model of each word. `phones` counts each word's phones; without them, states follow duration.

    Utterances with fewer frames than their word has states take no part. A word that would lose many
    that way gets fewer states instead.
    """
    spans = _find_speech(examples, settings)
    lengths = {}
    for word, utterances in examples.items():
        duration = np.median([stop - start for start, stop in spans[word]])
        wanted = phones[word] * settings.states_per_phone if phones else round(duration / settings.frames_per_state)
        lengths[word] = max(min(wanted, int(FASTEST * np.median([len(frames) for frames in utterances]))), 1)
    hmm = _even_start(Chains.whole_word(lengths, settings.silence_states), examples, spans, settings.variance_floor)

    passes = []
    for number in range(settings.passes):
        # The passes are shared equally among the mixture sizes.
        while hmm.emissions.weights.shape[1] < -(-(number + 1) * settings.gaussians // settings.passes):
            hmm = Hmm(hmm.chains, hmm.emissions.split())
        hmm, log_likelihood = update(hmm, examples, settings.variance_floor)
        passes.append(Pass(hmm.emissions.weights.shape[1], log_likelihood))
    return Training(hmm, passes)


def update(hmm: Hmm[Gaussians], examples: Examples, variance_floor: float) -> tuple[Hmm[Gaussians], float]:
    """One pass of EM: the new model, and the old one's log likelihood per frame."""
    statistics = _Statistics(hmm)
    total = 0.0
    for word, utterances in examples.items():
        states, chain, emissions = hmm.isolate(word)
        for frames, offsets in _batches(utterances, len(hmm.chains.words[word])):
            expanded = gaussian.moments(frames)
            components = emissions.component_log_likelihoods(expanded)
            loglikes = gaussian.state_log_likelihoods(components)
            posteriors, totals = search.occupancy(loglikes, offsets, chain)
            # With no skips, a path visits every node from the one it starts in to the one it ends in.
            starts, ends = posteriors[offsets[:-1]].sum(axis=0), posteriors[offsets[1:] - 1].sum(axis=0)
            visits = np.maximum(np.cumsum(starts - ends) + ends, 0)
            statistics.add(states, gaussian.component_sums(expanded, components, loglikes, posteriors), visits)
            total += totals.sum()
    return statistics.maximised(variance_floor), total / statistics.sums[..., -1].sum()


class _Statistics:
    def __init__(self, hmm: Hmm[Gaussians]) -> None:
        states, components, dim = hmm.emissions.means.shape
        self.hmm = hmm
        self.sums = np.zeros((states, components, 2 * dim + 1))
        self.visits = np.zeros(states)

    def add(self, states: Array, sums: Array, visits: Array) -> None:
        np.add.at(self.sums, states, sums)
        np.add.at(self.visits, states, visits)

    def maximised(self, variance_floor: float) -> Hmm[Gaussians]:
        return maximise(self.hmm, self.sums, self.visits, variance_floor)


def _batches(utterances: Sequence[Array], shortest: int) -> Iterator[tuple[Array, Array]]:
    usable = [frames for frames in utterances if len(frames) >= shortest]
    for first in range(0, len(usable), BATCH_UTTERANCES):
        yield end_to_end(usable[first : first + BATCH_UTTERANCES])


Spans = Mapping[str, Sequence[tuple[int, int]]]


def _find_speech(examples: Examples, settings: HmmSettings) -> Spans:
    """Where each utterance's word begins and ends, by a model with one state of silence and one of speech.

    It needs no energy feature, so it serves lips and supplied features too.
    """

    def spans(of: Callable[[Array], tuple[int, int]]) -> Spans:
        return {word: [of(frames) for frames in utterances] for word, utterances in examples.items()}

    if not settings.silence_states:
        return spans(lambda frames: (0, len(frames)))
    inner = spans(lambda frames: (edge := min(EDGE_FRAMES, len(frames) // 3), len(frames) - edge))
    chains = Chains(dict.fromkeys(examples, (1,)), (0,), np.full(2, 0.5))
    hmm = _even_start(chains, examples, inner, settings.variance_floor)
    for _ in range(ENDPOINT_PASSES):
        hmm, _ = update(hmm, examples, settings.variance_floor)
    return {
        word: [(int(states.argmax()), int(states.argmax() + states.sum())) for states in hmm.align(word, utterances)]
        for word, utterances in examples.items()
    }


def _even_start(chains: Chains, examples: Examples, spans: Spans, variance_floor: float) -> Hmm[Gaussians]:
    """One Gaussian per state, from dealing each span evenly over its word's states and the rest over the silence."""
    dim = next(iter(examples.values()))[0].shape[1]
    shape = len(chains.stay), 1, dim
    statistics = _Statistics(Hmm(chains, Gaussians(np.ones(shape[:2]), np.zeros(shape), np.ones(shape))))
    for word, utterances in examples.items():
        for frames, (start, stop) in zip(utterances, spans[word], strict=True):
            parts = (frames[:start], chains.silence), (frames[start:stop], chains.words[word])
            for part, states in (*parts, (frames[stop:], chains.silence)):
                if len(part):
                    dealt, firsts = np.unique(np.arange(len(part)) * len(states) // len(part), return_index=True)
                    sums = np.add.reduceat(gaussian.moments(part), firsts)
                    statistics.add(np.array(states)[dealt], sums[:, None], np.ones(len(dealt)))
    return statistics.maximised(variance_floor)
