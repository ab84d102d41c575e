"""From a grammar to the smallest graph of its sentences, in a model's words, without listing the sentences."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from wordfuse.corpus.settings import MAX_WORDS
from wordfuse.errors import InputError, fault_list
from wordfuse.language.grammar import Grammar
from wordfuse.language.spelling import as_said
from wordfuse.language.templates import BREAK, END, Templates, too_large
from wordfuse.language.word_graph import WordGraph

MAX_ARCS, MAX_STEPS = 100_000, 2_000_000
Phrase = tuple[str, ...]  # the plain words of one of the model's, such as zoom and in


class Point(NamedTuple):
    arcs: dict[str, tuple[int, str]]  # each plain word's next point, and the template that has it
    is_final: bool


def compiled(grammar: Grammar, known: Collection[str] | None = None, lacking: str = "") -> WordGraph:
    """With the spellings of `known`, or else in small letters. `lacking` says what to do about other words.

    All the ways on from a point are equally likely.
    """
    phrases = {_phrase(word): word for word in sorted(known or (), reverse=True)}
    points = _determinised(grammar, Templates(grammar, lambda word: known is None or _phrase(word) in phrases))
    if known is None:
        phrases = {(word,): word for point in points for word in point.arcs}
    beginnings = {phrase[:length] for phrase in phrases for length in range(1, len(phrase))}
    if unknown := _unknown(points, phrases, beginnings):
        faults = [f"{grammar.place(source).rpartition('/')[2]}  {words}" for words, source in unknown.items()]
        raise fault_list(f"the grammar {grammar.origin} has words that cannot be recognised", faults, lacking)

    def words_from(point: int, begun: Phrase = ()) -> Iterator[tuple[str, int]]:
        for word, (target, _) in points[point].arcs.items():
            if (phrase := (*begun, word)) in phrases:
                yield phrases[phrase], target
            if phrase in beginnings:
                yield from words_from(target, phrase)

    arcs = [dict(words_from(point)) for point in range(len(points))]
    if not arcs[0]:
        raise InputError(
            f"the grammar {grammar.origin} has no sentence. Put one on each line, such as: lights (on|off)"
        )
    return _minimised(arcs, {number for number, point in enumerate(points) if point.is_final and number})


def _phrase(word: str) -> Phrase:
    return tuple(as_said(word).split())


def _determinised(grammar: Grammar, templates: Templates) -> list[Point]:
    """A point stands for all the places that the words so far can have led to."""
    sets, points, work = [frozenset([templates.start])], list[Point](), 0
    numbers, arc_count = {sets[0]: 0}, 0
    for places in sets:  # the list grows meanwhile
        targets, sources, is_final = defaultdict[str, set[int]](set), dict[str, str](), False
        waiting, seen = [(place, "", "") for place in places], set[tuple[int, str]]()
        while waiting:
            place, letters, source = waiting.pop()
            if (work := work + 1) > MAX_STEPS or len(targets) > 2 * MAX_WORDS:
                raise too_large(grammar, source)
            if (place, letters) in seen:
                continue
            seen.add((place, letters))
            for text, to, origin in [(BREAK, END, source)] if place == END else templates.steps[place]:
                if text != BREAK:
                    waiting.append((to, letters + text, origin if text else source))
                elif word := letters.strip("'"):
                    targets[word].add(to)
                    sources.setdefault(word, source)
                elif place == END:
                    is_final = True
                else:
                    waiting.append((to, "", source))
        arcs = {}
        for word, target in ((word, frozenset(targets[word])) for word in sorted(targets)):
            if numbers.setdefault(target, len(sets)) == len(sets):
                sets.append(target)
            arcs[word] = numbers[target], sources[word]
        if (arc_count := arc_count + len(arcs)) > MAX_ARCS:
            raise too_large(grammar)
        points.append(Point(arcs, is_final))
    return points


def _unknown(points: Sequence[Point], phrases: Collection[Phrase], beginnings: Collection[Phrase]) -> dict[str, str]:
    """What no phrase covers in some sentence, with the template that has it."""
    between: frozenset[Phrase] = frozenset([()])
    waiting, seen, unknown = [(0, between)], set(), dict[str, str]()
    while waiting:
        point, begun = waiting.pop()
        for word, (target, source) in points[point].arcs.items():
            longer = sorted((*phrase, word) for phrase in begun)
            state = frozenset(p for p in longer if p in beginnings) | {() for p in longer if p in phrases}
            if not state or (points[target].is_final and () not in state):
                unknown.setdefault(" ".join(sorted(longer, key=len)[0]), source)
            if (step := (target, state or between)) not in seen:
                seen.add(step)
                waiting.append(step)
    return dict(sorted(unknown.items(), key=lambda item: (getattr(item[1], "line", 0), item[0])))


def _minimised(arcs: Sequence[Mapping[str, int]], finals: Collection[int]) -> WordGraph:
    """Points from which the same can be said become one, and those from which nothing can are left out."""
    kinds: dict[tuple[bool, tuple[tuple[str, int], ...]], int] = {}
    kind_of: dict[int, int] = {}
    order: Iterable[int] = TopologicalSorter({point: set(on.values()) for point, on in enumerate(arcs)}).static_order()
    for point in order:
        ways = tuple(sorted((word, kind_of[target]) for word, target in arcs[point].items() if target in kind_of))
        if ways or point in finals:
            kind_of[point] = kinds.setdefault((point in finals, ways), len(kinds))
    described, reached, kept, ends = [*kinds], [kind_of[0]], [], {}
    numbers = {reached[0]: 0}
    for number, kind in enumerate(reached):  # the list grows meanwhile
        is_final, ways = described[kind]
        for _, target in ways:
            if numbers.setdefault(target, len(reached)) == len(reached):
                reached.append(target)
        score = -math.log(len(ways) + is_final)
        kept.append({word: (numbers[target], score) for word, target in ways})
        if is_final:
            ends[number] = score
    return WordGraph(kept, ends)
