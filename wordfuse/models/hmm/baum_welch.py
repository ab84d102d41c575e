"""Baum-Welch training, from transcripts without times, for whole words or phones, and any `Trainable` emissions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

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
from wordfuse.vecmath import compiled

# The (frames, dim) features of each sentence's utterances.
Examples = Mapping[str, Sequence[Array]]
# Which of their frames are speech.
Spoken = Mapping[str, Sequence[Array]]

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
    their words have states take no part.
    """
    name = settings.emissions
    kind = (Discrete if codewords else Gaussians) if name == "auto" else emissions_class(name)
    if kind.quantised != bool(codewords):
        needed = "above 0" if kind.quantised else "0"
        raise InputError(f"hmm.emissions is {name}, so transform.codewords must be {needed}. Change either.")
    flat: Trainable = kind.flat_start(next(iter(examples.values()))[0].shape[1], codewords)
    spoken, recordings = _find_speech(flat, examples, settings), Counter[str]()
    for sentence, utterances in examples.items():
        recordings.update(sentence.split() * len(utterances))
    if settings.units == "words":
        topology = Topology.whole_word(_lengths(spoken, lexicon, settings), settings.silence_states)
    else:
        recorded = {phone for word in recordings for phone in lexicon[word][0]}
        lexicon = {w: ways for w in sorted(lexicon) if (ways := [*filter(recorded.issuperset, lexicon[w])])}
        topology = monophones(lexicon, settings.states_per_phone, settings.silence_states)
    hmm = _even_start(topology, flat, examples, spoken, settings)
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
        widened = in_context(hmm.topology, lexicon, recordings, settings.least_recordings)
        assert widened.parents is not None
        hmm = Hmm(widened, hmm.emissions.of_states(widened.parents))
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
    for sentence, utterances in examples.items():
        (states, chain, emissions), shortest = hmm.isolate(sentence), hmm.topology.shortest(sentence)
        for frames, offsets in _batches([frames for frames in utterances if len(frames) >= shortest]):
            loglikes, sums = emissions.expect(frames)
            posteriors, totals, jumped = search.occupancy(loglikes, offsets, chain)
            landed, left = (np.bincount(nodes, jumped, len(states)) for nodes in chain.jumps.T[::-1])
            statistics.add(states, sums(posteriors), posteriors, offsets, landed, left)
            total += totals.sum()
    return statistics.maximised(settings, frozen), total / max(statistics.frames.sum(), 1)


class _Statistics:
    def __init__(self, hmm: Hmm[Trainable], examples: Examples) -> None:
        # Any one frame shows what shape the emissions' statistics have.
        loglikes, sums = hmm.emissions.expect(next(iter(examples.values()))[0][:1])
        self.hmm, self.sums = hmm, np.zeros(sums(np.zeros_like(loglikes)).shape)
        self.frames, self.visits = np.zeros((2, len(hmm.topology.stay)))

    def add(
        self, states: Array, sums: Array, posteriors: Array, offsets: Array, landed: Any = 0, left: Any = 0
    ) -> None:
        """`states` has the state of each node of a chain, and `posteriors` is (frames, nodes).

        Jumps `landed` on each node so often, and `left` it so often.
        """
        # A path visits every node from one that it starts or lands in, to one that it ends in or jumps from.
        starts, ends = posteriors[offsets[:-1]].sum(axis=0) + landed, posteriors[offsets[1:] - 1].sum(axis=0) + left
        np.add.at(self.visits, states, np.maximum(np.cumsum(starts - ends) + ends, 0))
        np.add.at(self.frames, states, np.ones(len(posteriors), np.float32) @ posteriors)
        _add_rows(self.sums.reshape(len(self.sums), -1), states, np.ascontiguousarray(sums).reshape(len(sums), -1))

    def maximised(self, settings: HmmSettings, frozen: int = 0) -> Hmm[Trainable]:
        stay = self.hmm.topology.stay
        moves = np.column_stack([np.maximum(self.frames - self.visits, 0), self.visits])  # stayed, and left
        self.sums[:frozen] = moves[:frozen] = 0
        stay = probabilities(moves + PRIOR_FRAMES * np.column_stack([stay, 1 - stay]))[:, 0]
        return Hmm(replace(self.hmm.topology, stay=stay), self.hmm.emissions.maximised(self.sums, settings))


@compiled
def _add_rows(totals: Array, rows: Array, added: Array) -> None:
    """`np.add.at` would take a third of a pass over sentences."""
    for source, row in enumerate(rows):
        for column in range(totals.shape[1]):
            totals[row, column] += added[source, column]


def _batches(utterances: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    for first in range(0, len(utterances), BATCH_UTTERANCES):
        yield end_to_end(utterances[first : first + BATCH_UTTERANCES])


def _lengths(spoken: Spoken, lexicon: Lexicon, settings: HmmSettings) -> dict[str, int]:
    """Whole words' states follow their phones, or else their duration, and are fewer where many would not fit.

    The words of a sentence are taken to share it by their letters.
    """
    durations, lengths = defaultdict[str, list[tuple[float, float]]](list), {}
    for sentence, masks in spoken.items():
        words = sentence.split()
        for word in words:
            share = (len(word) + 2) / sum(len(other) + 2 for other in words)
            durations[word] += [(share * mask.sum(), share * len(mask)) for mask in masks]
    for word in sorted(durations):
        duration, room = np.median(durations[word], axis=0)
        by_phones = len(lexicon[word][0]) * settings.states_per_phone if lexicon else 0
        lengths[word] = max(min(by_phones or round(duration / settings.frames_per_state), int(FASTEST * room)), 1)
    return lengths


def _find_speech(flat: Trainable, examples: Examples, settings: HmmSettings) -> Spoken:
    """By a model with one state of silence and one of speech.

    It needs no energy feature, so it serves lips and supplied features too.
    """

    def within(margin: int) -> Spoken:
        def inner(count: int) -> Array:
            return np.pad(np.ones(count - 2 * (edge := min(margin, count // 3)), bool), edge)

        return {sentence: [inner(len(frames)) for frames in examples[sentence]] for sentence in examples}

    if not settings.silence_states:
        return within(0)
    topology = Topology({word: (1,) for sentence in examples for word in sentence.split()}, (0,), np.full(2, 0.5))
    hmm = _even_start(topology, flat, examples, within(EDGE_FRAMES), settings)
    for _ in range(ENDPOINT_PASSES):
        hmm, _ = update(hmm, examples, settings)
    return {sentence: [states > 0 for states in hmm.align(sentence, examples[sentence])] for sentence in examples}


def _even_start(
    topology: Topology, flat: Trainable, examples: Examples, spoken: Spoken, settings: HmmSettings
) -> Hmm[Trainable]:
    """From dealing the speech evenly over its words' states, and the rest over the silence."""
    hmm = Hmm(topology, flat.of_states(np.zeros(len(topology.stay), int)))
    statistics, silence = _Statistics(hmm, examples), np.arange(len(topology.silence))
    for sentence, utterances in examples.items():
        states, chain, emissions = hmm.isolate(sentence)
        firsts = [np.flatnonzero(chain.place == k)[: len(topology.words[w])] for k, w in enumerate(sentence.split())]
        parts = silence, np.concatenate(firsts), len(states) - len(silence) + silence
        nodes = [_dealt(mask, *parts) for mask in spoken[sentence]]
        for (frames, offsets), (dealt, _) in zip(_batches(utterances), _batches(nodes), strict=True):
            posteriors = np.eye(len(states), dtype=np.float32)[dealt]
            statistics.add(states, emissions.expect(frames)[1](posteriors), posteriors, offsets)
    return statistics.maximised(settings)


def _dealt(spoken: Array, before: Array, speech: Array, after: Array) -> Array:
    """Each frame's node, from those of the three parts of a chain. Pauses count as part of the first silence."""
    ended = np.cumsum(spoken[::-1])[::-1] == 0
    nodes = np.zeros(len(spoken), int)
    for frames, part in (~spoken & ~ended, before), (spoken, speech), (ended, after):
        nodes[frames] = part[np.arange(count := frames.sum()) * len(part) // max(count, 1)]
    return nodes
