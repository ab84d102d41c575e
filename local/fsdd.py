"""The Free Spoken Digit Dataset (github.com/Jakobovski/free-spoken-digit-dataset, CC BY-SA 4.0)."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordfuse.corpus.files import recordings_under
from wordfuse.corpus.utterance import Clip, Fault, Utterance

SOURCE = "The Free Spoken Digit Dataset has recordings/<digit>_<speaker>_<take>.wav."
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance | Fault]:
    for path in recordings_under(corpus, "recordings"):
        if match := re.fullmatch(r"(\d)_(.+)_(\d+)", path.stem):
            word, speaker, take = DIGITS[int(match[1])], match[2], int(match[3])
            yield Utterance(f"{speaker}-{word}-{take:02}", speaker, word, audio=Clip(str(path)))
        else:
            yield Fault(path.stem, f"{path} is not named <digit>_<speaker>_<take>")
