"""Arabic Speech Commands (Ghandoura, Hjabo and Al Dakkak 2021, CC BY 4.0). The words are its English glosses."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordfuse.corpus.files import recordings_under
from wordfuse.corpus.utterance import Clip, Fault, Utterance

SOURCE = "The Arabic Speech Commands have dataset/<word>/<speaker>_NO_<take>.wav."


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance | Fault]:
    for path in recordings_under(corpus, "dataset"):
        word = path.parent.name
        if match := re.fullmatch(r"(.+)_NO_(\d+(?:[-_.]\w+)?)", path.stem):
            yield Utterance(f"{match[1]}-{word}-{match[2]}", match[1], word, audio=Clip(str(path)))
        elif word != "background_noise":
            yield Fault(f"{word}-{path.stem}", f"{path} is not named <speaker>_NO_<take>")
