"""A network's training examples (Kaldi's egs): its topology, and batches of frames with their states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.features.settings import AugmentSettings
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.settings import NetworkSettings

SILENCE = 0
MOST_STATES = 12
LEAST_STEPS_PER_STATE = 1.5  # leaves room for a fast speaker
WORD_MS = 500  # gives supplied features a frame rate
STEPS_PER_EPOCH, SMALLEST_BATCH = 16, 16  # a small corpus gets smaller batches
SORTED_BATCHES = 16  # this many batches' examples are sorted by length together
PADDED_SHARE = 0.25  # of examples may get more silence than was recorded


@dataclass(frozen=True)
class Example:
    units: str  # the names of the words or phones that the network is to find, with spaces between them
    progress: Array  # (frames,) the number of each frame's unit from 0, and how far through it; negative in silence

    @cached_property
    def places(self) -> Array:
        """The number of the unit of each frame of speech."""
        return self.progress[self.progress >= 0].astype(int)


class Egs:
    def __init__(
        self,
        examples: Sequence[Example],
        settings: NetworkSettings,
        augment: AugmentSettings,
        frame_ms: float | None,
        wordless: float = 0,
    ) -> None:
        """A share of the examples can be `wordless`: all their frames lie before the recording.

        Examples of `UNKNOWN` are other speech, and come last. They have one state, which is in no word's chain.
        """
        self._augment, self._wordless = augment, wordless
        self.commands = sum(example.units != UNKNOWN for example in examples)
        spoken = [np.flatnonzero(example.progress >= 0) for example in examples]
        self._spans = np.array([(at[0], at[-1] + 1, len(e.progress)) for at, e in zip(spoken, examples, strict=True)])
        durations: dict[str, list[int]] = {}
        for example in examples[: self.commands]:
            units = example.units.split()
            for unit, frames in zip(units, np.bincount(example.places, minlength=len(units)).tolist(), strict=True):
                durations.setdefault(unit, []).append(frames)
        frame_ms = frame_ms or WORD_MS / np.median([len(frames) for frames in spoken[: self.commands]])
        self.stride = max(round(settings.step_ms / frame_ms), 1)
        per_state = max(settings.state_ms / frame_ms, LEAST_STEPS_PER_STATE * self.stride)
        lengths = {
            w: int(np.clip(round(np.median(durations[w]) / per_state), 1, MOST_STATES)) for w in sorted(durations)
        }
        self.topology = Topology.whole_word(lengths, silence_states=1)
        first_state = {word: states[0] for word, states in self.topology.words.items()}
        if self.commands < len(examples):
            first_state[UNKNOWN], lengths[UNKNOWN] = len(self.topology.stay), 1
            self.topology = replace(self.topology, stay=np.append(self.topology.stay, 0.5))
        self.targets = [np.full(len(example.progress), SILENCE) for example in examples]
        for targets, frames, example in zip(self.targets, spoken, examples, strict=True):
            first, count = np.array([(first_state[u], lengths[u]) for u in example.units.split()])[example.places].T
            targets[frames] = first + (example.progress[frames] % 1 * count).astype(int)
        # A long sentence is heard in excerpts, as many to an epoch as it would take to cover it.
        self._crop = settings.crop_ms / frame_ms or np.inf
        pieces = np.rint(np.diff(self._spans[: self.commands, :2])[:, 0] / self._crop).astype(int).clip(min=1)
        self._epoch = np.repeat(np.arange(self.commands), pieces)
        self.batch = min(settings.batch, max(len(self._epoch) // STEPS_PER_EPOCH, SMALLEST_BATCH))
        self.steps = max(max(settings.epochs * len(self._epoch), settings.least_examples) // self.batch, 1)

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
        """Which examples, where each of their frames is taken from, and the state of every `stride`-th frame.

        Each example gets its own tempo, and its own amount of silence on either side. Those that come
        out about equally long share a batch, so none is padded, and training sees what scoring will.
        """
        stride, count = self.stride, self.commands
        epochs = -(-self.steps * self.batch // len(self._epoch))
        order = np.concatenate([rng.permutation(self._epoch) for _ in range(epochs)])
        order = order[: self.steps * self.batch]
        if count < len(self.targets):
            talk = rng.integers(count, len(self.targets), len(order))
            order = np.where(rng.random(len(order)) < self._augment.talk, talk, order)
        for first in range(0, len(order), SORTED_BATCHES * self.batch):
            chosen = order[first : first + SORTED_BATCHES * self.batch]
            start, stop = self._windows(chosen, rng)
            frames = (stop - start) * np.exp(self._augment.tempo * rng.uniform(-1, 1, len(chosen)))
            for rows in rng.permutation(np.argsort(frames, kind="stable").reshape(-1, self.batch)):
                length = max(round(np.median(frames[rows]) / stride), 2) * stride
                positions = start[rows, None] + (stop - 1 - start)[rows, None] * self._pace(length, rng)
                positions = np.rint(positions).astype(int)
                if self._wordless:
                    positions[rng.random(self.batch) < self._wordless] = -1
                states = map(self.states_at, chosen[rows], positions[:, ::stride])
                yield chosen[rows], positions, np.stack(list(states))

    def _pace(self, length: int, rng: np.random.Generator) -> Array:
        """(batch, length), rising from 0 to 1: now faster, now slower."""
        waves = np.cos(np.outer(np.arange(1, 5), np.linspace(0, np.pi, length - 1)))
        steps = np.exp(self._augment.rubato * rng.standard_normal((self.batch, len(waves))) @ waves / 2**0.5)
        return np.pad(np.cumsum(steps, axis=1) / steps.sum(axis=1, keepdims=True), ((0, 0), (1, 0)))

    def _windows(self, chosen: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        first, last, recorded = self._spans[chosen].T
        before, after = rng.exponential(0.25, (2, len(chosen))).clip(max=1) * (last - first).clip(max=self._crop) - 1
        padded = rng.random(len(chosen)) < PADDED_SHARE
        start, stop = first - before, last + after
        start, stop = np.where(padded, start, np.maximum(start, 0)), np.where(padded, stop, np.minimum(stop, recorded))
        if self._crop < np.inf:  # centred anywhere, so that a sentence's ends are heard as often as its middle
            latest = np.maximum(stop - self._crop, start)
            start = np.clip(rng.uniform(start, np.maximum(stop, start)) - self._crop / 2, start, latest)
            stop = np.minimum(stop, start + self._crop)
        return start, stop

    def states_at(self, example: int, frames: Array) -> Array:
        targets = self.targets[example]
        return np.where((frames >= 0) & (frames < len(targets)), targets.take(frames, mode="clip"), SILENCE)
