#!/usr/bin/env python3
"""Write a data dir of digit strings for `wordfuse evaluate`, each spliced from one speaker's digits of FSDD."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from wordfuse.commandline import Parser, run_command
from wordfuse.corpus.audio import stored_as
from wordfuse.corpus.datadir import write_data_dir, write_label
from wordfuse.corpus.utterance import Utterance, utterances_in
from wordfuse.intake.importer import Importer
from wordfuse.media.audio import read_speech
from wordfuse.recipe.layout import ROOT

RATE, STRINGS, LENGTHS = 8000, 30, (3, 8)  # strings a speaker, and digits a string
PAUSES, FLOOR = (0, 0.25), 1e-3  # seconds around each digit, and the noise under all


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("corpus", metavar="FSDD", type=Path)
    parser.add_argument("out", metavar="OUT_DIR", type=Path)
    given, rng, by_speaker, strings = parser.parse_args(), np.random.default_rng(0), defaultdict(list), []
    for digit in utterances_in(Importer.load(ROOT / "local/fsdd.py").utterances(given.corpus, given.out)):
        if digit.audio:
            by_speaker[digit.speaker].append((digit.word, read_speech(digit.audio, RATE)))
    for speaker, digits in by_speaker.items():
        for number in range(STRINGS):
            words, sounds = zip(*(digits[k] for k in rng.choice(len(digits), rng.integers(*LENGTHS))), strict=True)
            samples = np.concatenate([np.pad(x, round(RATE * rng.uniform(*PAUSES) / 2)) for x in sounds])
            samples = 0.5 * samples / np.abs(samples).max() + rng.normal(0, FLOOR, len(samples))
            string = Utterance(f"{speaker}-{number:02}", speaker, " ".join(words))
            strings.append(stored_as(string, samples, RATE, given.out.absolute()))
    write_data_dir(given.out, strings)
    write_label(given.out, "strings spliced from single digits")


if __name__ == "__main__":
    run_command(main)
