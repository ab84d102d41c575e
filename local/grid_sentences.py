"""GRID's whole sentences (Cooke, Barker, Cunningham and Shao 2006, CC BY 4.0). A file's name spells its words."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordfuse.corpus.files import find_recordings, has_picture
from wordfuse.corpus.utterance import Clip, Fault, Sentence, Utterance

SOURCE = (
    "Get GRID from https://zenodo.org/records/3625687: unpack any of s1.zip to s34.zip into one folder, so that it "
    "has s1/<sentence>.mpg."
)
DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
# For each place in a sentence, the word that a letter of the name stands for.
PLACES = (
    {"b": "bin", "l": "lay", "p": "place", "s": "set"},
    {"b": "blue", "g": "green", "r": "red", "w": "white"},
    {"a": "at", "b": "by", "i": "in", "w": "with"},
    {letter: letter for letter in "abcdefghijklmnopqrstuvxyz"},
    dict(zip("z123456789", DIGITS, strict=True)),
    {"a": "again", "n": "now", "p": "please", "s": "soon"},
)


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance | Fault]:
    # GRID's sound is also published apart, as WAV files of the same sentences.
    for video in filter(has_picture, find_recordings(corpus)[0]):
        id_, clip = f"{video.parent.name}-{video.stem}", Clip(str(video))
        if re.fullmatch("".join(f"[{''.join(words)}]" for words in PLACES), video.stem):
            said = Sentence(" ".join(words[letter] for words, letter in zip(PLACES, video.stem, strict=True)))
            yield Utterance(id_, video.parent.name, said, audio=clip, video=clip)
        else:
            yield Fault(id_, f"{video} is not named by its sentence, as bbaf2n is")
