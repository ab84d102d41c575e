"""Lee and Park's eleven Korean digits, as synthetic speech with a drawn mouth. No person was recorded."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wordfuse.corpus.audio import write_wav
from wordfuse.corpus.files import find_files
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.corpus.video import write_video
from wordfuse.simulate.talker import FPS, RATE, Talker

SOURCE = "The demo generates its own corpus, so it needs no --corpus."
LABEL = "synthetic speech and drawn mouths"
SPEAKERS, TAKES = 6, 2
# The name of each digit in file names, its spelling, and its phones.
DIGITS = {
    "il": ("일", "i l"),
    "i": ("이", "i"),
    "sam": ("삼", "s a m"),
    "sa": ("사", "s a"),
    "o": ("오", "o"),
    "yuk": ("육", "j u k"),
    "chil": ("칠", "ch i l"),
    "pal": ("팔", "p a l"),
    "gu": ("구", "k u"),
    "gong": ("공", "k o ng"),
    "yeong": ("영", "j eo ng"),
}


def generate(corpus: Path, speakers: int = SPEAKERS, takes: int = TAKES) -> None:
    for number in range(1, speakers + 1):
        rng = np.random.default_rng(number)
        talker, folder = Talker.random(rng), corpus / f"synth{number:02}"
        folder.mkdir(parents=True)
        for name, (_, phones) in DIGITS.items():
            for take in range(1, takes + 1):
                samples, frames = talker.say(phones.split(), rng)
                write_wav(folder / f"{name}-{take}.wav", samples, RATE)
                write_video(folder / f"{name}-{take}.mkv", frames, FPS)


def prepare(corpus: Path, converted: Path) -> Iterator[Utterance]:
    for path in find_files(corpus, [".wav"]):
        speaker, name, video = path.parent.name, path.stem.partition("-")[0], path.with_suffix(".mkv")
        word = DIGITS[name][0] if name in DIGITS else name
        clips = Clip(str(path)), Clip(str(video)) if video.exists() else None
        yield Utterance(f"{speaker}-{path.stem}", speaker, word, *clips)
