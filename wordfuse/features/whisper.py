"""The hidden states of a frozen Whisper encoder. It needs the `pretrained` extra."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from wordfuse.arrays import Array
from wordfuse.devices import usable_device
from wordfuse.errors import InputError
from wordfuse.features.description import Description
from wordfuse.features.settings import WhisperSettings
from wordfuse.media.audio import resample

RATE, WINDOW, HOP = 16000, 400, 160
PEAK = 0.5  # Whisper's input depends on the level, so every utterance is brought to this one


class Whisper:
    """The encoder runs on the utterance as it is, with its table of positions cut short, not padded to 30 s."""

    def __init__(self, settings: WhisperSettings, rate: int, device: str = "auto") -> None:
        self._settings, self._rate = settings, rate
        self._encoder, self._filters = load(settings.model)
        self._encoder.to(usable_device(device))
        if settings.layers > len(self._encoder.layers):
            raise InputError(f"whisper.layers is {settings.layers}; {settings.model} has {len(self._encoder.layers)}.")

    def __call__(self, utterances: Sequence[Array]) -> list[Array]:
        """(frames, dim) for each; no rows for one that is shorter than a window."""
        samples = [resample(sound * np.float32(PEAK / np.abs(sound).max()), self._rate, RATE) for sound in utterances]
        features = [np.empty((0, 0), np.float32)] * len(samples)
        for length in {len(sound) for sound in samples if len(sound) >= WINDOW}:
            rows = [row for row, sound in enumerate(samples) if len(sound) == length]
            for row, frames in zip(rows, self._encode(np.stack([samples[row] for row in rows])), strict=True):
                features[row] = frames
        return features

    def _encode(self, batch: Array) -> Array:
        encoder, gelu = self._encoder, torch.nn.functional.gelu
        with torch.inference_mode():
            spectrum = torch.stft(
                torch.from_numpy(batch), WINDOW, HOP, window=torch.hann_window(WINDOW), return_complex=True
            )
            mel = (self._filters @ spectrum[..., :-1].abs().square()).clamp(min=1e-10).log10()
            mel = (torch.maximum(mel, mel.amax(dim=(1, 2), keepdim=True) - 8) + 4) / 4
            hidden = gelu(encoder.conv2(gelu(encoder.conv1(mel.to(encoder.device))))).transpose(1, 2)
            hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
            for layer in encoder.layers[: self._settings.layers]:
                hidden = layer(hidden, None)
            hidden = torch.nn.functional.layer_norm(hidden, hidden.shape[2:]).transpose(1, 2)
            steps = max(round(hidden.shape[2] / self._settings.pool), 1)
            return torch.nn.functional.adaptive_avg_pool1d(hidden, steps).transpose(1, 2).contiguous().numpy(force=True)


@cache
def load(model: str) -> tuple[Any, torch.Tensor]:
    """Only safetensors weights are read, since the other format is a pickle."""
    from huggingface_hub import try_to_load_from_cache
    from transformers import WhisperFeatureExtractor, WhisperModel

    try:
        # Asking the hub first would keep a node without a network waiting.
        cached = not os.path.isdir(model) and isinstance(try_to_load_from_cache(model, "model.safetensors"), str)
        options: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32, "local_files_only": cached}
        encoder: Any = WhisperModel.from_pretrained(model, **options).encoder
    except (OSError, ValueError) as error:
        raise InputError(
            f"Whisper could not be loaded from {model}: {str(error).splitlines()[0]}\nGet its config.json and "
            "model.safetensors from huggingface.co, and name their folder with: --set whisper.model=DIR"
        ) from error
    filters = WhisperFeatureExtractor(feature_size=encoder.config.num_mel_bins).mel_filters
    return encoder.eval(), torch.tensor(filters.T, dtype=torch.float32)


def extractor(description: Description) -> Callable[[Sequence[Array]], list[Array]]:
    assert description.whisper
    assert description.rate
    return Whisper(description.whisper, description.rate, description.device)
