"""Topologies whose states belong to phones, so that words share them and a word needs no recordings of its own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wordfuse.models.hmm.topology import Chain, Topology

Phones = Sequence[str]
Lexicon = Mapping[str, Sequence[Phones]]  # each word's pronunciations, the likeliest first
# A monophone state, with the phones before and after it that it depends on: at most one each.
Context = tuple[int, tuple[str, ...], tuple[str, ...]]


def monophones(lexicon: Lexicon, phone_states: int, silence_states: int) -> Topology:
    phones = sorted({phone for ways in lexicon.values() for way in ways for phone in way})
    units = Topology.whole_word(dict.fromkeys(phones, phone_states), silence_states)
    chains = {w: [tuple(s for phone in way for s in units.words[phone]) for way in lexicon[w]] for w in lexicon}
    return replace(units, phone_states=phone_states, parents=np.arange(len(units.stay))).with_chains(chains)


def in_context(topology: Topology, lexicon: Lexicon, recordings: Mapping[str, int], least: int) -> Topology:
    """A monophone topology with new states for the contexts that were recorded at least `least` times.

    A phone's first state depends on the phone before it in the word, its last on the phone after it, and those between
    on both. In any other context a state backs off to the monophone's.
    """

    def contexts(phones: tuple[str, ...], chain: Chain) -> Iterator[Context]:
        last = topology.phone_states - 1
        for node, state in enumerate(chain):
            phone, place = divmod(node, topology.phone_states)
            before = phones[:phone][-1:] if place < last or not last else ()
            after = phones[phone + 1 : phone + 2] if place > 0 or not last else ()
            yield state, before, after

    ways = {
        word: [[*contexts(tuple(phones), chain)] for phones, chain in zip(said, topology.chains(word), strict=True)]
        for word, said in lexicon.items()
    }
    counts = defaultdict[Context, float](float)
    for word, count in recordings.items():
        for context in (context for way in ways[word] for context in way):
            counts[context] += count / len(ways[word])
    common = sorted(context for context, count in counts.items() if count >= least)
    states = {context: len(topology.stay) + index for index, context in enumerate(common)}
    chains = {word: [tuple(states.get(c, c[0]) for c in way) for way in ways[word]] for word in ways}
    parents = np.array([*range(len(topology.stay)), *(context[0] for context in common)])
    return replace(topology, stay=topology.stay[parents], parents=parents).with_chains(chains)
