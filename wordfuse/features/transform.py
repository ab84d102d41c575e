"""From stored features to a model's input. What is fitted here belongs to the model, like Kaldi's `final.mat`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.features.quantise import fit_codebooks, quantise
from wordfuse.features.settings import TransformSettings
from wordfuse.features.user_transform import UserTransform
from wordfuse.vecmath import summing

ENERGY_RANGE = np.float32(50 * np.log(10) / 10)  # 50 dB: how far under its peak the log energy may fall
UNTAPERED = 3  # values after the first
PCA_FRAMES = 20_000  # about this many training frames are enough to fit it on
USER_PREFIX = "own_"  # of the stored arrays of a user's transform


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
    scale: Array  # (dim,) and their standard deviation; for codebooks, more than that of the later values
    codebooks: Array | None = None  # (1 + deltas, codewords, values): for the values, and for each order of slope
    user: UserTransform | None = None  # comes before all the rest

    def __call__(self, stored: Array) -> Array:
        """(frames, dim) float32, with zero mean and unit variance on the training data; or their codewords."""
        frames = self.standardise(_expand(self.user(stored) if self.user else stored, self.settings, self.pca))
        return frames if self.codebooks is None else quantise(frames, self.codebooks)

    def standardise(self, frames: Array) -> Array:
        return (frames - self.offset) / self.scale

    def arrays(self) -> dict[str, Array]:
        arrays = {"offset": self.offset, "scale": self.scale}
        arrays |= {f"pca_{name}": values for name, values in vars(self.pca).items()} if self.pca else {}
        arrays |= {} if self.codebooks is None else {"codebooks": self.codebooks}
        return arrays | ({USER_PREFIX + name: a for name, a in self.user.parameters.items()} if self.user else {})

    @classmethod
    def of(cls, settings: TransformSettings, arrays: Mapping[str, Array], user_file: Path | None) -> "Transform":
        pca = Pca(arrays["pca_mean"], arrays["pca_modes"], arrays["pca_deviations"]) if settings.pca else None
        parameters = {name.removeprefix(USER_PREFIX): a for name, a in arrays.items() if name.startswith(USER_PREFIX)}
        user = UserTransform(user_file, parameters) if settings.file else None
        return cls(settings, pca, arrays["offset"], arrays["scale"], arrays.get("codebooks"), user)


def fit_transform(
    stored: Mapping[str, Array], settings: TransformSettings, user: UserTransform | None = None
) -> tuple[Transform, dict[str, Array]]:
    """The transform for these training utterances, and what it makes of them."""
    if user:
        stored = {id_: user(frames) for id_, frames in stored.items()}
        if len({frames.shape[1] for frames in stored.values()}) > 1:
            raise InputError(
                f"{user.file}: apply must return (frames, values), with as many values for every utterance."
            )
    pca = _fit_pca(stored, settings) if settings.pca else None
    expanded = {id_: _expand(frames, settings, pca) for id_, frames in stored.items()}
    count = sum(map(len, expanded.values()))
    mean = np.sum([frames.sum(axis=0, dtype=float) for frames in expanded.values()], axis=0) / count
    variance = np.sum([((frames - mean) ** 2).sum(axis=0) for frames in expanded.values()], axis=0) / count
    scale = np.where(variance > 1e-12, np.sqrt(variance), 1)
    if settings.codewords:  # the higher cepstra say little, and would take up most of a codebook
        ranks = np.tile(np.arange(len(scale) // (1 + settings.deltas)), 1 + settings.deltas)
        scale = scale * np.maximum(ranks / UNTAPERED, 1) ** settings.taper
    transform = Transform(settings, pca, mean.astype(np.float32), scale.astype(np.float32), user=user)
    for id_, frames in expanded.items():
        expanded[id_] = transform.standardise(frames)
    if settings.codewords:
        codebooks = fit_codebooks(expanded.values(), 1 + settings.deltas, settings.codewords)
        quantised = {id_: quantise(frames, codebooks) for id_, frames in expanded.items()}
        return replace(transform, codebooks=codebooks), quantised
    return transform, expanded


@summing
def add_deltas(frames: Array, order: int, window: int) -> Array:
    """The frames with their regression slopes up to `order`, as Kaldi's `add-deltas`."""
    count, dim = frames.shape
    reach, norm = order * window, window * (window + 1) * (2 * window + 1) / 3
    level = np.empty((count + 2 * reach, dim), frames.dtype)
    for t in range(len(level)):
        for d in range(dim):
            level[t, d] = frames[min(max(t - reach, 0), count - 1), d]
    result = np.empty((count, (order + 1) * dim), frames.dtype)
    for part in range(order + 1):
        if part:  # all frames as one long row, in which a lag is `dim` values
            values, slopes = level.ravel(), np.zeros((len(level) - 2 * window) * dim, frames.dtype)
            for lag in range(1, window + 1):
                ahead, behind = values[(window + lag) * dim :], values[(window - lag) * dim :]
                for i in range(len(slopes)):
                    slopes[i] += lag / norm * (ahead[i] - behind[i])
            level, reach = slopes.reshape(-1, dim), reach - window
        for t in range(count):
            for d in range(dim):
                result[t, part * dim + d] = level[reach + t, d]
    return result


@summing
def _normalise(stored: Array, share: float, energy: bool) -> Array:
    """Without that share of the mean. With `energy`, the first value is floored and loses its whole mean."""
    frames, mean = np.empty(stored.shape, np.float32), np.zeros(stored.shape[1])
    for t in range(len(stored)):
        for d in range(len(mean)):
            mean[d] += stored[t, d] / len(stored)
    for t in range(len(stored)):
        for d in range(len(mean)):
            frames[t, d] = stored[t, d] - share * mean[d]
    if energy:
        floored = np.maximum(stored[:, 0], stored[:, 0].max() - ENERGY_RANGE)
        floored -= floored.mean()
        for t in range(len(stored)):
            frames[t, 0] = floored[t]
    return frames


def _expand(stored: Array, settings: TransformSettings, pca: Pca | None) -> Array:
    frames = _normalise(stored, settings.subtract_mean, settings.normalise_energy)
    if pca:
        frames = (frames - pca.mean) @ pca.modes
    return add_deltas(frames, settings.deltas, settings.delta_window)


def _fit_pca(stored: Mapping[str, Array], settings: TransformSettings) -> Pca:
    from sklearn.decomposition import PCA  # slow to import, and scoring does without it

    ids, sample, count = list(stored), [], 0
    for index in np.random.default_rng(0).permutation(len(ids)):
        sample.append(_normalise(stored[ids[index]], settings.subtract_mean, settings.normalise_energy))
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
