"""What the search walks through."""

from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array

# Stands for log 0 inside the compiled code, which is built on the promise that it meets no infinities.
NEVER = -1e30


class Graph(NamedTuple):
    """Left-to-right chains laid end to end. Each array but `bounds` has one entry per node."""

    state: Array  # the emission state that the node uses
    start: Array  # log probability of beginning here
    stay: Array  # ... of the self-loop
    enter: Array  # ... of arriving from the node before
    end: Array  # ... of finishing here
    bounds: Array  # the first node of each chain, and then the number of nodes

    def mirrored(self) -> "Graph":
        """The same paths, walked from their end."""
        enter = np.append(NEVER, self.enter[:0:-1])
        state, start, stay = (np.ascontiguousarray(a[::-1]) for a in (self.state, self.end, self.stay))
        return Graph(state, start, stay, enter, self.start[::-1].copy(), len(state) - self.bounds[::-1])
