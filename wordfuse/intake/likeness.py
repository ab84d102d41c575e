"""Whether two recordings are one sound: a fingerprint that finds candidates, and a comparison that decides.

Both look at detail that no speaker can repeat, and that outlasts a codec, another rate or gain, and a shift in time.
"""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordfuse.arrays import Array

BITS = 512
FOLDED_SECONDS, FOLDED_FRAMES = 0.256, 64
GRID = 16
LOWEST_HERTZ, HIGHEST_HERTZ = 150, 3400  # what every rate and codec keeps
COMPARED_BINS = 3  # this far apart, the spectrum has the same envelope and other detail

ORDERS, KEY_BITS, NEIGHBOURS, FEW = 128, 24, 4, 4000
MOST_DIFFERENT_BITS, CANDIDATES = 165, 4

FRAME_SECONDS = 0.032
FLOOR, LOUD = 1e-4, 0.1  # of the power of the strongest cell, and of the loudest frame
LEAST_CORRELATION = 0.67  # real takes reach 0.57
NEAR_CORRELATIONS = {FLOOR: 0.5, 1.0: 0.88}  # by the floor; an MP3 at 8 kbit/s has more
FEW_DIFFERENT_BITS, LEAST_IN_A_FRAME = 85, 0.86  # takes of synthetic vowels reach 115 and 0.84
SAME_FRAMES, FEWEST_FRAMES = 0.9, 6
TINY = 1e-12


def sound_prints(sounds: Iterable[Array], rate: int) -> list[bytes]:
    """A fingerprint of each: where the spectrum of the whole recording rises and falls, every 4 Hz."""
    folded = np.stack([_folded(samples, round(FOLDED_SECONDS * rate)) for samples in sounds])
    first = round(LOWEST_HERTZ * FOLDED_SECONDS)
    level = np.abs(np.fft.rfft(folded, norm="forward")[:, first : first + BITS + COMPARED_BINS])  # stays in float32
    return list(map(bytes, np.packbits(level[:, COMPARED_BINS:] > level[:, :-COMPARED_BINS], axis=1)))


def frames_print(frames: Array) -> bytes:
    """A fingerprint of features: where the spectrum of the first ones' changes rises and falls."""
    level = np.abs(np.fft.rfft(_folded(np.diff(frames, axis=0), FOLDED_FRAMES).T))
    return np.packbits(np.resize(level[:, 1:] > level[:, :-1], BITS)).tobytes()


def thumbnails(pictures: Array) -> Array:
    """A video as features: the brightness of the cells of a grid, those near its middle first."""
    for axis in 1, 2:
        starts = np.linspace(0, pictures.shape[axis], GRID, endpoint=False).astype(int)
        pictures = np.add.reduceat(pictures, starts, axis, np.float32)
    from_middle = np.abs(np.arange(GRID) - (GRID - 1) / 2)
    return pictures.reshape(len(pictures), -1)[:, np.argsort(np.hypot.outer(from_middle, from_middle), None, "stable")]


def _folded(values: Array, period: int) -> Array:
    """The sum of its periods, whose spectrum is that of the whole at fixed frequencies, whatever its length."""
    folded = np.zeros((period, *values.shape[1:]), np.float32)
    for start in range(0, len(values), period):
        part = values[start : start + period]
        folded[: len(part)] += part
    return folded


def distance(first: bytes, second: bytes) -> int:
    """The number of bits in which two fingerprints differ."""
    return (int.from_bytes(first) ^ int.from_bytes(second)).bit_count()


def candidates(prints: list[bytes]) -> list[tuple[int, int]]:
    """Pairs of indices whose fingerprints are near each other, the nearest first; a few at most for each.

    The fingerprints are sorted by their bits in many random orders, and only neighbours are compared (Charikar 2002).
    """
    if len(prints) < 2:
        return []
    count, rng = len(prints), np.random.default_rng(0)
    words = np.frombuffer(b"".join(prints), np.uint64).reshape(count, BITS // 64)
    bits = np.unpackbits(words.view(np.uint8).T, axis=0)  # (BITS, count)
    weights = 2 ** np.arange(KEY_BITS, dtype=np.float32)
    # For each fingerprint, the nearest so far, as distance × count + index.
    nearest = np.full((count, CANDIDATES), none := (MOST_DIFFERENT_BITS + 1) * count)
    # Among few, neighbours need share fewer bits, so fewer orders find as many.
    for _ in range(ORDERS if count > FEW else ORDERS // 2):
        order = np.argsort(weights @ bits[rng.choice(BITS, KEY_BITS, replace=False)])
        ordered = np.ascontiguousarray(words[order].T)
        for step in range(1, NEIGHBOURS + 1):
            distances = np.bitwise_count(ordered[:, step:] ^ ordered[:, :-step]).sum(axis=0, dtype=np.int16)
            near = np.flatnonzero(distances <= MOST_DIFFERENT_BITS)
            rows, entries = order[near], distances[near].astype(int) * count + order[near + step]
            known = nearest[rows]
            better = (entries < known.max(axis=1)) & (known != entries[:, None]).all(axis=1)
            nearest[rows[better], known.argmax(axis=1)[better]] = entries[better]
    rows, columns = np.nonzero(nearest < none)
    distances, others = np.divmod(nearest[rows, columns], count)
    found = zip(distances.tolist(), np.minimum(rows, others).tolist(), np.maximum(rows, others).tolist(), strict=True)
    return [(first, second) for _, first, second in sorted(set(found))]


def same_sound(first: Array, second: Array, rate: int, different_bits: int) -> bool:
    """With formants and harmonics flattened, two takes have little in common, and a copy keeps most.

    Steady vowels at one pitch have more in common, but unlike a lossy copy they drift apart in some loud frame.
    """
    whole, shared = _aligned(first, second, rate)
    if _correlation(whole, rate, FLOOR) < LEAST_CORRELATION:
        return False
    if different_bits <= FEW_DIFFERENT_BITS:
        return True

    one, other = (_unit(_spectrogram(samples[shared], rate)) for samples in whole)
    other = other * np.exp(1j * np.angle(np.vdot(other, one)))
    power = (np.abs(one) ** 2 + np.abs(other) ** 2).sum(axis=1)
    loud = power >= LOUD * power.max()
    worst_frame = (2 * (one * other.conj()).real.sum(axis=1) / (power + TINY))[loud].min()
    return bool(worst_frame >= LEAST_IN_A_FRAME)


def near_sound(first: Array, second: Array, rate: int) -> bool:
    """As near as a copy at the lowest bit rates is. Two takes in thousands are too, so it needs other evidence."""
    whole, _ = _aligned(first, second, rate)
    return all(_correlation(whole, rate, floor) >= least for floor, least in NEAR_CORRELATIONS.items())


def _correlation(pair: list[Array], rate: int, floor: float) -> float:
    """Of their spectrograms, with every cell above the floor made equally strong."""
    spectrograms = (_spectrogram(samples, rate) for samples in pair)
    one, other = (_unit(c / np.sqrt(np.abs(c) ** 2 + floor * np.abs(c).max() ** 2 + TINY)) for c in spectrograms)
    return float(abs(np.vdot(one, other)))


def same_frames(first: Array, second: Array) -> bool:
    """Whether features change alike from frame to frame at some lag, whatever their means and scales."""
    if first.shape[1] != second.shape[1] or min(len(first), len(second)) < FEWEST_FRAMES:
        return False
    one, other = (_evened(np.diff(frames, axis=0)) for frames in (first, second))
    size = len(first) + len(second)
    products = np.fft.rfft(one, size, axis=0) * np.fft.rfft(other, size, axis=0).conj()
    lag = _lag(int(np.fft.irfft(products.sum(axis=1), size).argmax()), len(one), size)
    one, other = one[max(lag, 0) :], other[max(-lag, 0) :]
    if (shared := min(len(one), len(other))) < max(FEWEST_FRAMES - 1, min(len(first), len(second)) / 2):
        return False
    return bool(np.vdot(_unit(_evened(one[:shared])), _unit(_evened(other[:shared]))) >= SAME_FRAMES)


def _evened(frames: Array) -> Array:
    return frames / (np.linalg.norm(frames, axis=0) + TINY)


def _lag(peak: int, length: int, size: int) -> int:
    """By which the first of two, which has this length, is later; from the peak of their circular correlation."""
    return peak if peak < length else peak - size


def _aligned(first: Array, second: Array, rate: int) -> tuple[list[Array], slice]:
    """In step and equally long, with silence where only the other goes on; and the part that both have."""
    size = 1 << (len(first) + len(second)).bit_length()
    cross = (np.fft.rfft(first, size) * np.fft.rfft(second, size).conj())[: HIGHEST_HERTZ * size // rate]
    # One side of the spectrum alone gives the correlation's envelope, which a filter's phase does not move.
    lag = _lag(int(np.abs(np.fft.ifft(cross / (np.abs(cross) ** 0.7 + TINY), size)).argmax()), len(first), size)
    delayed = np.pad(first, (max(-lag, 0), 0)), np.pad(second, (max(lag, 0), 0))
    lengths = list(map(len, delayed))
    return [np.pad(samples, (0, max(lengths) - len(samples))) for samples in delayed], slice(abs(lag), min(lengths))


def _spectrogram(samples: Array, rate: int) -> Array:
    size = round(FRAME_SECONDS * rate)
    frames = sliding_window_view(np.pad(samples, size), size)[:: size // 2] * np.hanning(size)
    return np.fft.rfft(frames)[:, round(LOWEST_HERTZ * FRAME_SECONDS) : round(HIGHEST_HERTZ * FRAME_SECONDS)]


def _unit(values: Array) -> Array:
    return values / (np.linalg.norm(values) + TINY)
