"""From a Whisper's published weights to the first layers of its encoder, as an ONNX graph with 8-bit weights."""

import io
import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from safetensors import SafetensorError
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn import functional
from transformers import WhisperFeatureExtractor, WhisperModel

from wordfuse.errors import InputError
from wordfuse.features.whisper import MOST_STEPS, STEP, levelled, power_spectrum
from wordfuse.features.whisper_files import unloadable, whisper_folder
from wordfuse.simulate.talker import PHONES, Talker

# A few of Whisper's units are far larger than the rest, so one scale for a whole layer's input would cost four times
# the error.
BLOCK = 128
PADDING_FROM = 100  # the first of Whisper's steps that counts as padding

Heads = tuple[Tensor, Tensor]  # keys and values, each (heads, frames, width of a head)


class Encoder(torch.nn.Module):
    """From a (frames, bins) power spectrum to (frames / 2, dim) normalised states.

    Whisper has only ever heard 30 s, padded with silence, and much of its attention rests on that padding. Running
    the padding would cost thirty times a word. Its keys and values hardly depend on what was said, so a few constant
    `stand_ins` take their place.
    """

    def __init__(self, encoder: Any, layers: int, stand_ins: int) -> None:
        super().__init__()
        self.encoder, self.layers = encoder, encoder.layers[:layers]
        filters = WhisperFeatureExtractor(feature_size=encoder.config.num_mel_bins).mel_filters
        self.filters = torch.tensor(filters, dtype=torch.float32)
        self.padding: list[tuple[Tensor, Tensor, Tensor]] = []
        if stand_ins:
            with torch.no_grad():
                self.padding = [_clustered(heads, stand_ins) for heads in self._run(_padded_speech())[1]]

    def forward(self, power: Tensor) -> Tensor:
        return self._run(power)[0]

    def _run(self, power: Tensor) -> tuple[Tensor, list[Heads]]:
        encoder, mel = self.encoder, (power @ self.filters).clamp(min=1e-10).log10()
        mel = (torch.maximum(mel, mel.max() - 8) + 4) / 4
        hidden = functional.pad(functional.gelu(encoder.conv1(mel.T[None])), (1, 1)).transpose(1, 2)
        # The second convolution as a matrix product, which can be quantised.
        taps = torch.cat([hidden[:, :-2:2], hidden[:, 1:-1:2], hidden[:, 2::2]], dim=2)
        kernel = encoder.conv2.weight.permute(0, 2, 1).flatten(1)
        hidden = functional.gelu(functional.linear(taps, kernel, encoder.conv2.bias))
        hidden, attended = hidden + encoder.embed_positions.weight[: hidden.shape[1]], []
        for number, layer in enumerate(self.layers):
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(hidden)
            queries, keys, values = (
                project(normed).reshape(-1, attention.num_heads, attention.head_dim).transpose(0, 1)
                for project in (attention.q_proj, attention.k_proj, attention.v_proj)
            )
            attended.append((keys, values))
            queries = queries * attention.scaling
            scores = queries @ keys.transpose(1, 2)
            if self.padding:
                more_keys, more_values, log_counts = self.padding[number]
                scores = torch.cat([scores, queries @ more_keys + log_counts], dim=2)
                values = torch.cat([values, more_values], dim=1)
            heard = (scores.softmax(dim=2) @ values).transpose(0, 1).flatten(1)
            hidden = hidden + attention.out_proj(heard[None])  # with a batch axis, it is a product that gets quantised
            hidden = hidden + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(hidden))))
        return functional.layer_norm(hidden, (encoder.config.d_model,))[0], attended


def _padded_speech() -> Tensor:
    """The power spectrum of a synthetic word, and then silence up to Whisper's 30 s."""
    rng = np.random.default_rng(0)
    word = Talker.random(rng).babble(rng.choice([*PHONES], 8), rng)[: PADDING_FROM * STEP]
    return torch.from_numpy(power_spectrum(np.pad(levelled(word), (0, MOST_STEPS * STEP - len(word)))))


def _clustered(heads: Heads, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each head, the means of the padding's like keys, as columns; those of their values; the log of how many."""
    keys, values = (part[:, PADDING_FROM:] for part in heads)
    means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0)
    labels = torch.from_numpy(np.stack([means.fit_predict(head.numpy()) for head in keys]))
    members = functional.one_hot(labels.long(), count).mT.float()
    counts = members.sum(dim=2, keepdim=True).clamp(min=1e-9)
    return (members @ keys / counts).mT.contiguous(), members @ values / counts, counts.log().mT


def quantised_encoder(model: str, layers: int, stand_ins: int) -> bytes:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    encoder = _load(model)
    if layers > len(encoder.layers):
        raise InputError(f"whisper.layers is {layers}; {model} has {len(encoder.layers)}.")
    module, file = Encoder(encoder, layers, stand_ins), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the tracing exporter is deprecated; the newer one is far slower
        torch.onnx.export(
            module,
            (torch.ones(24, len(module.filters)),),
            file,  # type: ignore[arg-type]
            input_names=["power"],
            output_names=["states"],
            dynamic_axes={"power": {0: "frames"}, "states": {0: "steps"}},
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    filtering = [node.name for node in graph.graph.node if "power" in node.input]  # its range is too wide for 8 bits
    logging.getLogger(MatMulNBitsQuantizer.__module__).setLevel(logging.ERROR)
    options = {"bits": 8, "block_size": BLOCK, "is_symmetric": True, "accuracy_level": 4}
    (quantiser := MatMulNBitsQuantizer(graph, nodes_to_exclude=filtering, **options)).process()
    return bytes(quantiser.model.model.SerializeToString())


def _load(model: str) -> Any:
    options: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32, "attn_implementation": "eager"}
    try:
        return WhisperModel.from_pretrained(whisper_folder(model), **options).encoder.eval()
    except (OSError, ValueError, SafetensorError) as error:
        raise unloadable(model, error) from error
