"""Where a recording has speech, going by its energy: to cut off long silences, and to find several takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordfuse.arrays import Array
from wordfuse.media.audio import is_silent

FRAME_SECONDS = 0.01
SUSTAINED_FRAMES = 11  # a level that lasts half of these is no click
# A sound is this near the highest sustained level, and that far over the quiet frames.
UNDER_PEAK_DB, OVER_FLOOR_DB = 35, 9
# A take is also this near the loudest take, and that long beside the longer sounds.
TAKE_UNDER_PEAK_DB, TAKE_LENGTH = 20, 0.45
SHORTEST_SOUND, SHORTEST_PAUSE, LONG_PAUSE = 0.12, 0.3, 0.5  # seconds
UNTRIMMED_SECONDS = 1.5
LONG_SILENCE, KEPT_SILENCE = 0.5, 0.25


class Sound(NamedTuple):
    start: float
    end: float
    is_take: bool  # and not a breath or a bump


def sounds(samples: Array, rate: int) -> list[Sound]:
    """Each stretch between pauses, but for clicks."""
    size = round(FRAME_SECONDS * rate)
    if len(samples) < SUSTAINED_FRAMES * size:
        return []
    # The difference takes out rumble, and lets fricatives count.
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    level = 10 * np.log10((frames[:, 1:] - 0.9 * frames[:, :-1]).var(axis=1) + 1e-14)
    level = np.median(sliding_window_view(np.pad(level, SUSTAINED_FRAMES // 2, "edge"), SUSTAINED_FRAMES), axis=1)
    quiet = np.quantile(level[level > level.max() - 90], 0.1)
    loud = np.flatnonzero(level >= max(level.max() - UNDER_PEAK_DB, min(quiet + OVER_FLOOR_DB, level.max() - 10)))
    runs = np.split(loud, 1 + np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE / FRAME_SECONDS))
    runs = [run for run in runs if len(run) * FRAME_SECONDS >= SHORTEST_SOUND]
    usual = np.quantile([len(run) for run in runs] or [0], 0.75)
    peaks = [level[run].max() if len(run) >= TAKE_LENGTH * usual else -np.inf for run in runs]
    return [
        Sound(run[0] * size / rate, (run[-1] + 1) * size / rate, peak > max(peaks) - TAKE_UNDER_PEAK_DB)
        for run, peak in zip(runs, peaks, strict=True)
    ]


def takes(samples: Array, rate: int) -> list[tuple[float, float]]:
    return [(sound.start, sound.end) for sound in sounds(samples, rate) if sound.is_take]


def count_takes(samples: Array, rate: int) -> int:
    """Two stretches with a short pause between them may be one phrase, and count as one."""
    found = takes(samples, rate) if len(samples) > UNTRIMMED_SECONDS * rate else []
    return len(found) if len(found) > 2 or (len(found) == 2 and found[1][0] - found[0][1] >= LONG_PAUSE) else 1


def trimmed(samples: Array, rate: int) -> slice:
    """All of a short recording; of a longer one, all but long silences at its ends."""
    # Padding that an editor added is constant, and goes whole.
    if len(samples) <= UNTRIMMED_SECONDS * rate or not len(changes := np.flatnonzero(np.diff(samples))):
        return slice(0, len(samples))
    first, last = int(changes[0]) + 1, int(changes[-1]) + 1
    first = first if first > KEPT_SILENCE * rate else 0
    last = last if len(samples) - last > KEPT_SILENCE * rate else len(samples)
    if last - first > UNTRIMMED_SECONDS * rate and (found := sounds(samples[first:last], rate)):
        before, after = found[0][0], (last - first) / rate - found[-1][1]
        first += round((before - KEPT_SILENCE) * rate) if before > LONG_SILENCE else 0
        last -= round((after - KEPT_SILENCE) * rate) if after > LONG_SILENCE else 0
    return slice(first, last) if last > first else slice(0, len(samples))


def trimmed_together(recordings: Sequence[Array], rate: int) -> slice:
    """One cut for all of an utterance's microphones, so that they stay in step. It keeps what any live one hears.

    It may leave nothing of a silent recording that is shorter than the others.
    """
    live = [samples for samples in recordings if not is_silent(samples)] or recordings
    cuts = [trimmed(samples, rate) for samples in live]
    return slice(min((cut.start for cut in cuts), default=0), max((cut.stop for cut in cuts), default=0))
