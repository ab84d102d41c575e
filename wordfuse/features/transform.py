"""From stored features to a model's input. What is fitted here belongs to the model, like Kaldi's `final.mat`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.features.quantise import fit_codebooks, quantise
from wordfuse.features.settings import TransformSettings

ENERGY_RANGE = np.float32(50 * np.log(10) / 10)  # 50 dB: how far under its peak the log energy may fall
PCA_FRAMES = 20_000  # about this many training frames are enough to fit it on


@dataclass(frozen=True)
class Pca:
    mean: Array  # (stored dim,)
    modes: Array  # (stored dim, components)
    deviations: Array  # (components,) of the training frames along each mode


@dataclass(frozen=True)
class Transform:
    settings: TransformSettings
    pca: Pca | None
    offset: Array  # (dim,) the training frames' mean
    scale: Array  # (dim,) and their standard deviation
    codebooks: Array | None = None  # (1 + deltas, codewords, values): for the values, and for each order of slope

    def __call__(self, stored: Array) -> Array:
        """(frames, dim) float32, with zero mean and unit variance on the training data; or their codewords."""
        frames = self.standardise(_expand(stored, self.settings, self.pca))
        return frames if self.codebooks is None else quantise(frames, self.codebooks)

    def standardise(self, frames: Array) -> Array:
        return (frames - self.offset) / self.scale


def fit_transform(stored: Mapping[str, Array], settings: TransformSettings) -> tuple[Transform, dict[str, Array]]:
    """The transform for these training utterances, and what it makes of them."""
    pca = _fit_pca(stored, settings) if settings.pca else None
    expanded = {id_: _expand(frames, settings, pca) for id_, frames in stored.items()}
    count = sum(map(len, expanded.values()))
    mean = np.sum([frames.sum(axis=0, dtype=float) for frames in expanded.values()], axis=0) / count
    variance = np.sum([((frames - mean) ** 2).sum(axis=0) for frames in expanded.values()], axis=0) / count
    scale = np.where(variance > 1e-12, np.sqrt(variance), 1)
    transform = Transform(settings, pca, mean.astype(np.float32), scale.astype(np.float32))
    for id_, frames in expanded.items():
        expanded[id_] = transform.standardise(frames)
    if settings.codewords:
        codebooks = fit_codebooks(expanded.values(), 1 + settings.deltas, settings.codewords)
        quantised = {id_: quantise(frames, codebooks) for id_, frames in expanded.items()}
        return replace(transform, codebooks=codebooks), quantised
    return transform, expanded


def add_deltas(frames: Array, order: int, window: int) -> Array:
    """The frames with their regression slopes up to `order`, as Kaldi's `add-deltas`."""
    reach = order * window
    level = frames[np.clip(np.arange(-reach, len(frames) + reach), 0, len(frames) - 1)]
    norm = 2 * sum(lag * lag for lag in range(1, window + 1))
    parts = [frames]
    for _ in range(order):
        count = len(level) - 2 * window
        slopes = np.zeros((count, frames.shape[1]), frames.dtype)
        for lag in range(1, window + 1):
            slopes += lag / norm * (level[window + lag :][:count] - level[window - lag :][:count])
        level, reach = slopes, reach - window
        parts.append(level[reach : reach + len(frames)])
    return np.hstack(parts)


def _normalise(stored: Array, settings: TransformSettings) -> Array:
    frames = stored - np.float32(settings.subtract_mean) * stored.mean(axis=0)
    if settings.normalise_energy:
        energy = np.maximum(stored[:, 0], stored[:, 0].max() - ENERGY_RANGE)
        frames[:, 0] = energy - energy.mean()
    return frames


def _expand(stored: Array, settings: TransformSettings, pca: Pca | None) -> Array:
    frames = _normalise(stored, settings)
    if pca:
        frames = (frames - pca.mean) @ pca.modes
    return add_deltas(frames, settings.deltas, settings.delta_window)


def _fit_pca(stored: Mapping[str, Array], settings: TransformSettings) -> Pca:
    from sklearn.decomposition import PCA  # slow to import, and scoring does without it

    ids, sample, count = list(stored), [], 0
    for index in np.random.default_rng(0).permutation(len(ids)):
        sample.append(_normalise(stored[ids[index]], settings))
        count += len(sample[-1])
        if count >= PCA_FRAMES:
            break
    frames = np.concatenate(sample)
    if settings.pca > min(frames.shape):
        raise InputError(
            f"transform.pca is {settings.pca}, but there are only {len(frames)} training frames "
            f"of {frames.shape[1]} values. Lower it."
        )
    pca = PCA(settings.pca, copy=False, svd_solver="randomized", iterated_power=4, random_state=0).fit(frames)
    return Pca(pca.mean_, np.ascontiguousarray(pca.components_.T), np.sqrt(pca.explained_variance_))
