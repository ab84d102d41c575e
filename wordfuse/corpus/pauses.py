"""Where a recording has speech, going by its energy: to cut off long silences, and to find several takes."""

import numpy as np

from wordfuse.arrays import Array

FRAME_SECONDS = 0.01
UNDER_PEAK_DB, OVER_FLOOR_DB = (
    30,
    9,
)  # speech is within the first of the loudest frame, and that far over the quiet ones
TAKE_UNDER_PEAK_DB = 15
SHORTEST_TAKE, SHORTEST_PAUSE, LONG_PAUSE = 0.12, 0.3, 0.5  # seconds
UNTRIMMED_SECONDS = 1.5
LONG_SILENCE, KEPT_SILENCE = 0.5, 0.25


def takes(samples: Array, rate: int) -> list[tuple[float, float]]:
    """The start and end of each stretch of speech between pauses, without clicks and faint sounds."""
    size = round(FRAME_SECONDS * rate)
    if len(samples) < 5 * size:
        return []
    # The difference takes out rumble, and lets fricatives count.
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    power = np.convolve((frames[:, 1:] - 0.9 * frames[:, :-1]).var(axis=1), np.ones(3), "same")
    level = 10 * np.log10(power + 1e-14)
    quiet = np.quantile(level[level > level.max() - 90], 0.1)
    loud = np.flatnonzero(level >= max(level.max() - UNDER_PEAK_DB, min(quiet + OVER_FLOOR_DB, level.max() - 10)))
    runs = np.split(loud, 1 + np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE / FRAME_SECONDS))
    return [
        (run[0] * size / rate, (run[-1] + 1) * size / rate)
        for run in runs
        if len(run) * FRAME_SECONDS >= SHORTEST_TAKE and level[run].max() > level.max() - TAKE_UNDER_PEAK_DB
    ]


def count_takes(samples: Array, rate: int) -> int:
    """Two stretches with a short pause between them may be one phrase, and count as one."""
    found = takes(samples, rate) if len(samples) > UNTRIMMED_SECONDS * rate else []
    return len(found) if len(found) > 2 or (len(found) == 2 and found[1][0] - found[0][1] >= LONG_PAUSE) else 1


def trimmed(samples: Array, rate: int) -> slice:
    """All of a short recording; of a longer one, all but long silences at its ends."""
    if len(samples) <= UNTRIMMED_SECONDS * rate:
        return slice(0, len(samples))
    # Padding that an editor added is constant, and goes whole.
    changes = np.flatnonzero(np.diff(samples))
    if not len(changes):
        return slice(0, len(samples))
    first, last = int(changes[0]) + 1, int(changes[-1]) + 1
    first, last = (
        first * (first > KEPT_SILENCE * rate),
        last if len(samples) - last > KEPT_SILENCE * rate else len(samples),
    )
    if last - first > UNTRIMMED_SECONDS * rate and (found := takes(samples[first:last], rate)):
        before, after = found[0][0], (last - first) / rate - found[-1][1]
        first += round((before - KEPT_SILENCE) * rate) * (before > LONG_SILENCE)
        last -= round((after - KEPT_SILENCE) * rate) * (after > LONG_SILENCE)
    return slice(first, last) if last > first else slice(0, len(samples))
