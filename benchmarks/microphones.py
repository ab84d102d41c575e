#!/usr/bin/env python3
"""What a fusion loses when one microphone is dead, or hears only noise, in a work directory that has passed stage 8.

Each microphone's score tables are replaced in turn: by rows without scores, and by those of the clips of noise alone.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wordfuse.commandline import Parser, run_command
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("workdir", metavar="WORKDIR", type=Path)
    given = parser.parse_args()
    text = {utterance.id: utterance.word for utterance in read_data_dir(given.workdir / "data/clean")}
    right: dict[str, list[bool]] = {}
    for decoded in sorted(given.workdir.glob("exp/fold?/mics_robust/decode_*")):
        fusion, folders = Fusion.load(decoded.parent), sorted(decoded.parents[1].glob("mic[0-9]*_robust"))
        tables = [ScoreTable.load(folder / decoded.name) for folder in folders]
        if (ids := tables[0].ids)[0] not in text:
            continue
        cases = {"none": tables}
        for index, folder in enumerate(folders):
            noise = ScoreTable.load(folder / "decode_noise_alone")
            deaf = replace(noise.only(np.resize(noise.ids, len(ids)).tolist()), ids=ids)
            for fault, table in ("dead", replace(deaf, scores=deaf.scores - np.inf)), ("hears only noise", deaf):
                cases[f"{folder.name.partition('_')[0]} {fault}"] = [*tables[:index], table, *tables[index + 1 :]]
        for case, own in cases.items():
            words = fusion(Streams.of(*own)).hypotheses()
            right.setdefault(case, []).extend(words[id_] == text[id_] for id_ in ids)
    if not right:
        raise InputError(f"{given.workdir} has no score tables of mics_robust.")
    print("fault\taccuracy (%), pooled over conditions\tloss")
    for case, own_right in right.items():
        print(f"{case}\t{100 * np.mean(own_right):.2f}\t{100 * (np.mean(right['none']) - np.mean(own_right)):.2f}")


if __name__ == "__main__":
    run_command(main)
