"""Chains whose states belong to phones, so that words share them and a word needs no recordings of its own."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.chains import Chains

Lexicon = Mapping[str, Sequence[str]]


def monophones(lexicon: Lexicon, phone_states: int, silence_states: int) -> Chains:
    phones = sorted({phone for own in lexicon.values() for phone in own})
    units = Chains.whole_word(dict.fromkeys(phones, phone_states), silence_states)
    words = {word: tuple(state for phone in own for state in units.words[phone]) for word, own in lexicon.items()}
    return replace(units, words=words, phone_states=phone_states)


def in_context(chains: Chains, lexicon: Lexicon, recordings: Mapping[str, int], least: int) -> tuple[Chains, Array]:
    """Monophone chains with new states for the contexts that were recorded at least `least` times.

    A phone's first state depends on the phone before it, its last on the phone after it, and those between on both.
    In any other context a state backs off to the monophone's. Also returns each state's monophone state.
    """

    def contexts(word: str) -> list[tuple[int, str, str]]:
        padded, last = ["", *lexicon[word], ""], chains.phone_states - 1
        places = (divmod(node, chains.phone_states) for node in range(len(chains.words[word])))
        return [
            (state, padded[phone] * (place < last or not last), padded[phone + 2] * (place > 0 or not last))
            for state, (phone, place) in zip(chains.words[word], places, strict=True)
        ]

    counts: Counter[tuple[int, str, str]] = Counter()
    for word, count in recordings.items():
        for context in contexts(word):
            counts[context] += count
    common = sorted(context for context, count in counts.items() if count >= least)
    states = {context: len(chains.stay) + index for index, context in enumerate(common)}
    words = {word: tuple(states.get(context, context[0]) for context in contexts(word)) for word in chains.words}
    parents = np.array([*range(len(chains.stay)), *(context[0] for context in common)])
    return replace(chains, words=words, stay=chains.stay[parents]), parents
