#!/usr/bin/env python3
# ruff: noqa: E402
"""What `mics_robust` loses when one microphone is dead, or hears only noise, in a finished work directory of a room.

The faulty microphone changes from one utterance to the next. In clean conditions its noise is white, and as loud as
the speech was.
"""

from pathlib import Path

from wordfuse.commandline import Parser, run_command, use_one_thread

use_one_thread()  # before NumPy loads

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.settings import BEAMFORMED, Microphone
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.rejection import Rejector
from wordfuse.media.audio import read_speech
from wordfuse.models.model import Model
from wordfuse.recognizer.export import Manifest, Stream
from wordfuse.recognizer.recognizer import Recognizer
from wordfuse.textfiles import read_tsv


def of_fold(fold: Path, count: int) -> Recognizer:
    listeners: list[Microphone] = [BEAMFORMED, *range(1, count + 1)]
    streams = tuple(Stream(model="audio_robust", microphone=listener) for listener in listeners)
    manifest = Manifest(system="", label="", streams=streams, microphones=count, threshold=0, window_seconds=1)
    fusion, rejector = Fusion.load(fold / "mics_robust"), Rejector.load(fold / "mics_robust/reject_confidence")
    return Recognizer(manifest, [Model.load(fold / "audio_robust")] * len(streams), fusion, rejector)


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("workdir", metavar="WORKDIR", type=Path)
    parser.add_argument("--every", type=int, default=5, metavar="N", help="take every N-th utterance (default: 5)")
    given = parser.parse_args()
    work, rng, right = given.workdir, np.random.default_rng(0), dict[str, list[bool]]()
    utterances, count = read_data_dir(work / "data/clean"), len(list(work.glob("data/clean/mic*")))
    recognizers = {k: of_fold(work / f"exp/fold{k}", count) for k in {utterance.fold for utterance in utterances}}
    clean, rate = [read_data_dir(work / f"data/clean/mic{k + 1}") for k in range(count)], recognizers[1].rate or 0
    for number, condition in enumerate(path.stem for path in sorted(work.glob("results/hyp/mics_robust/*"))):
        heard = [read_data_dir(work / f"data/{condition}/mic{k + 1}") for k in range(count)]
        header, rows = read_tsv(work / f"data/{condition}/mixing.tsv") if condition != "clean" else ([], [])
        for row in range(number, len(utterances), given.every):
            sounds, faulty = (
                [read_speech(clip, rate) for listed in heard if (clip := listed[row].audio)],
                rng.integers(count),
            )
            noise: Array = rng.normal(0, sounds[faulty].std(), len(sounds[faulty])).astype(np.float32)
            if rows and (clip := clean[faulty][row].audio):
                noise = sounds[faulty] - float(rows[row][header.index("scale")]) * read_speech(clip, rate)
            for fault, sound in ("none", sounds[faulty]), ("dead", 0 * noise), ("hears only noise", noise):
                result = recognizers[utterances[row].fold].decide([*sounds[:faulty], sound, *sounds[faulty + 1 :]])
                right.setdefault(fault, []).append(result.best == utterances[row].word)
    print(f"fault\taccuracy (%) on {len(right['none']):,} utterances of all conditions\tloss")
    for fault, own_right in right.items():
        print(f"{fault}\t{100 * np.mean(own_right):.2f}\t{100 * (np.mean(right['none']) - np.mean(own_right)):.2f}")


if __name__ == "__main__":
    run_command(main)
