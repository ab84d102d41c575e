"""A word graph in a model's states, for the pruned search: the words that leave each point share their first states."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.language.word_graph import WordGraph
from wordfuse.models.hmm.graph import NEVER, PAUSE
from wordfuse.models.hmm.topology import Chain, Topology

MAX_NODES = 1_500_000
Arrival = tuple[int, float]  # a junction, and the log probability of getting there


class Trees(NamedTuple):
    """The first nodes are junctions, which take no frame. Each is the root of a tree of nodes with states.

    State n of the word graph is junction 2n, where words begin, and 2n + 1, where a pause may begin. The last junction
    stands before the sentence.
    """

    state: Array  # of each node
    stay: Array  # log probability of its self-loop
    enter: Array  # ... of coming from its parent. It includes the best word below, so that poor ones are pruned early
    children: Array  # (nodes + 1,) each node's first child; its last comes before the next node's first
    exits: Array  # (nodes + 1,) likewise into the next three arrays: the words that end at the node
    word: Array  # an index into the topology's words, or `PAUSE`
    junction: Array
    leave: Array
    final: Array  # (junctions,) log probability of ending the sentence there


@dataclass(slots=True)
class _Node:
    state: int
    best: float  # of the words through it
    children: dict[int, "_Node"] = field(default_factory=dict)
    exits: list[tuple[int, int, float]] = field(default_factory=list)  # as in `Trees`, from its junction on

    def add(self, chain: Chain, word: int, score: float, arrivals: Sequence[Arrival]) -> None:
        node = self
        for state in chain:
            node = node.children.get(state) or node.children.setdefault(state, _Node(state, score))
            node.best = max(node.best, score)
        node.exits += [(word, junction, score + more) for junction, more in arrivals]


def prefix_trees(words: WordGraph, topology: Topology, weight: float, word_cost: float) -> Trees:
    """The graph's log probabilities count `weight` times. Words that the topology lacks are left out."""
    sizes = {word: sum(map(len, topology.chains(word))) for word in topology.words}
    if (size := sum(sizes.get(word, 0) for arcs in words.arcs for word in arcs)) > MAX_NODES:
        raise InputError(
            f"the graph of what may be said needs {size:,} states of the model, and the limit is {MAX_NODES:,}. "
            "Use a smaller grammar."
        )
    half = math.log(0.5) if topology.silence else 0.0

    def ready(point: int, score: float) -> Iterator[Arrival]:
        yield from ((2 * reached, score + weight * more) for reached, more in words.backed_off(point))

    points = range(len(words.arcs))
    after_word = [[*ready(point, half), *([(2 * point + 1, half)] if topology.silence else [])] for point in points]
    numbers = {word: number for number, word in enumerate(topology.words)}
    nodes = [_Node(0, 0.0) for _ in range(2 * len(points) + 1)]
    nodes[-1].exits = [(PAUSE, *arrival) for arrival in after_word[0]]
    final = np.full(len(nodes), NEVER)
    for point, arcs in enumerate(words.arcs):
        for word, (target, score) in arcs.items():
            for chain in topology.chains(word) if word in numbers else ():
                nodes[2 * point].add(chain, numbers[word], weight * score - word_cost, after_word[target])
        if topology.silence:
            nodes[2 * point + 1].add(topology.silence, PAUSE, 0.0, [*ready(point, 0.0)])
        if point in words.finals:
            final[2 * point] = weight * words.finals[point]
    return _flattened(nodes, topology.stay, final)


def _flattened(nodes: list[_Node], stay: Array, final: Array) -> Trees:
    """Breadth first, so that each node's children lie side by side."""
    leaving, junctions = np.log1p(-stay).tolist(), len(final)
    enter, children, exits, ends = [0.0] * junctions, [], [], list[tuple[int, int, float]]()
    for number, node in enumerate(nodes):  # the list grows meanwhile
        leave = (leaving[node.state] if number >= junctions else 0.0) - node.best
        children.append(len(nodes))
        exits.append(len(ends))
        nodes += node.children.values()
        enter += [leave + child.best for child in node.children.values()]
        ends += [(word, junction, leave + score) for word, junction, score in node.exits]
    state, (word, junction, scores) = np.array([node.state for node in nodes], np.uint32), np.array(ends).T
    offsets = np.array([*children, len(nodes)], np.uint32), np.array([*exits, len(ends)], np.uint32)
    targets = word.astype(np.int32), junction.astype(np.uint32), scores.copy()
    return Trees(state, np.log(stay)[state], np.array(enter), *offsets, *targets, final)
