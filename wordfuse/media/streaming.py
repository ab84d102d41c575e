"""Sound of any length, as (samples, channels) float32 blocks."""

from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.media.audio import FULL_SCALE
from wordfuse.media.clip import Clip
from wordfuse.media.sound_files import blocks_of

READ_BYTES = 1 << 16


def file_blocks(path: Path) -> tuple[Iterator[Array], int]:
    """The blocks, and their rate."""
    blocks = blocks_of(Clip(str(path)), np.inf)
    first, rate = next(blocks, (None, 0))
    if first is None:
        raise InputError(f"{path} has no samples")
    return chain([first], (block for block, _ in blocks)), rate


def raw_blocks(source: BufferedIOBase, channels: int) -> Iterator[Array]:
    """From 16-bit little-endian samples, each as soon as it has arrived."""
    waiting, frame = b"", 2 * channels
    while arrived := source.read1(READ_BYTES):
        waiting += arrived
        whole = len(waiting) // frame * frame
        yield np.frombuffer(waiting[:whole], "<i2").reshape(-1, channels) / np.float32(FULL_SCALE)
        waiting = waiting[whole:]
