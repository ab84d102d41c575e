#!/usr/bin/env python3
"""Kaldi's whole-word Gaussian HMMs on the folds and audio of a finished work directory. It needs KALDI_BIN.

They are trained on clean speech, and again with a copy of each utterance in a training noise at 0 dB or more.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from beside_kaldi import DIM, GAUSSIANS, PASSES, STATES
from common import scratch
from kaldi import Kaldi

from wordfuse.commandline import Parser, run_command
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.splits import main_splits
from wordfuse.scoring.prose import markdown_table
from wordfuse.textfiles import read_tsv

SNRS = "", "10", "0"


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("workdir", metavar="WORKDIR", type=Path, help="of a recipe with audio_robust, at 16 kHz")
    work = parser.parse_args().workdir.resolve()
    header, rows = read_tsv(work / "results/accuracy.tsv")
    snrs = {row[header.index("condition")]: snr for row in rows if (snr := row[header.index("snr")]) in SNRS}
    noisy = sorted(path.name for path in work.glob("data/dev_*") if re.search(r"_\d+dB$", path.name))
    data = {name: {u.id: u for u in read_data_dir(work / "data" / name)} for name in (*snrs, *noisy)}
    utterances, table = list(data["clean"].values()), [["Kaldi, trained", "clean", *(f"{snr} dB" for snr in SNRS[1:])]]
    for name, copies in ("on clean speech", []), ("with a noisy copy", noisy):
        right: dict[str, list[bool]] = {snr: [] for snr in SNRS}
        for fold in main_splits(utterances)[:-1]:
            train = [*fold.train]
            train += [
                replace(data[copies[k % len(copies)]][u.id], id=f"{u.id}-n") for k, u in enumerate(train) if copies
            ]
            with scratch() as folder:
                kaldi = Kaldi(folder / "kaldi", sorted({u.word for u in train}), STATES, GAUSSIANS, PASSES)
                write_data_dir(folder / "train", train)
                kaldi.features(folder / "train", "train")
                kaldi.train("train", {u.id: u.word for u in train}, DIM)
                for condition, snr in snrs.items():
                    write_data_dir(folder / "test", [data[condition][u.id] for u in fold.test])
                    kaldi.features(folder / "test", "test")
                    best = kaldi.decode("test")[1]
                    right[snr] += [best.get(u.id) == u.word for u in fold.test]
        table.append([name, *(f"{100 * np.mean(hits):.1f}" for hits in right.values())])
    print(markdown_table(table))


if __name__ == "__main__":
    run_command(main)
