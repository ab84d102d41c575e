"""From a Whisper's published weights to the first layers of its encoder, as an ONNX graph with 8-bit weights."""

import io
import logging
import warnings
from typing import Any

import onnx
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional
from transformers import WhisperFeatureExtractor, WhisperModel

from wordfuse.errors import InputError
from wordfuse.features.whisper_files import unloadable, whisper_folder

# A few of Whisper's units are far larger than the rest, so one scale for a whole layer's input would cost four times
# the error.
BLOCK = 128


class Encoder(torch.nn.Module):
    """From a (frames, bins) power spectrum to (frames / 2, dim) normalised states."""

    def __init__(self, encoder: Any, layers: int) -> None:
        super().__init__()
        self.encoder, self.layers = encoder, layers
        filters = WhisperFeatureExtractor(feature_size=encoder.config.num_mel_bins).mel_filters
        self.filters = torch.tensor(filters, dtype=torch.float32)

    def forward(self, power: Tensor) -> Tensor:
        encoder, mel = self.encoder, (power @ self.filters).clamp(min=1e-10).log10()
        mel = (torch.maximum(mel, mel.max() - 8) + 4) / 4
        hidden = functional.pad(functional.gelu(encoder.conv1(mel.T[None])), (1, 1)).transpose(1, 2)
        # The second convolution as a matrix product, which can be quantised.
        taps = torch.cat([hidden[:, :-2:2], hidden[:, 1:-1:2], hidden[:, 2::2]], dim=2)
        kernel = encoder.conv2.weight.permute(0, 2, 1).flatten(1)
        hidden = functional.gelu(functional.linear(taps, kernel, encoder.conv2.bias))
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers[: self.layers]:
            hidden = layer(hidden, None)
        return functional.layer_norm(hidden, (encoder.config.d_model,))[0]


def quantised_encoder(model: str, layers: int) -> bytes:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    encoder = _load(model)
    if layers > len(encoder.layers):
        raise InputError(f"whisper.layers is {layers}; {model} has {len(encoder.layers)}.")
    module, file = Encoder(encoder, layers), io.BytesIO()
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
