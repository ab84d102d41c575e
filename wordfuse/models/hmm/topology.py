"""Each word as a left-to-right chain of states, with optional shared silence on both sides."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.graph import NEVER, Graph


@dataclass(frozen=True)
class Topology:
    words: Mapping[str, tuple[int, ...]]  # the emission states of each word, in order
    silence: tuple[int, ...]  # those of the silence; empty for none
    stay: Array  # (states,) self-loop probabilities
    phone_states: int = 1  # how many states make one phone; in a whole word, each state counts as one

    @classmethod
    def whole_word(cls, lengths: Mapping[str, int], silence_states: int) -> "Topology":
        """Chains of the given lengths that share nothing but the silence."""
        words, used = {}, silence_states
        for word, length in lengths.items():
            words[word] = tuple(range(used, used + length))
            used += length
        return cls(words, tuple(range(silence_states)), np.full(used, 0.5))

    def graph(self, words: Iterable[str]) -> Graph:
        """One chain for each of `words`."""
        chains = [self._chain(word) for word in words]
        state, start, stay, enter, end = (np.concatenate(parts) for parts in zip(*chains, strict=True))
        bounds = np.cumsum([0, *(len(chain[0]) for chain in chains)])
        return Graph(state, _log(start), _log(stay), _log(enter), _log(end), bounds)

    def _chain(self, word: str) -> tuple[Array, Array, Array, Array, Array]:
        """States and probabilities. Each silence is taken or skipped with equal odds."""
        state = np.array(self.silence + self.words[word] + self.silence, np.uint32)
        stay = self.stay[state]
        leave = 1 - stay
        start, end = np.zeros(len(state)), np.zeros(len(state))
        first, last = len(self.silence), len(state) - len(self.silence) - 1
        start[0] += 0.5
        start[first] += 0.5
        if self.silence:
            leave[last] /= 2
        end[[last, -1]] = leave[[last, -1]]
        return state, start, stay, np.append(0.0, leave[:-1]), end


def _log(probabilities: Array) -> Array:
    return np.log(probabilities, out=np.full(len(probabilities), NEVER), where=probabilities > 0)
