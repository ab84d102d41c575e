"""The rate of a corpus, and `utt2rate`: the rates of those recordings that were raised to it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median_high

from wordfuse.arrays import Array
from wordfuse.corpus.settings import HIGHEST_AUTO_RATE, LOWEST_RATE
from wordfuse.corpus.utterance import Clip, Found, utterances_in
from wordfuse.errors import InputError, fault_list
from wordfuse.media.audio import CUT_INTO_WORDS, as_speech, read_audio
from wordfuse.media.clip import MAX_UTTERANCE_SECONDS
from wordfuse.textfiles import read_keyed, write_keyed

SAMPLED_FILES = 25
GLIMPSE_SECONDS = 0.05


def usual_rate(found: Found) -> int:
    """Of most recordings, within the limits of `corpus.rate=auto`."""
    utterances = sorted(utterances_in(found), key=lambda utterance: utterance.id)
    clips = [clip for utterance in utterances for clip in (utterance.audio, *utterance.microphones) if clip]
    rates, count = [], min(len(clips), SAMPLED_FILES)
    for clip in (clips[turn * len(clips) // count] for turn in range(count)):
        with suppress(InputError, OSError):  # reported later, with all the other faults
            rates.append(read_audio(replace(clip, end=clip.start + GLIMPSE_SECONDS), MAX_UTTERANCE_SECONDS)[1])
    return max(min(median_high(rates or [HIGHEST_AUTO_RATE]), HIGHEST_AUTO_RATE), LOWEST_RATE)


def read_speech_and_rate(clip: Clip, rate: int) -> tuple[Array, int]:
    """An utterance at `rate`, and the rate of its file."""
    recorded, recorded_rate = read_audio(clip, MAX_UTTERANCE_SECONDS, CUT_INTO_WORDS)
    return as_speech(recorded, recorded_rate, rate), recorded_rate


def read_rates(folder: Path) -> dict[str, int]:
    table = read_keyed(path) if (path := folder / "utt2rate").is_file() else {}
    if faults := [f"{id_}: {rate} is not a rate" for id_, rate in table.items() if not rate.lstrip("0").isdecimal()]:
        raise fault_list(f"{path} cannot be used", faults, "Give the rate of each original recording, in hertz.")
    return {id_: int(rate) for id_, rate in table.items()}


def write_rates(folder: Path, rates: Mapping[str, int], rate: int) -> None:
    """Those that are under the `rate` of the data dir's audio, if any."""
    if lower := {id_: recorded for id_, recorded in rates.items() if recorded < rate}:
        write_keyed(folder / "utt2rate", lower)
