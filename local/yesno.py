"""Kaldi's first corpus (OpenSLR resource 1): one man says eight words in each file, each Hebrew for yes or no."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordfuse.corpus.files import find_recordings
from wordfuse.corpus.utterance import Clip, Fault, Sentence, Utterance

SOURCE = "yesno (https://www.openslr.org/1) has files like 0_0_1_0_1_0_1_1.wav."
WORDS = {"0": "NO", "1": "YES"}


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance | Fault]:
    """As in Kaldi's recipe, the first half of the names is trained on, and the rest is tested."""
    paths = sorted(find_recordings(corpus)[0], key=lambda path: path.name)
    for number, path in enumerate(paths):
        if re.fullmatch("[01](_[01])*", path.stem):
            said, fold = Sentence(" ".join(WORDS[digit] for digit in path.stem[::2])), int(2 * number >= len(paths))
            yield Utterance(f"global-{path.stem}", "global", said, audio=Clip(str(path)), fold=fold)
        else:
            yield Fault(path.stem, f"{path} is not named by its words, as 0 and 1")
