"""A recogniser's answers for a corpus's utterances, which may be segments, pipes or several files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.files import film_of
from wordfuse.corpus.settings import LOWEST_RATE
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError
from wordfuse.media.audio import CUT_INTO_WORDS, NoSamplesError, read_audio, read_channels
from wordfuse.media.clip import MAX_UTTERANCE_SECONDS
from wordfuse.media.sound_files import blocks_of, lasts_beyond
from wordfuse.recognizer.recognizer import Recognizer
from wordfuse.recognizer.result import Result


def as_heard(recognizer: Recognizer, utterance: Utterance) -> list[Utterance]:
    """For a recogniser with one microphone, each microphone's file is an utterance."""
    if recognizer.microphones > 1 or not any(utterance.microphones):
        return [utterance]
    clips = enumerate(utterance.microphones, 1)
    return [replace(utterance, id=f"{utterance.id}-mic{k}", audio=clip, microphones=()) for k, clip in clips if clip]


def answers(recognizer: Recognizer, utterance: Utterance) -> Iterator[tuple[Utterance, Result]]:
    """One answer; or, for other speech that is too long for one, an answer for each excerpt of a command's length."""
    try:
        yield utterance, _answer(recognizer, utterance)
    except InputError:
        if recognizer.listens_for(utterance.word) or not (clip := utterance.audio) or not _is_too_long(clip):
            raise
        for excerpt, samples, rate in _excerpts(clip, recognizer.manifest.window_seconds):
            id_ = f"{utterance.id}-{round(1000 * excerpt.start):07}"
            yield replace(utterance, id=id_, audio=excerpt), recognizer.recognize(samples, rate)


def _answer(recognizer: Recognizer, utterance: Utterance) -> Result:
    if not (clip := utterance.clip):
        raise InputError("has only features, and an export needs the recording")
    if not utterance.microphones and clip == Clip(clip.path):
        film = film_of(Path(clip.path))
        if utterance.video in (None, Clip(str(film))):
            return recognizer.recognize(clip.path)
    recordings = []
    if utterance.microphones and recognizer.rate:
        if (count := len(utterance.microphones)) > recognizer.microphones:
            raise InputError(f"has {count} microphones; this recogniser has {recognizer.microphones}")
        heard = [_recorded(microphone) for microphone in utterance.microphones]
        if not any(heard):
            raise InputError(f"{clip.path} is missing or empty, and so are its other microphones")
        recordings = [sound or (np.zeros(LOWEST_RATE // 10, np.float32), LOWEST_RATE) for sound in heard]
    elif utterance.audio and recognizer.rate:
        channels, rate = read_channels(utterance.audio, MAX_UTTERANCE_SECONDS, CUT_INTO_WORDS)
        recordings = recognizer.by_microphone(channels, rate, clip.path)
    elif not utterance.video:
        raise InputError(f"{clip.path} is no video, and this recogniser only reads lips")
    return recognizer.answer(recordings, utterance.video, None)


def _recorded(clip: Clip | None) -> tuple[Array, int] | None:
    """None for a microphone that left no file or an empty one, which is absent, as in stage 1."""
    if clip and (clip.piped or (os.path.exists(clip.path) and os.path.getsize(clip.path))):
        with suppress(NoSamplesError):
            return read_audio(clip, MAX_UTTERANCE_SECONDS, CUT_INTO_WORDS)
    return None


def _is_too_long(clip: Clip) -> bool:
    limit = clip.start + MAX_UTTERANCE_SECONDS
    return (clip.end is None or clip.end > limit) and lasts_beyond(clip, limit)


def _excerpts(clip: Clip, seconds: float) -> Iterator[tuple[Clip, Array, int]]:
    """Each with its (samples, channels) and rate. The last also has what is left over."""
    held, start, rate = None, clip.start, 0
    for block, rate in blocks_of(clip, np.inf if clip.end is None else clip.end):
        held, size = block if held is None else np.concatenate([held, block]), round(seconds * rate)
        while len(held) >= 2 * size:
            yield replace(clip, start=start, end=start + size / rate), held[:size], rate
            held, start = held[size:], start + size / rate
    if held is not None:
        yield replace(clip, start=start, end=start + len(held) / rate), held, rate
