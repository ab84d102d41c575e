"""What a network learns to tell apart, read from another model's alignments: whole words, or phones in context."""

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.topology import Chain, Topology
from wordfuse.models.nnet.egs import Example

WITHOUT_CONTEXT = 0.1  # of phones are learned so, for words whose contexts were seldom recorded


class Units:
    def __init__(self, aligner: Topology, by_phones: bool) -> None:
        self._aligner, self.are_phones = aligner, by_phones and aligner.parents is not None
        self._parents = [] if aligner.parents is None else aligner.parents.tolist()
        self._rng, self._seen = np.random.default_rng(0), set[int]()

    def example(self, sentence: str, alignment: Array, frames: int, tail: int = 0) -> Example:
        """At our frame rate, from the state of each of the aligner's frames. It did not hear our last `tail`."""
        frames -= (tail := min(tail, frames - 1))
        spoken = ~np.isin(alignment, self._aligner.silence)
        # Counted along the path, since a word can use a phone's states twice.
        entered = spoken & (np.diff(alignment, prepend=-1) != 0)
        if self.are_phones:
            names = [self._name(state) for state in self._middles(tuple(alignment[entered].tolist()))]
            sizes = [self._aligner.phone_states] * len(names)
        else:
            names = sentence.split()
            sizes = [len(self._aligner.words[word]) for word in names]
        of_node = np.concatenate([unit + (np.arange(size) + 0.5) / size for unit, size in enumerate(sizes)])
        place = np.where(spoken, of_node.take(np.cumsum(entered) - 1, mode="clip"), -1)
        progress = place[((np.arange(frames) + 0.5) * len(alignment) / frames).astype(int)]
        if progress.max() < 0:  # the word fell between two of our frames
            progress[int(spoken.argmax()) * frames // len(alignment)] = 0.5
        return Example(" ".join(names), np.pad(progress, (0, tail), constant_values=-1))

    def words(self, learned: Topology) -> Topology:
        """From the topology of the units that were in the examples, that of the words which they make."""
        if not self.are_phones:
            return learned

        def ways(word: str) -> list[Chain]:
            units = learned.words
            said = (
                [units.get(str(state)) or units.get(str(self._parents[state]), ()) for state in self._middles(chain)]
                for chain in self._aligner.chains(word)
            )
            return [sum(phones, ()) for phones in said if all(phones)]

        return learned.with_chains({word: ways(word) for word in self._aligner.words})

    def _middles(self, states: Chain) -> Chain:
        """A phone goes by its middle state, which depends on both of its neighbours."""
        size = self._aligner.phone_states
        return tuple(states[min(first + size // 2, len(states) - 1)] for first in range(0, len(states), size))

    def _name(self, state: int) -> str:
        parent = self._parents[state]
        is_plain = parent not in self._seen or self._rng.random() < WITHOUT_CONTEXT
        self._seen.add(parent)
        return str(parent if is_plain else state)
