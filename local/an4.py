"""AN4 (Carnegie Mellon University, 1991): people spell their names and addresses, and give dates and numbers."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wordfuse.corpus.audio import write_wav
from wordfuse.corpus.files import find_files, find_recordings
from wordfuse.corpus.utterance import Clip, Fault, Sentence, Utterance
from wordfuse.media.audio import FULL_SCALE
from wordfuse.textfiles import read_text

SOURCE = "AN4 (https://github.com/cmusphinx/an4) has etc/an4_train.transcription, and wav/<set>/<speaker>/<name>.wav."
FOLDS = {"an4_train.transcription": 0, "an4_test.transcription": 1}
RATE = 16000


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance | Fault]:
    recordings = {path.stem: path for path in find_recordings(corpus)[0]}
    for path in find_files(corpus, [".transcription", ".dic"]):
        if path.name == "an4.dic":
            shutil.copyfile(path, converted / "lexicon.txt")
        for number, line in enumerate(read_text(path).split("\n") if path.name in FOLDS else (), 1):
            if match := re.fullmatch(r"(.+)\(([^()\s]+)\)", line.strip()):
                yield _utterance(match[2], Sentence(match[1]), recordings.get(match[2]), FOLDS[path.name], converted)
            elif line.strip():
                yield Fault(f"{path.stem}-{number}", f"{path}:{number} does not end in a name in brackets")


def _utterance(name: str, said: Sentence, path: Path | None, fold: int, converted: Path) -> Utterance | Fault:
    if not path:
        return Fault(name, f"the transcript of {name} has no recording")
    speaker = path.parent.name
    if path.suffix == ".raw":  # published in both byte orders. The wrong one sounds like white noise
        data = path.read_bytes()
        orders = (np.frombuffer(data, f"{order}i2", len(data) // 2) / FULL_SCALE for order in "<>")
        write_wav(path := converted / f"{name}.wav", min(orders, key=lambda x: np.abs(x).sum()), RATE)
    return Utterance(f"{speaker}-{name}", speaker, said, audio=Clip(str(path)), fold=fold)
