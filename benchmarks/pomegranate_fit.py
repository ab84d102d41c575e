"""Training by pomegranate's own `fit`, as a process to be timed.

Usage: pomegranate_fit.py START_MODEL TRAIN_FEATS TEST_FEATS PASSES OUT_DIR
Its own initialisation fails on left-to-right models, so it starts from one of ours. It notes the process's CPU time
before it scores.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.models.model import Model
from wordfuse.textfiles import write_keyed

INERTIA = 0.1  # it has no variance floor, and stops with an error unless each update keeps some of the old value


def main(start: Path, train: Path, test: Path, passes: int, out: Path) -> None:
    model = Model.load(start)

    def frames(location: str | None) -> torch.Tensor:
        return torch.tensor(model.frames(read_features(location or "")), dtype=torch.float64)

    hmms = {word: model.dense_hmm(word) for word in model.hmm.words}
    for word, hmm in hmms.items():
        hmm.max_iter, hmm.tol = passes, -np.inf
        for normal in (part for state in hmm.distributions for part in state.distributions):
            normal.inertia = torch.nn.Parameter(torch.tensor(INERTIA), requires_grad=False)
        hmm.fit([frames(utterance.features) for utterance in read_data_dir(train) if utterance.word == word])
    write_keyed(out / "seconds", {"training": time.process_time()})
    hypotheses = {}
    for utterance in read_data_dir(test):
        scores = [float(hmm.log_probability(frames(utterance.features)[None])) for hmm in hmms.values()]
        hypotheses[utterance.id] = model.hmm.words[np.nan_to_num(scores, nan=-np.inf).argmax()]
    write_keyed(out / "hyp.txt", hypotheses)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), Path(sys.argv[5]))
