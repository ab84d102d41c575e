"""Stage 7: every utterance's log likelihood of every word."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.archive import OpenFiles, read_features
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.decisions.scores import ScoreTable
from wordfuse.errors import InputError
from wordfuse.experiment.output import Output
from wordfuse.features.description import read_description
from wordfuse.models.evidence import Decoded, decode
from wordfuse.models.model import Model


def run(
    out: Output,
    data: Path,
    model: Path,
    ids: Sequence[str] | None = None,
    made_up: Mapping[str, Sequence[str]] | None = None,
    transform: Path | None = None,
) -> None:
    """An utterance without features keeps its row, with no word scored.

    `made_up` adds rows for words that do not exist: one utterance backwards, or the halves of two. `transform` is
    the file of a user's own, if the model was trained with one.
    """
    loaded, description = Model.load(model, transform), read_description(data)
    if "supplied" not in (description.kind, loaded.features.kind) and description != loaded.features:
        raise InputError(
            f"the features of {data} were not made as {model} needs them: compare feats.json with `features` in "
            "model.json. Decode the data dir that they were made from instead."
        )
    stored = {utterance.id: utterance.features for utterance in read_data_dir(data)}

    def frames(id_: str) -> Array | None:
        return read_features(location, files) if (location := stored[id_]) else None

    with closing(OpenFiles()) as files:
        rows = {id_: decode(loaded, frames(id_)) for id_ in (stored if ids is None else ids)}
        for id_, sources in (made_up or {}).items():
            halves = [(own := frames(source), rows.get(source) or decode(loaded, own)) for source in sources]
            rows[id_] = decode(loaded, _made_up(halves))
    table = ScoreTable.of(loaded.hmm.words, dict(sorted(rows.items())))
    table.save(out.folder)
    print(f"{len(rows)} utterances; no word could score {np.sum(~table.scored)} of them")


def _made_up(sources: Sequence[tuple[Array | None, Decoded]]) -> Array | None:
    halves = []
    for frames, (_, evidence) in sources:
        if frames is None or not evidence["end"]:
            return None
        halves.append(np.split(frames, [round(len(frames) * (evidence["start"] + evidence["end"]) / 2)]))
    joined = np.concatenate([halves[0][0], halves[-1][1]])
    return None if not len(joined) else joined if len(sources) > 1 else joined[::-1].copy()
