"""The files of a data dir that are no keyed tables, for a data dir that is made from others."""

import json
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_label, write_label
from wordfuse.errors import InputError
from wordfuse.textfiles import read_text, read_tsv, write_tsv

OF_FEATURES = "feats.json", "frame_shift"
OF_ALL = "format", "rate", "framing"


def carry_over(sources: Sequence[Path], target: Path, ids: Collection[str], renamed: Mapping[str, str]) -> None:
    """Every label, the rows of `mixing.tsv` for these utterances, and each other file on which all sources agree."""
    labels = [part for source in sources for part in read_label(source).split("; ") if part]
    write_label(target, "; ".join(dict.fromkeys(labels)))
    for name in (*OF_ALL, *OF_FEATURES) if (target / "feats.scp").is_file() else OF_ALL:
        if (sources[0] / name).is_file() and not _differing(sources, name):
            shutil.copyfile(sources[0] / name, target / name)
    if all((source / "mixing.tsv").is_file() for source in sources):
        headers, tables = zip(*(read_tsv(source / "mixing.tsv") for source in sources), strict=True)
        if all(header == headers[0] for header in headers):
            rows = {
                row[0]: [renamed.get(row[0], row[0]), *row[1:]] for table in tables for row in table if row[0] in ids
            }
            write_tsv(target / "mixing.tsv", headers[0], sorted(rows.values()))


def check_same_features(folders: Sequence[Path], tables: Sequence[Mapping[str, str]]) -> None:
    """`tables` are their `feats.scp`."""
    remedy = "Make them in one way, or combine the data dirs of the audio and make features from that."
    if other := _differing(folders, "feats.json"):
        raise InputError(f"the features of {folders[0]} and {other} were made differently: see feats.json. {remedy}")
    widths = {read_features(min(table.values())).shape[1] for table in tables if table}
    if len(widths) > 1:
        raise InputError(f"the data dirs have from {min(widths)} to {max(widths)} features a frame. {remedy}")


def _differing(folders: Sequence[Path], name: str) -> Path | None:
    """One whose file of that name says something else than the first one's, or is absent where that is not."""

    def contents(path: Path) -> object:
        if not path.is_file():
            return None
        try:
            return json.loads(read_text(path)) if path.suffix == ".json" else read_text(path).split()
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is damaged. Make the features again.") from error

    return next((folder for folder in folders[1:] if contents(folder / name) != contents(folders[0] / name)), None)
