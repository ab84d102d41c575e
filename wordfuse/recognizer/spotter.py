"""Finding commands in sound of any length, as it arrives, in constant memory.

A window slides over the sound, and the models hear it just after something has stood out of the background. When its
best word is followed by a short pause, the word is cut out as a training utterance would be, and judged once.
A sentence is judged once a longer pause has followed it.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.errors import InputError
from wordfuse.media.clip import MAX_UTTERANCE_SECONDS
from wordfuse.media.levels import levelled_stream
from wordfuse.media.pauses import SHORTEST_SOUND
from wordfuse.recognizer.finding import audible
from wordfuse.recognizer.recognizer import Recognizer, as_float
from wordfuse.recognizer.result import Result

# In seconds. As a rule, a word is reported between PAUSE and PAUSE + HOP after its aligned end, which takes in
# about 0.15 s of its faint tail.
HOP, PAUSE = 0.09, 0.08
LEAD = 0.12  # of what precedes a word is judged with it
EDGE = 0.06  # a word that begins this near the window's start may be the end of something longer
ONSET, LATEST = 0.3, 0.5  # the models hear from so long before a sound, until so long after it
LONGEST_TAIL = 0.3  # of a word, after its sound; a model may take all that follows for a last fricative
SENTENCE_PAUSE = 0.8
WORTH_JUDGING = 0.02  # the confidence that a word needs within the whole window


def spot(
    recognizer: Recognizer, blocks: Iterable[Array], rate: int, threshold: float | None = None
) -> Iterator[Result]:
    """The accepted words in (samples,) or (samples, channels) blocks of any size, with times from the first sample."""
    if not (model_rate := recognizer.rate):
        raise InputError("this recogniser only reads lips, and words can only be found in sound.")
    if recognizer.hears_sentences:
        yield from _sentences(recognizer, _hops(recognizer, blocks, rate), model_rate, threshold)
        return
    worth = min(WORTH_JUDGING, recognizer.manifest.threshold if threshold is None else threshold)
    window = round(recognizer.manifest.window_seconds * model_rate)
    recent = np.empty((0, 0), np.float32)
    arrived, used = 0, 0  # places in the stream: its end so far, and that of the last word found
    pause = np.inf  # after the best word of the last window
    for hop, is_last in _hops(recognizer, blocks, rate):
        recent = (np.concatenate([recent, hop], axis=1) if recent.size else hop)[:, -window:]
        arrived += hop.shape[1]
        oldest = arrived - recent.shape[1]
        loud = oldest + audible(_sounds(recognizer, recent), model_rate)
        quiet = (arrived - loud[-1]) / model_rate if len(loud) else np.inf
        if quiet > LATEST or loud[-1] < used + SHORTEST_SOUND * model_rate or (quiet < PAUSE and not is_last):
            pause = np.inf
            continue
        first = max(oldest, used, int(loud[loud > used][0]) - round(ONSET * model_rate))
        held = recent[:, first - oldest :]
        heard = recognizer.decide(sounds := _sounds(recognizer, held), threshold=-1)
        before, pause = pause, max(held.shape[1] / model_rate - heard.end, quiet - LONGEST_TAIL)
        # What was taken for a word's tail may turn out to be noise, and the pause then grows by more than a hop.
        due = (
            min(pause, before + HOP) < PAUSE + HOP
            if is_last
            else min(pause, before + HOP) < PAUSE + 2 * HOP and pause >= PAUSE
        )
        if not due or heard.confidence < worth or (heard.start < EDGE and first == oldest > used):
            continue
        skipped = max(round((heard.start - LEAD) * model_rate), 0)
        judged = recognizer.decide([samples[skipped:] for samples in sounds], threshold=threshold)
        if judged.word != UNKNOWN:
            offset, used = (first + skipped) / model_rate, first + skipped + round(judged.end * model_rate)
            yield judged.later(offset)


def _sentences(
    recognizer: Recognizer, hops: Iterable[tuple[Array, bool]], rate: int, threshold: float | None
) -> Iterator[Result]:
    held, arrived, pause = np.empty((0, 0), np.float32), 0, round(SENTENCE_PAUSE * rate)
    for hop, is_last in hops:
        held, arrived = np.concatenate([held, hop], axis=1) if held.size else hop, arrived + hop.shape[1]
        loud, length = audible(sounds := _sounds(recognizer, held), rate), held.shape[1]
        if not len(loud):
            held = held[:, -2 * pause :]  # the background, against which the next sound stands out
        elif is_last or length - loud[-1] >= pause or length >= MAX_UTTERANCE_SECONDS * rate:
            first, last = max(int(loud[0]) - round(ONSET * rate), 0), int(loud[-1]) + round(LATEST * rate)
            judged = recognizer.decide([samples[first:last] for samples in sounds], threshold=threshold)
            if judged.word != UNKNOWN:
                yield judged.later((arrived - length + first) / rate)
            held = held[:, last:]


def _sounds(recognizer: Recognizer, held: Array) -> list[Array]:
    return [samples for samples, _ in recognizer.by_microphone(held.T, 0, "the sound")] if held.size else []


def _hops(recognizer: Recognizer, blocks: Iterable[Array], rate: int) -> Iterator[tuple[Array, bool]]:
    """(channels, samples) at the recogniser's rate, and whether the sound ends there."""
    assert recognizer.rate
    size, resampler, waiting = round(HOP * recognizer.rate), None, np.empty((0, 1), np.float32)
    for block in levelled_stream(as_float(block[:, None] if block.ndim == 1 else block) for block in blocks):
        if rate != recognizer.rate:
            resampler = resampler or soxr.ResampleStream(rate, recognizer.rate, block.shape[1])
            block = resampler.resample_chunk(np.ascontiguousarray(block))
        waiting = np.concatenate([waiting, block]) if len(waiting) else block
        while len(waiting) >= size:
            yield np.ascontiguousarray(waiting[:size].T), False
            waiting = waiting[size:]
    if resampler:
        waiting = np.concatenate([waiting, resampler.resample_chunk(waiting[:0], last=True)])
    yield np.ascontiguousarray(waiting.T), True
