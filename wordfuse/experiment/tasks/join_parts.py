"""Stages 2, 3 and 7: the tables of a job's shards, as if one job had written them."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from wordfuse.experiment.output import Output
from wordfuse.textfiles import read_keyed, read_tsv, write_keyed, write_tsv


def run(out: Output, parts: Sequence[Path]) -> None:
    """Audio and archives stay where they are."""
    tables: dict[Path, list[Path]] = {}
    for part in parts:
        for folder, below, names in os.walk(part):
            below[:] = set(below) - {"wav"}
            for path in (Path(folder, name) for name in names if not name.startswith(".") and name != "feats.ark"):
                tables.setdefault(out.folder / path.relative_to(part), []).append(path)
    for target, paths in tables.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.name == "format" or target.suffix == ".json":
            shutil.copyfile(paths[0], target)
        elif target.suffix == ".tsv":
            headers, rows = zip(*map(read_tsv, paths), strict=True)
            write_tsv(target, headers[0], sorted((row for own in rows for row in own), key=lambda row: row[0]))
        else:
            values: dict[str, list[str]] = {}
            for path in paths:
                for key, value in read_keyed(path, allow_empty=True).items():
                    values.setdefault(key, []).append(value)
            # Only `spk2utt` has a key in several parts.
            write_keyed(
                target, {k: " ".join(sorted(" ".join(v).split())) if v[1:] else v[0] for k, v in values.items()}
            )
