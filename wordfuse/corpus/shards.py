"""Dividing a corpus among jobs."""

import zlib
from collections.abc import Sequence

from wordfuse.corpus.utterance import Utterance


def shards(utterances: Sequence[Utterance], size: int) -> dict[str, list[Utterance]]:
    """`part1`, `part2` and so on, of about `size` utterances at most.

    They are dealt by hash into a power of two, so that a new recording seldom moves the others to another job.
    """
    count, dealt = 1 << ((len(utterances) - 1) // size).bit_length(), dict[int, list[Utterance]]()
    for utterance in utterances:
        dealt.setdefault(1 + zlib.crc32(utterance.id.encode()) % count, []).append(utterance)
    return {f"part{number}": own for number, own in sorted(dealt.items())}
