import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d

from wordfuse.errors import InputError
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import add_deltas, fit_transform


@given(st.integers(1, 12), st.integers(1, 3))
def test_deltas_are_kaldis_filters_with_repeated_edges(frames, window):
    values = np.random.default_rng(frames).normal(size=(frames, 3))
    slope = np.arange(-window, window + 1) / np.sum(np.arange(-window, window + 1) ** 2)
    expected = [correlate1d(values, taps, axis=0, mode="nearest") for taps in (slope, np.convolve(slope, slope))]
    np.testing.assert_allclose(add_deltas(values, 2, window), np.hstack([values, *expected]), atol=1e-12)


def test_pca_finds_the_covariances_eigenvectors_after_each_utterances_mean():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(30, 30)) * 0.5 ** np.arange(30)[:, None]
    stored = {str(n): (rng.normal(size=(20, 30)) @ mixing + 50 * rng.normal(size=30)).astype("f4") for n in range(20)}
    transform, frames = fit_transform(stored, TransformSettings(pca=4))
    centred = np.concatenate([values - values.mean(axis=0) for values in stored.values()])
    variances, vectors = np.linalg.eigh(np.cov(centred.T))
    np.testing.assert_allclose(np.abs(vectors[:, :-5:-1].T @ transform.pca.modes), np.eye(4), atol=1e-3)
    np.testing.assert_allclose(transform.pca.deviations**2, variances[:-5:-1], rtol=1e-3)
    np.testing.assert_allclose(np.concatenate(list(frames.values())).std(axis=0), np.ones(8), atol=1e-4)
    np.testing.assert_array_equal(transform(stored["3"]), frames["3"])


def test_the_recording_level_does_not_matter():
    stored = np.random.default_rng(0).normal(size=(30, 13)).astype("f4")
    transform, _ = fit_transform({"a": stored}, TransformSettings(normalise_energy=True, subtract_mean=0.5))
    np.testing.assert_allclose(transform(stored + 7 * np.eye(13, dtype="f4")[0]), transform(stored), atol=1e-5)


def test_more_components_than_values_is_an_error():
    with pytest.raises(InputError, match="Lower it"):
        fit_transform({"a": np.ones((30, 4), "f4")}, TransformSettings(pca=12))
