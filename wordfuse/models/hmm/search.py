"""The exact search of known sentences: scoring, training statistics and alignment, for any emissions.

`loglikes` is always (frames, emission states), float32, for one or more utterances end to end, and
`offsets` has the first frame of each utterance and then the total.
"""

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.graph import NEVER, Graph
from wordfuse.vecmath import compiled, exp, log_add, log_add_excess

FIELDS = len(Graph._fields)


def score(loglikes: Array, graph: Graph) -> Array:
    """(chains,) log likelihoods of one utterance, summed over all paths; -inf where a chain is too long."""
    return _with_infinities(_score(loglikes, *graph))


def occupancy(loglikes: Array, offsets: Array, chain: Graph) -> tuple[Array, Array, Array]:
    """Forward-backward on one chain.

    Returns the (frames, nodes) posteriors, each utterance's log likelihood, and how often each jump is taken. An
    utterance that is too short has no posteriors, and -inf.
    """
    posteriors, totals, jumped = _occupancy(loglikes, offsets, *chain, *chain.mirrored())
    return posteriors, _with_infinities(totals), jumped


def align(loglikes: Array, offsets: Array, chain: Graph) -> Array:
    """The node of each frame on the best path through one chain; -1 throughout an utterance that is too short."""
    return _align(loglikes, offsets, *chain)


def _with_infinities(scores: Array) -> Array:
    scores[scores < NEVER / 2] = -np.inf
    return scores


@compiled
def _forward(loglikes: Array, first: int, step: int, frames: int, graph: Graph, rows: int, best_only: bool) -> Array:
    """The trellis over `frames` frames from `first` on, with frame t in row t % rows.

    Each row begins with a spare entry, so that node 0 has a node before it.
    """
    state, stay, enter, nodes = graph.state, graph.stay, graph.enter, len(graph.state)
    trellis, jumps, jump = np.full((rows, nodes + 1), NEVER), graph.jumps, graph.jump
    excess, emitted = np.empty(nodes, np.float32), np.empty(nodes, np.float32)
    for n in range(nodes if frames else 0):
        trellis[0, n + 1] = graph.start[n] + loglikes[first, state[n]]
    for t in range(1, frames):
        frame, before = loglikes[first + step * t], trellis[(t - 1) % rows]
        same_node, now = before[1:], trellis[t % rows, 1:]
        # Separate loops, so that the costly one works on single precision alone, and on twice as many at once.
        for n in range(nodes):
            stayed, entered = same_node[n] + stay[n], before[n] + enter[n]
            now[n], excess[n] = max(stayed, entered), stayed - entered
        for n in range(nodes):
            excess[n] = np.float32(0) if best_only else log_add_excess(excess[n])
        for n in range(nodes):
            emitted[n] = frame[state[n]]
        for n in range(nodes):
            now[n] += np.float64(excess[n]) + emitted[n]
        for j in range(len(jump)):
            n = jumps[j, 1]
            jumped = same_node[jumps[j, 0]] + jump[j] + emitted[n]
            now[n] = max(now[n], jumped) if best_only else log_add(now[n], jumped)
    return trellis


@compiled
def _finish(row: Array, graph: Graph, chain: int) -> float:
    total = NEVER
    for n in range(graph.bounds[chain], graph.bounds[chain + 1]):
        if graph.end[n] > NEVER:
            total = log_add(total, row[n + 1] + graph.end[n])
    return total


@compiled
def _score(loglikes: Array, *arrays: Array) -> Array:
    graph = Graph(*arrays)  # Numba is slow to recognise a named tuple that comes from Python
    last = _forward(loglikes, 0, 1, len(loglikes), graph, 2, False)[(len(loglikes) - 1) % 2]
    scores = np.empty(len(graph.bounds) - 1)
    for chain in range(len(scores)):
        scores[chain] = _finish(last, graph, chain)
    return scores


@compiled
def _occupancy(loglikes: Array, offsets: Array, *arrays: Array) -> tuple[Array, Array, Array]:
    chain, mirrored = Graph(*arrays[:FIELDS]), Graph(*arrays[FIELDS:])
    nodes, jumped = len(chain.state), np.zeros(len(chain.jump))
    posteriors = np.zeros((len(loglikes), nodes), np.float32)
    totals = np.empty(len(offsets) - 1)
    for u in range(len(totals)):
        first, frames = offsets[u], offsets[u + 1] - offsets[u]
        alpha = _forward(loglikes, first, 1, frames, chain, max(frames, 1), False)
        total = totals[u] = _finish(alpha[-1], chain, 0)
        if total < NEVER / 2:
            continue
        beta = _forward(loglikes, first + frames - 1, -1, frames, mirrored, frames, False)
        for t in range(frames):
            ahead, behind = alpha[t], beta[frames - 1 - t]
            frame, posterior = loglikes[first + t], posteriors[first + t]
            for n in range(nodes):
                # Both passes include this frame's emission, so one is taken out again.
                posterior[n] = ahead[n + 1] + behind[nodes - n] - frame[chain.state[n]] - total
            for j in range(len(jumped) if t else 0):
                source, target = chain.jumps[j, 0], chain.jumps[j, 1]
                jumped[j] += exp(alpha[t - 1, source + 1] + chain.jump[j] + behind[nodes - target] - total)
    flat = posteriors.reshape(-1)
    for u in range(len(totals)):
        if totals[u] > NEVER / 2:
            part = flat[offsets[u] * nodes : offsets[u + 1] * nodes]
            for i in range(len(part)):
                part[i] = exp(part[i])
    return posteriors, totals, jumped


@compiled
def _align(loglikes: Array, offsets: Array, *arrays: Array) -> Array:
    chain = Graph(*arrays)
    path = np.full(len(loglikes), -1, np.int32)
    for u in range(len(offsets) - 1):
        first, frames = offsets[u], offsets[u + 1] - offsets[u]
        trellis = _forward(loglikes, first, 1, frames, chain, max(frames, 1), True)
        node, best = -1, NEVER / 2
        for n in range(len(chain.state)):
            if trellis[-1, n + 1] + chain.end[n] > best:
                node, best = n, trellis[-1, n + 1] + chain.end[n]
        if node < 0:
            continue
        for t in range(frames - 1, -1, -1):
            path[first + t] = node
            before, here = trellis[max(t - 1, 0)], node
            best = before[here + 1] + chain.stay[here]
            if before[here] + chain.enter[here] > best:
                node, best = here - 1, before[here] + chain.enter[here]
            for j in range(len(chain.jump)):
                if chain.jumps[j, 1] == here and before[chain.jumps[j, 0] + 1] + chain.jump[j] > best:
                    node, best = chain.jumps[j, 0], before[chain.jumps[j, 0] + 1] + chain.jump[j]
    return path
