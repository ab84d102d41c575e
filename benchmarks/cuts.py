#!/usr/bin/env python3
# ruff: noqa: E402
"""What an export accepts of the same words cut in other ways, and of noise and talk of several lengths."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from wordfuse.commandline import Parser, run_command, use_one_thread

use_one_thread()  # before NumPy loads

import numpy as np

from wordfuse import Recognizer
from wordfuse.arrays import Array
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.media.audio import read_speech
from wordfuse.media.pauses import takes
from wordfuse.scoring.prose import markdown_table
from wordfuse.simulate.mixing import Noise, excerpt, mean_square
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.talk import read_talk

RATE = 16000
Cuts = Iterator[tuple[str, Array]]


def commands(clip: Array, noise: Noise, snr: float, rng: np.random.Generator) -> Cuts:
    """The word meets the same stretch of noise at every length. The SNR is over the clip as it was recorded."""
    spoken = takes(clip, RATE) or [(0, len(clip) / RATE)]
    tight = clip[round(spoken[0][0] * RATE) : round(spoken[-1][1] * RATE)]
    yield "as recorded", clip
    yield "cut tight", tight
    yield "tight, between 0.25 s of zeros", np.pad(tight, RATE // 4)
    yield "tight, between 2 s of zeros", np.pad(tight, 2 * RATE)
    yield "as recorded, between 2 s of zeros", np.pad(clip, 2 * RATE)
    around, first = excerpt(noise, 40 * RATE, str(rng.random()))[1], 20 * RATE
    word = slice(first, first + len(clip))
    around = around * (mean_square(clip) / mean_square(around[word]) / 10 ** (snr / 10)) ** 0.5
    around[word] += clip
    yield f"at {snr:g} dB", around[word]
    for seconds in 5, 20:
        before = rng.integers(max(seconds * RATE - len(clip), 1))
        yield f"at {snr:g} dB, inside {seconds} s", around[first - before :][: seconds * RATE]


def others(noise: Noise, talk: Sequence[Array], rng: np.random.Generator) -> Cuts:
    for seconds in 1, 5, 20:
        yield f"noise alone, {seconds} s", excerpt(noise, seconds * RATE, str(rng.random()))[1]
    for name, length in ("1 s", RATE), ("2 to 10 s", rng.integers(2 * RATE, 10 * RATE)):
        samples = talk[int(rng.integers(len(talk)))]
        yield f"talk, {name}", samples[rng.integers(max(len(samples) - length, 1)) :][:length]


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("export", metavar="MODEL_DIR", type=Path)
    parser.add_argument("data", metavar="DATA_DIR", type=Path, help="of other speakers")
    parser.add_argument("noise", metavar="NOISE_FILE", type=Path, help="its second half is used")
    parser.add_argument("talk", metavar="TALK_DIR", type=Path, help="its last 15%% are used")
    parser.add_argument("--clips", type=int, default=200, metavar="N", help="draw at most so many")
    parser.add_argument("--snr", type=float, default=10, metavar="DB")
    parser.add_argument("--threshold", type=float, metavar="P", help="in place of the export's")
    given = parser.parse_args()
    recognizer, rng = Recognizer.load(given.export), np.random.default_rng(0)
    noise, talk = load_noise("noise", given.noise, RATE, "second half"), read_talk(given.talk, "test", RATE)
    known = [(u.word, u.audio) for u in read_data_dir(given.data) if u.audio and u.word in recognizer.words]
    outcomes: dict[str, list[tuple[bool, float]]] = {}
    for word, audio in (known[index] for index in rng.permutation(len(known))[: given.clips]):
        said = commands(read_speech(audio, RATE), noise, given.snr, rng)
        for wanted, cuts in (word, said), (None, others(noise, talk, rng)):
            for name, samples in cuts:
                started = time.process_time()
                heard = recognizer.recognize(samples, RATE, given.threshold).word
                accepted = heard == wanted if wanted else heard != UNKNOWN
                outcomes.setdefault(name, []).append((accepted, time.process_time() - started))
    rows = [["clip", "accepted (commands: and right), %", "of", "median ms"]]
    for name, outcome in outcomes.items():
        hits, seconds = np.transpose(outcome)
        rows.append([name, f"{100 * hits.mean():.1f}", str(len(hits)), f"{1000 * np.median(seconds):.1f}"])
    print(markdown_table(rows))


if __name__ == "__main__":
    run_command(main)
