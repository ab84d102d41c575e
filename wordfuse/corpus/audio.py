"""The audio files of a data dir."""

import os
import re
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.media.audio import FULL_SCALE
from wordfuse.media.sound_files import plain_header

_UNSAFE = re.compile(r"[%/\\:|]|^\.")


def wav_path(folder: Path, id_: str) -> str:
    """Where a data dir keeps an utterance's audio. The id cannot lead out of the folder."""
    if not os.path.isdir(sounds := f"{folder}/wav"):
        os.makedirs(sounds)
    return f"{sounds}/{_UNSAFE.sub(lambda match: f'%{ord(match[0]):02X}', id_)}.wav"


def write_wav(path: Path | str, samples: Array, rate: int) -> None:
    """16-bit PCM, the one kind that every Kaldi reads. (libsndfile would sync each file to the disk.)"""
    steps = np.rint(samples * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2")
    with open(path, "wb") as file:
        file.write(plain_header(len(steps), rate) + steps.tobytes())


def stored_as(utterance: Utterance, samples: Array, rate: int, folder: Path) -> Utterance:
    """The utterance with only this audio, which is written into the data dir `folder`."""
    write_wav(path := wav_path(folder, utterance.id), samples, rate)
    return Utterance(utterance.id, utterance.speaker, utterance.word, Clip(path), duration=len(samples) / rate)
