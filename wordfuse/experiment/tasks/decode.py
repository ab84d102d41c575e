"""Stage 7: every utterance's log likelihood of every word."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.decisions.scores import ScoreTable
from wordfuse.errors import InputError
from wordfuse.experiment.output import Output
from wordfuse.features.description import read_description
from wordfuse.models.model import Model


def run(out: Output, data: Path, model: Path, ids: Sequence[str] | None = None) -> None:
    """An utterance without features keeps its row, with no word scored."""
    loaded, description = Model.load(model), read_description(data)
    if "supplied" not in (description.kind, loaded.features.kind) and description != loaded.features:
        raise InputError(
            f"the features of {data} were not made as {model} needs them: compare feats.json with `features` in "
            "model.json. Decode the data dir that they were made from instead."
        )
    chosen = set(ids or ())
    utterances = [utterance for utterance in read_data_dir(data) if ids is None or utterance.id in chosen]
    scores = np.full((len(utterances), len(loaded.hmm.words)), -np.inf)
    frames = np.zeros(len(utterances), int)
    for row, utterance in enumerate(utterances):
        if utterance.features:
            loglikes = loaded.log_likelihoods(read_features(utterance.features))
            scores[row], frames[row] = loaded.hmm.search(loglikes), len(loglikes)
    ScoreTable(tuple(u.id for u in utterances), loaded.hmm.words, scores, {"frames": frames}).save(out.folder)
    print(f"{len(utterances)} utterances; no word could score {np.isinf(scores.max(axis=1)).sum()} of them")
