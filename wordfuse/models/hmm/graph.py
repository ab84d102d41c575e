"""What exact scoring, training and alignment walk through."""

from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array

# Stands for log 0 inside the compiled code, which is built on the promise that it meets no infinities.
NEVER = -1e30
PAUSE = -1  # in place of a word


class Graph(NamedTuple):
    """Left-to-right chains laid end to end, one for each sentence. The first six arrays have an entry per node."""

    state: Array  # the emission state that the node uses
    place: Array  # of its word in the sentence, from 0; or `PAUSE`
    start: Array  # log probability of beginning here
    stay: Array  # ... of the self-loop
    enter: Array  # ... of arriving from the node before
    end: Array  # ... of finishing here
    bounds: Array  # the first node of each chain, and then the number of nodes
    jumps: Array  # (jumps, 2) from a node, over a pause or another pronunciation, to a later one
    jump: Array  # the log probability of each

    def mirrored(self) -> "Graph":
        """The same paths, walked from their end."""
        count, enter = len(self.state), np.append(NEVER, self.enter[:0:-1])
        state, place, start, stay, end = (
            values[::-1].copy() for values in (self.state, self.place, self.end, self.stay, self.start)
        )
        jumps = np.ascontiguousarray(count - 1 - self.jumps[:, ::-1])
        return Graph(state, place, start, stay, enter, end, count - self.bounds[::-1], jumps, self.jump)
