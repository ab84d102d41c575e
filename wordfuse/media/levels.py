"""Floats may hold samples at any level, and the squares of some would not fit in float32."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from wordfuse.arrays import Array

LOWEST_PEAK, HIGHEST_PEAK = 2.0**-40, 2.0**16
_PIECE = 4096  # samples


def peak_of(samples: Array) -> float:
    return max(float(samples.max()), -float(samples.min())) if samples.size else 0.0


def doublings_for(peak: float) -> int:
    """0 for an ordinary peak; for any other, the number that brings it to between 2 and 4. Doubling is exact."""
    return 0 if not peak or LOWEST_PEAK <= peak <= HIGHEST_PEAK else 2 - math.frexp(peak)[1]


def doubled(samples: Array, doublings: int) -> Array:
    """As float32."""
    return (np.ldexp(samples, doublings) if doublings else samples).astype(np.float32, copy=False)


def levelled(samples: Array) -> Array:
    return doubled(samples, doublings_for(peak_of(samples)))


def levelled_stream(blocks: Iterable[Array]) -> Iterator[Array]:
    """The gain changes only when it must: for a sound that is too loud, and back again if that was a glitch."""
    doublings = 0
    for block in blocks:
        for piece in np.split(block, range(_PIECE, len(block), _PIECE)):
            if (peak := peak_of(piece)) and not 1 / HIGHEST_PEAK <= math.ldexp(peak, doublings) <= HIGHEST_PEAK:
                doublings = min(doublings_for(peak), 0)
            yield doubled(piece, doublings)
