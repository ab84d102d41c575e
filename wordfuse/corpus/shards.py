"""Dividing a corpus among jobs, and joining their tables."""

import os
import shutil
import zlib
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path

from wordfuse.corpus.utterance import Utterance
from wordfuse.textfiles import read_keyed, read_tsv, write_keyed, write_tsv


def shards(utterances: Sequence[Utterance], size: int) -> dict[str, list[Utterance]]:
    """`part1`, `part2` and so on, of about `size` utterances at most.

    They are dealt by hash into a power of two, so that a new recording seldom moves the others to another job.
    """
    count, dealt = 1 << ((len(utterances) - 1) // size).bit_length(), dict[int, list[Utterance]]()
    for utterance in utterances:
        dealt.setdefault(1 + zlib.crc32(utterance.id.encode()) % count, []).append(utterance)
    return {f"part{number}": part for number, part in sorted(dealt.items())}


def join_tables(parts: Sequence[Path], joined: Path) -> None:
    """As if one job had written them. Audio and archives stay where they are."""
    tables: dict[Path, list[Path]] = {}
    for part in parts:
        for folder, below, names in os.walk(part):
            below[:] = set(below) - {"wav"}
            for path in (Path(folder, name) for name in names if not name.startswith(".") and name != "feats.ark"):
                tables.setdefault(joined / path.relative_to(part), []).append(path)
    for target, paths in tables.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.name == "format" or target.suffix == ".json":
            shutil.copyfile(paths[0], target)
        elif target.suffix == ".tsv":
            headers, rows = zip(*map(read_tsv, paths), strict=True)
            write_tsv(target, headers[0], sorted(chain(*rows), key=itemgetter(0)))
        else:
            table: dict[str, str] = {}
            for path in paths:
                for key, value in read_keyed(path, allow_empty=True).items():
                    # Only `spk2utt` has a key in several parts.
                    table[key] = " ".join(sorted([*table[key].split(), *value.split()])) if key in table else value
            write_keyed(target, table)
