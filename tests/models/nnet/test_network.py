import numpy as np
import pytest
import torch
from helpers import decode
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.errors import InputError
from wordfuse.features.augment import VectorAugmenter
from wordfuse.features.description import Description
from wordfuse.features.settings import AugmentSettings
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.model import Model
from wordfuse.models.nnet.egs import SILENCE, Egs, Example
from wordfuse.models.nnet.muon import orthogonalised
from wordfuse.models.nnet.network import Network, Tdnn
from wordfuse.models.nnet.neural import Neural
from wordfuse.models.nnet.sgd import as_emissions, fit_network, to_onnx
from wordfuse.models.nnet.units import Units
from wordfuse.models.settings import NetworkSettings

TINY = NetworkSettings(width=16, layers=3, channels=8, epochs=40, least_examples=0, batch=16)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("kind", "dim", "stride"), [("fbank", 40, 3), ("fbank", 23, 2), ("mouth", 768, 2), ("supplied", 7, 2)]
)
def test_onnx_runtime_gives_what_torch_gives_at_any_length(kind, dim, stride):
    network = Network(kind, dim, 9, stride, TINY).eval()
    emissions = Neural(to_onnx(network, dim), None)
    for frames in 1, 2, 7, 100:
        features = 100 + 10 * torch.randn(1, frames, dim)
        expected = network(features)[0][0].detach().numpy()
        assert expected.shape == (-(-frames // stride), 9)
        np.testing.assert_allclose(emissions.log_likelihoods(features[0].numpy()), expected, atol=1e-3)


def test_the_recording_level_does_not_reach_the_network():
    network, features = Network("fbank", 40, 9, 3, TINY).eval(), 3 * torch.randn(1, 30, 40)
    torch.testing.assert_close(network(features + 9), network(features), atol=1e-4, rtol=0)


def test_a_tdnn_layer_is_a_dilated_convolution():
    layer, frames = Tdnn(4, 5, [-2, 0, 2], stride=2).eval(), torch.randn(3, 11, 4)
    kernel = layer.layers[0].weight.reshape(5, 3, 4).transpose(1, 2)
    expected = torch.nn.functional.conv1d(frames.transpose(1, 2), kernel, stride=2, padding=2, dilation=2).relu()
    torch.testing.assert_close(layer(frames), expected.transpose(1, 2), atol=1e-4, rtol=0)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_muons_step_keeps_the_singular_vectors_and_evens_their_values(shape):
    matrix = np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 0.1, shape[1])
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(torch.tensor(matrix)).numpy() @ right.T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-8)
    assert 0.6 < np.diag(values).min() <= np.diag(values).max() < 1.25


def test_alignments_are_carried_to_another_frame_rate():
    alignment = np.array([0, 0, 5, 5, 6, 6, 0, 0])
    units = Units(Topology({"a": (5, 6), "b": (5,)}, (0,), np.full(7, 0.5)), by_phones=False)
    assert units.example("a", alignment, 4).progress.tolist() == [-1, 0.25, 0.75, -1]
    assert units.example("b", np.array([0, 5, 0, 0, 0, 0, 0, 0]), 1).progress.tolist() == [0.5]


@given(st.integers(0, 100), st.integers(1, 60), st.integers(0, 30))
def test_every_targets_frame_comes_from_that_part_of_its_word(seed, duration, silence):
    progress = np.pad((np.arange(duration) + 0.5) / duration, silence, constant_values=-1)
    examples = [Example(word, progress) for word in "abab"]
    egs = Egs(examples, NetworkSettings(epochs=4, least_examples=0), AugmentSettings(), frame_ms=10)
    batches = list(egs.batches(np.random.default_rng(seed)))
    assert sorted(index for chosen, _, _ in batches for index in chosen) == sorted([0, 1, 2, 3] * 4)
    for chosen, positions, targets in batches:
        for index, at, states in zip(chosen, positions[:, :: egs.stride], targets, strict=True):
            chain, inside = egs.topology.words[examples[index].units], np.rint(at) - silence
            spoken = (inside >= 0) & (inside < duration)
            assert (states[~spoken] == SILENCE).all()
            assert (states[spoken] == chain[0] + ((inside[spoken] + 0.5) / duration * len(chain)).astype(int)).all()


def sweep(word, rng):
    """Silence, a line that rises or falls, and silence."""
    progress = np.pad(np.linspace(0.01, 0.99, rng.integers(15, 30)), rng.integers(2, 8, 2), constant_values=-1)
    level = np.where(progress < 0, 0, 1 + (progress if word == "up" else 1 - progress))
    return (level[:, None] * [1, -1, 2] + rng.normal(0, 0.1, (len(level), 3))).astype(np.float32), Example(
        word, progress
    )


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_trained_network_tells_words_apart_and_loads_back(tmp_path, monkeypatch, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: device == "cuda")
    rng, augment = np.random.default_rng(0), AugmentSettings()
    frames, examples = zip(*(sweep(word, rng) for word in ("down", "up") * 16), strict=True)
    egs = Egs(examples, TINY, augment, frame_ms=None)
    network, losses = fit_network("supplied", 3, egs, VectorAugmenter([frames], augment), TINY)
    Model(Description(kind="supplied"), 3, None, Hmm(egs.topology, as_emissions(network, egs, frames))).save(tmp_path)
    model = Model.load(tmp_path)
    assert losses[max(losses)] < 0.8 * losses[min(losses)]
    assert [model.score(sweep(word, rng)[0]).argmax() for word in ("down", "up") * 10] == [0, 1] * 10

    words, shuffled = (
        [decode(model, order(sweep("up", rng)[0])).evidence["likeness"] for _ in range(10)]
        for order in (np.array, rng.permutation)
    )
    assert min(words) > np.mean(shuffled)

    (tmp_path / "network.onnx").write_bytes(b"not a network")
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path).score(frames[0])
