"""Topologies whose states belong to phones, so that words share them and a word needs no recordings of its own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.topology import Topology

Lexicon = Mapping[str, Sequence[str]]
# A monophone state, with the phones before and after it that it depends on: at most one each.
Context = tuple[int, tuple[str, ...], tuple[str, ...]]


def monophones(lexicon: Lexicon, phone_states: int, silence_states: int) -> Topology:
    phones = sorted({phone for pronunciation in lexicon.values() for phone in pronunciation})
    units = Topology.whole_word(dict.fromkeys(phones, phone_states), silence_states)
    words = {word: tuple(state for phone in lexicon[word] for state in units.words[phone]) for word in lexicon}
    return replace(units, words=words, phone_states=phone_states)


def in_context(
    topology: Topology, lexicon: Lexicon, recordings: Mapping[str, int], least: int
) -> tuple[Topology, Array]:
    """A monophone topology with new states for the contexts that were recorded at least `least` times.

    A phone's first state depends on the phone before it, its last on the phone after it, and those between on both.
    In any other context a state backs off to the monophone's. Also returns each state's monophone state.
    """

    def contexts(word: str) -> Iterator[Context]:
        phones, last = tuple(lexicon[word]), topology.phone_states - 1
        for node, state in enumerate(topology.words[word]):
            phone, place = divmod(node, topology.phone_states)
            before = phones[:phone][-1:] if place < last or not last else ()
            after = phones[phone + 1 : phone + 2] if place > 0 or not last else ()
            yield state, before, after

    counts: Counter[Context] = Counter()
    for word, count in recordings.items():
        for context in contexts(word):
            counts[context] += count
    common = sorted(context for context, count in counts.items() if count >= least)
    states = {context: len(topology.stay) + index for index, context in enumerate(common)}
    words = {word: tuple(states.get(context, context[0]) for context in contexts(word)) for word in topology.words}
    parents = np.array([*range(len(topology.stay)), *(context[0] for context in common)])
    return replace(topology, words=words, stay=topology.stay[parents]), parents
