"""Baum-Welch training, for whole words or phones, and any `Trainable` emissions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.models.emissions import Trainable, emissions_class
from wordfuse.models.hmm import search
from wordfuse.models.hmm.discrete import Discrete
from wordfuse.models.hmm.gaussian import Gaussians
from wordfuse.models.hmm.hmm import Hmm, end_to_end
from wordfuse.models.hmm.phones import Lexicon, in_context, monophones
from wordfuse.models.hmm.pomegranate_bridge import PRIOR_FRAMES, probabilities
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.settings import HmmSettings

# The (frames, dim) features of each word's utterances.
Examples = Mapping[str, Sequence[Array]]
# Where the word begins and ends in each of them.
Spans = Mapping[str, Sequence[tuple[int, int]]]

BATCH_UTTERANCES = 32
ENDPOINT_PASSES = 4
FASTEST = 0.6  # a chain has room for an utterance this much shorter than its word's median
EDGE_FRAMES = 2  # on each side of an utterance, the first guess at silence


class Pass(NamedTuple):
    number: int
    states: int
    gaussians: int  # a state; 0 for emissions without mixtures
    log_likelihood: float  # per frame, under the model that the pass began with

    def __str__(self) -> str:
        return f"pass {self.number}: {self.states} states, log likelihood {self.log_likelihood:.4f} a frame"


def train(
    examples: Examples, lexicon: Lexicon, settings: HmmSettings, codewords: int = 0
) -> tuple[Hmm[Trainable], list[Pass]]:
    """With `codewords`, the frames are indices into codebooks of that size.

    Phone models serve every word of `lexicon` whose phones were all recorded. Utterances with fewer frames than
    their word has states take no part.
    """
    name = settings.emissions
    kind = (Discrete if codewords else Gaussians) if name == "auto" else emissions_class(name)
    if kind.quantised != bool(codewords):
        needed = "above 0" if kind.quantised else "0"
        raise InputError(f"hmm.emissions is {name}, so transform.codewords must be {needed}. Change either.")
    flat: Trainable = kind.flat_start(next(iter(examples.values()))[0].shape[1], codewords)
    spans = _find_speech(flat, examples, settings)
    if settings.units == "words":
        topology = Topology.whole_word(_lengths(examples, spans, lexicon, settings), settings.silence_states)
    else:
        recorded = {phone for word in examples for phone in lexicon[word]}
        lexicon = {word: phones for word, phones in sorted(lexicon.items()) if recorded.issuperset(phones)}
        topology = monophones(lexicon, settings.states_per_phone, settings.silence_states)
    hmm = _even_start(topology, flat, examples, spans, settings)
    passes: list[Pass] = []

    def one_pass(hmm: Hmm[Trainable], frozen: int = 0) -> Hmm[Trainable]:
        updated, log_likelihood = update(hmm, examples, settings, frozen)
        passes.append(Pass(len(passes) + 1, len(hmm.topology.stay), hmm.emissions.components, log_likelihood))
        return updated

    shared = -(-settings.passes // 2) if settings.units == "triphones" else settings.passes
    for number in range(shared):
        # The passes are shared equally among the mixture sizes.
        wanted = -(-(number + 1) * settings.gaussians // shared)
        hmm = one_pass(Hmm(hmm.topology, hmm.emissions.grown(wanted)))
    if settings.units == "triphones":
        recordings = {word: len(utterances) for word, utterances in examples.items()}
        widened, parents = in_context(hmm.topology, lexicon, recordings, settings.least_recordings)
        hmm = Hmm(widened, hmm.emissions.of_states(parents))
        for _ in range(shared, settings.passes):
            hmm = one_pass(hmm, frozen=len(topology.stay))  # or the monophones would learn from the rare contexts alone
    return hmm, passes


def update(
    hmm: Hmm[Trainable], examples: Examples, settings: HmmSettings, frozen: int = 0
) -> tuple[Hmm[Trainable], float]:
    """One pass of EM, in which the first `frozen` states stay as they are.

    Returns the new model, and the old one's log likelihood per frame.
    """
    statistics, total = _Statistics(hmm, examples), 0.0
    for word, utterances in examples.items():
        states, chain, emissions = hmm.isolate(word)
        fitting = [frames for frames in utterances if len(frames) >= len(hmm.topology.words[word])]
        for frames, offsets in _batches(fitting):
            loglikes, sums = emissions.expect(frames)
            posteriors, totals = search.occupancy(loglikes, offsets, chain)
            statistics.add(states, sums(posteriors), posteriors, offsets)
            total += totals.sum()
    return statistics.maximised(settings, frozen), total / max(statistics.frames.sum(), 1)


class _Statistics:
    def __init__(self, hmm: Hmm[Trainable], examples: Examples) -> None:
        # Any one frame shows what shape the emissions' statistics have.
        loglikes, sums = hmm.emissions.expect(next(iter(examples.values()))[0][:1])
        self.hmm, self.sums = hmm, np.zeros(sums(np.zeros_like(loglikes)).shape)
        self.frames, self.visits = np.zeros((2, len(hmm.topology.stay)))

    def add(self, states: Array, sums: Array, posteriors: Array, offsets: Array) -> None:
        """`states` has the state of each node of a chain, and `posteriors` is (frames, nodes)."""
        # With no skips, a path visits every node from the one it starts in to the one it ends in.
        starts, ends = posteriors[offsets[:-1]].sum(axis=0), posteriors[offsets[1:] - 1].sum(axis=0)
        np.add.at(self.visits, states, np.maximum(np.cumsum(starts - ends) + ends, 0))
        np.add.at(self.frames, states, np.ones(len(posteriors), np.float32) @ posteriors)
        np.add.at(self.sums, states, sums)

    def maximised(self, settings: HmmSettings, frozen: int = 0) -> Hmm[Trainable]:
        stay = self.hmm.topology.stay
        moves = np.column_stack([np.maximum(self.frames - self.visits, 0), self.visits])  # stayed, and left
        self.sums[:frozen] = moves[:frozen] = 0
        stay = probabilities(moves + PRIOR_FRAMES * np.column_stack([stay, 1 - stay]))[:, 0]
        return Hmm(replace(self.hmm.topology, stay=stay), self.hmm.emissions.maximised(self.sums, settings))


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
    topology = Topology(dict.fromkeys(examples, (1,)), (0,), np.full(2, 0.5))
    hmm = _even_start(topology, flat, examples, inner, settings)
    for _ in range(ENDPOINT_PASSES):
        hmm, _ = update(hmm, examples, settings)
    return {
        word: [(int(states.argmax()), int(states.argmax() + states.sum())) for states in hmm.align(word, utterances)]
        for word, utterances in examples.items()
    }


def _even_start(
    topology: Topology, flat: Trainable, examples: Examples, spans: Spans, settings: HmmSettings
) -> Hmm[Trainable]:
    """From dealing each span evenly over its word's states, and the rest over the silence."""
    hmm = Hmm(topology, flat.of_states(np.zeros(len(topology.stay), int)))
    statistics, silence = _Statistics(hmm, examples), len(topology.silence)
    for word, utterances in examples.items():
        states, _, emissions = hmm.isolate(word)
        sizes = silence, len(topology.words[word]), silence
        nodes = [
            _dealt((start, stop - start, len(frames) - stop), sizes)
            for frames, (start, stop) in zip(utterances, spans[word], strict=True)
        ]
        for (frames, offsets), (dealt, _) in zip(_batches(utterances), _batches(nodes), strict=True):
            posteriors = np.eye(len(states), dtype=np.float32)[dealt]
            statistics.add(states, emissions.expect(frames)[1](posteriors), posteriors, offsets)
    return statistics.maximised(settings)


def _dealt(durations: Sequence[int], sizes: Sequence[int]) -> Array:
    """Each frame's node, where each part of a chain has that many frames and that many nodes."""
    parts = zip(np.cumsum([0, *sizes[:-1]]), durations, sizes, strict=True)
    return np.concatenate([first + np.arange(frames) * size // max(frames, 1) for first, frames, size in parts])
