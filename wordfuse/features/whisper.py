"""The hidden states of a frozen Whisper encoder, run by ONNX Runtime."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordfuse.arrays import Array
from wordfuse.features.description import Description
from wordfuse.features.settings import WhisperSettings
from wordfuse.media.audio import resample
from wordfuse.runtime import session

RATE, WINDOW, HOP = 16000, 400, 160
STEP, MOST_STEPS = 2 * HOP, 1500  # samples from one state to the next; the length of its table of positions
PEAK = 0.5  # Whisper's input depends on the level, so every utterance is brought to this one
_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def levelled(samples: Array) -> Array:
    return (samples * (PEAK / np.abs(samples).max())).astype(np.float32)


def power_spectrum(samples: Array) -> Array:
    windows = sliding_window_view(np.pad(samples, WINDOW // 2, "reflect"), WINDOW)[::HOP][:-1]
    return np.square(np.abs(np.fft.rfft(windows * _HANN)), dtype=np.float32)


def states(encoder: Any, settings: WhisperSettings, samples: Array) -> Array:
    """(frames, dim) of the utterance as it is, not padded to 30 s; no rows if it is shorter than a window."""
    if len(samples) < WINDOW:
        return np.empty((0, 0), np.float32)
    samples = levelled(samples)[: STEP * MOST_STEPS]
    margin = int(min(max(settings.least_seconds * RATE - len(samples), 0) / 2, 0.16 * RATE)) // STEP
    hidden = encoder.run(None, {"power": power_spectrum(np.pad(samples, margin * STEP))})[0][margin : -margin or None]
    count = max(round(len(hidden) / settings.pool), 1)
    # Each frame is the mean of an equal share of the states, rounded outwards.
    edges, sums = np.arange(count + 1) * len(hidden) / count, np.pad(hidden, ((1, 0), (0, 0))).cumsum(axis=0)
    first, last = np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int)
    return (sums[last] - sums[first]) / (last - first).astype(np.float32)[:, None]


@lru_cache(1)
def _encoder(settings: WhisperSettings, file: Path | None, version: int) -> Any:
    if file:
        return session(file, f"{file} is damaged. Copy the export again, or delete the file and rerun the recipe.")
    from wordfuse.features.whisper_graph import quantised_encoder  # needs torch

    graph = quantised_encoder(settings.model, settings.layers, settings.stand_ins)
    return session(graph, f"{settings.model} is not a Whisper that runs.")


def extractor(description: Description) -> Callable[[Sequence[Array]], list[Array]]:
    settings, rate, file = description.whisper, description.rate, description.encoder
    assert settings
    assert rate
    encoder = _encoder(settings, file, file.stat().st_ctime_ns if file else 0)
    return lambda utterances: [states(encoder, settings, resample(samples, rate, RATE)) for samples in utterances]
