"""Each word as a left-to-right chain of states, and a sentence as its words with optional silence around each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.graph import NEVER, PAUSE, Graph

Chain = tuple[int, ...]  # emission states, in order
OUTSIDE = -1  # the node before a sentence, and after it


@dataclass(frozen=True)
class Topology:
    words: Mapping[str, Chain]
    silence: Chain  # empty for none
    stay: Array  # (states,) self-loop probabilities
    phone_states: int = 1  # how many states make one phone; in a whole word, each state counts as one
    variants: Mapping[str, tuple[Chain, ...]] = field(default_factory=dict)  # further pronunciations
    parents: Array | None = None  # (states,) of phone models: each one's state without a context

    @classmethod
    def whole_word(cls, lengths: Mapping[str, int], silence_states: int) -> "Topology":
        """Chains of the given lengths that share nothing but the silence."""
        words, used = {}, silence_states
        for word, length in lengths.items():
            words[word] = tuple(range(used, used + length))
            used += length
        return cls(words, tuple(range(silence_states)), np.full(used, 0.5))

    def with_chains(self, chains: Mapping[str, Iterable[Chain]]) -> Self:
        """In place of its words. One that is given no chain is left out."""
        distinct = {word: tuple(dict.fromkeys(ways)) for word, ways in chains.items()}
        words = {word: ways[0] for word, ways in distinct.items() if ways}
        variants = {word: ways[1:] for word, ways in distinct.items() if ways[1:]}
        return type(self)(words, self.silence, self.stay, self.phone_states, variants, self.parents)

    def chains(self, word: str) -> tuple[Chain, ...]:
        return self.words[word], *self.variants.get(word, ())

    def shortest(self, sentence: str) -> int:
        """The fewest frames that it can take."""
        return sum(min(map(len, self.chains(word))) for word in sentence.split())

    def graph(self, sentences: Iterable[str]) -> Graph:
        """One chain for each. Each silence is taken or skipped with equal odds."""
        states, places, bounds = list[int](), list[int](), [0]
        links: list[tuple[int, int, float]] = []  # from a node to a node, with its share of what leaves the first
        firsts = []

        def add(chain: Chain, place: int, exits: Iterable[tuple[int, float]]) -> tuple[int, float]:
            links.extend((node, len(states), share) for node, share in exits)
            firsts.append(len(states))
            states.extend(chain)
            places.extend([place] * len(chain))
            return len(states) - 1, 1.0

        def paused(exits: list[tuple[int, float]]) -> list[tuple[int, float]]:
            halves = [(node, share / 2) for node, share in exits]
            return [*halves, add(self.silence, PAUSE, halves)] if self.silence else exits

        for sentence in sentences:
            exits = paused([(OUTSIDE, 1.0)])
            for place, word in enumerate(sentence.split()):
                exits = paused([add(chain, place, exits) for chain in self.chains(word)])
            links.extend((node, OUTSIDE, share) for node, share in exits)
            bounds.append(len(states))

        state, table = np.array(states, np.uint32), np.array(links)
        stay = self.stay[state]
        leave, (source, target) = np.append(1 - stay, 1.0), table[:, :2].astype(np.int64).T
        taken, (start, end) = table[:, 2] * leave[source], np.zeros((2, len(state)))
        begins, ends = source == OUTSIDE, target == OUTSIDE
        steps = ~begins & (target == source + 1)
        enter = np.append(0.0, leave[:-2])
        enter[firsts] = 0
        start[target[begins]], enter[target[steps]], end[source[ends]] = taken[begins], taken[steps], taken[ends]
        jumps = ~(begins | ends | steps)
        start, stay, enter, end = _log(np.stack([start, stay, enter, end]))
        pairs = np.column_stack([source[jumps], target[jumps]])
        return Graph(state, np.array(places), start, stay, enter, end, np.array(bounds), pairs, _log(taken[jumps]))


def _log(probabilities: Array) -> Array:
    return np.log(probabilities, out=np.full(probabilities.shape, NEVER), where=probabilities > 0)
