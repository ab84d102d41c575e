"""The pruned search that finds sentences, a frame at a time, for any emissions.

Tokens pass through prefix trees. Each word that ends within the beam becomes an edge of a lattice, whose points are
a junction at a frame. The N-best lists are the lattice's best paths with different words.
"""

from typing import Any, NamedTuple

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.graph import NEVER, PAUSE
from wordfuse.models.hmm.prefix_trees import Trees
from wordfuse.vecmath import compiled

TOKEN = np.dtype([("node", "u4"), ("origin", "u4"), ("score", "f8")])  # `origin` is the point where its word began
POINT = np.dtype([("junction", "u4"), ("frame", "u4"), ("score", "f8")])
EDGE = np.dtype([("source", "u4"), ("target", "u4"), ("word", "i8"), ("score", "f8")])  # the score on arriving
ENTRY = np.dtype([("score", "f8"), ("words", "u8"), ("edge", "i4"), ("rank", "i4")])  # `words` is their hash
COUNTS = np.dtype([(name, "i8") for name in ("frames", "tokens", "points", "newest", "edges")])
NO_WORD = -2


class Found(NamedTuple):
    score: float  # of its best path
    words: list[int]
    frames: list[tuple[int, int]]  # where each word begins, and where it has ended


class Search:
    """Of one utterance. What it finds does not depend on how the frames are divided among calls."""

    def __init__(self, trees: Trees, beam: float, most_active: int, without: int = NO_WORD) -> None:
        """The word `without` cannot be found."""
        self._trees, self._limits = trees, (float(beam), most_active, without)
        # Only what the search reaches of these is ever touched, so a large graph costs nothing here.
        self._tokens, self._slots = np.empty((2, len(trees.state)), TOKEN), np.empty(len(trees.state), np.uint32)
        self._points, self._edges = np.empty(1 << 14, POINT), np.empty(1 << 16, EDGE)
        self._counts = np.zeros(1, COUNTS)

    def accept(self, loglikes: Array) -> "Search":
        """The next (frames, states)."""
        while True:
            arrays = self._tokens, self._slots, self._points, self._edges, self._counts
            done = _advance(loglikes, *self._limits, *arrays, *self._trees)
            if not len(loglikes := loglikes[done:]):
                return self
            self._points = _roomy(self._points, self._counts["points"][0], len(self._trees.final))
            self._edges = _roomy(self._edges, self._counts["edges"][0], len(self._trees.word))

    def n_best(self, count: int, within: float) -> list[Found]:
        """The whole sentences so far, with the best first, and none further than `within` under that."""
        used = self._counts[0]
        if not used["frames"]:
            return []
        lattice = self._points[: used["points"]], self._edges[: used["edges"]], int(used["newest"])
        scores, steps = _n_best(*lattice, self._trees.final, count, float(within))
        found = [Found(score, [], []) for score in scores.tolist()]
        for rank, word, start, end in steps[::-1].tolist():
            found[rank].words.append(word)
            found[rank].frames.append((start, end))
        return found


def _roomy(records: Array, used: int, per_frame: int) -> Array:
    if used + 2 * per_frame < len(records):
        return records
    larger = np.empty(2 * (used + 2 * per_frame), records.dtype)
    larger[:used] = records[:used]
    return larger


@compiled
def _advance(
    loglikes: Array,
    beam: float,
    most_active: int,
    without: int,
    tokens: Array,
    slots: Array,
    points: Array,
    edges: Array,
    counts: Array,
    *arrays: Array,
) -> int:
    """Returns how many frames it took before the lattice was full.

    `slots` has each node's place among the frame's tokens or points. It is never cleared: an entry counts only if what
    it points to points back.
    """
    trees, used = Trees(*arrays), counts[0]
    state, stay, enter, children = trees.state, trees.stay, trees.enter, trees.children
    for t in range(len(loglikes)):
        if used.points + 2 * len(trees.final) >= len(points) or used.edges + 2 * len(trees.word) >= len(edges):
            return t
        before, now, frame = tokens[used.frames % 2], tokens[1 - used.frames % 2], loglikes[t]
        if not used.frames:
            points[0].junction, points[0].frame, points[0].score = len(trees.final) - 1, 0, 0.0
            before[0].node, before[0].origin, before[0].score = len(trees.final) - 1, 0, 0.0
            used.points = 1
            _end_words(before[:1], NEVER, without, slots, points, edges, used, trees)

        count, best = 0, NEVER
        for i in range(used.tokens + used.points - used.newest):
            if i < used.tokens:
                node, origin, score = np.int64(before[i].node), np.int64(before[i].origin), before[i].score
            else:
                origin = used.newest + i - used.tokens
                node, score = np.int64(points[origin].junction), points[origin].score
            first = np.int64(children[node])
            for child in range(first - (i < used.tokens), np.int64(children[node + 1])):
                to = np.uint32(node if child < first else child)  # the self-loop comes first
                reached = score + (stay[to] if child < first else enter[to]) + frame[state[to]]
                if reached > best - beam:
                    best, slot = max(best, reached), np.int64(slots[to])
                    if slot >= count or now[slot].node != to:
                        slots[to], now[count].node, now[count].origin, now[count].score = count, to, origin, reached
                        count += 1
                    elif reached > now[slot].score:
                        now[slot].origin, now[slot].score = origin, reached

        floor, used.tokens = _floor(now[:count], best, beam, most_active), 0
        for i in range(count):
            now[used.tokens] = now[i]
            used.tokens += now[i].score > floor
        used.frames += 1
        _end_words(now[: used.tokens], best - beam, without, slots, points, edges, used, trees)
    return len(loglikes)


@compiled
def _floor(tokens: Array, best: float, beam: float, most: int) -> float:
    """The beam, narrowed in steps of a 64th until little more than `most` tokens are within it."""
    if len(tokens) <= most:
        return best - beam
    within = np.zeros(65, np.int64)
    for i in range(len(tokens)):
        within[int(64 * max(min((best - tokens[i].score) / beam, 1.0), 0.0))] += 1
    steps, kept = 0, 0
    while steps < 64 and kept < most:
        steps, kept = steps + 1, kept + within[steps]
    return best - beam * steps / 64


@compiled
def _end_words(
    tokens: Array, floor: float, without: int, slots: Array, points: Array, edges: Array, used: Any, trees: Trees
) -> None:
    used["newest"] = used["points"]
    newest, point_count, edge_count = used["newest"], used["points"], used["edges"]
    for i in range(len(tokens)):
        node = tokens[i].node
        for way in range(trees.exits[node], trees.exits[node + 1]):
            score, junction = tokens[i].score + trees.leave[way], trees.junction[way]
            if score > floor and trees.word[way] != without:
                point = np.int64(slots[junction])
                if not (newest <= point < point_count and points[point].junction == junction):
                    slots[junction] = point = point_count
                    points[point].junction, points[point].frame, points[point].score = junction, used["frames"], score
                    point_count += 1
                points[point].score = max(points[point].score, score)
                edge = edges[edge_count]
                edge.source, edge.target, edge.word, edge.score = tokens[i].origin, point, trees.word[way], score
                edge_count += 1
    used["points"], used["edges"] = point_count, edge_count


@compiled
def _n_best(points: Array, edges: Array, newest: int, final: Array, count: int, within: float) -> tuple[Array, Array]:
    """The sentences' scores, and a row of rank, word, start and end for each of their words, from the last back."""
    best, ahead = NEVER, np.full(len(points), NEVER)  # the best score from each point to the end
    for p in range(newest, len(points)):
        ahead[p] = final[points[p].junction]
        best = max(best, points[p].score + ahead[p])
    floor, rows, kept = max(best - within, NEVER / 2), np.zeros(len(points), np.int64), 1
    for e in range(len(edges) - 1, -1, -1):
        source, total = edges[e].source, edges[e].score + ahead[edges[e].target]
        if total >= floor:
            ahead[source] = max(ahead[source], total - points[source].score)
    for p in range(len(points)):
        if points[p].score + ahead[p] >= floor - 1e-6:
            rows[p], kept = kept, kept + 1
    # Each of those points gets the best paths to it that differ in their words. Row 0 is for whole sentences.
    lists, sizes = np.zeros((kept + 1, count), ENTRY), np.zeros(kept + 1, np.int64)
    sizes[1] = 1

    def extend(source: int, row: int, added: float, word: int, edge: int, least: float) -> None:
        for rank in range(sizes[source]):
            score, words, listed = lists[source, rank].score + added, lists[source, rank].words, lists[row]
            if score < least or (sizes[row] == count and score <= listed[count - 1].score):
                break
            if word != PAUSE:
                words = (words ^ np.uint64(word + 1)) * np.uint64(0x9E3779B97F4A7C15) + (words >> np.uint64(29))
            at = 0
            while at < sizes[row] and listed[at].words != words:
                at += 1
            if at == sizes[row] or score > listed[at].score:
                at = min(at, count - 1)
                sizes[row] = max(sizes[row], at + 1)
                while at and listed[at - 1].score < score:
                    listed[at], at = listed[at - 1], at - 1
                listed[at].score, listed[at].words, listed[at].edge, listed[at].rank = score, words, edge, rank

    for e in range(len(edges)):
        edge = edges[e]
        if edge.score + ahead[edge.target] >= floor:
            added, least = edge.score - points[edge.source].score, floor - ahead[edge.target] - 1e-6
            extend(rows[edge.source], rows[edge.target], added, edge.word, e, least)
    for p in range(newest, len(points)):
        if rows[p]:
            extend(rows[p], 0, ahead[p], PAUSE, p, floor - 1e-6)

    scores, steps, taken = np.empty(sizes[0]), np.empty((sizes[0] * points[-1].frame, 4), np.int64), 0
    for rank in range(sizes[0]):
        scores[rank], point, at = lists[0, rank].score, np.int64(lists[0, rank].edge), lists[0, rank].rank
        while point:
            entry = lists[rows[point], at]
            edge = edges[entry.edge]
            if edge.word != PAUSE:
                step = steps[taken]
                step[0], step[1], step[2], step[3] = rank, edge.word, points[edge.source].frame, points[point].frame
                taken += 1
            point, at = np.int64(edge.source), entry.rank
    return scores, steps[:taken]
