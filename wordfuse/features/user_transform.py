"""A transform in a user's own file: `apply`, and perhaps `fit`, which sees only a split's training utterances."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array, plain_arrays
from wordfuse.errors import InputError
from wordfuse.plugins import blaming, load_plugin

APPLY = "apply(parameters, frames)"


@dataclass(frozen=True)
class UserTransform:
    file: Path | None  # None in a model that was loaded without being given it
    parameters: Mapping[str, Array]

    @classmethod
    def fit(cls, file: Path, utterances: Mapping[str, Array], text: Mapping[str, str]) -> "UserTransform":
        fit = getattr(load_plugin(file, APPLY), "fit", None)
        with blaming(file):
            return cls(file, plain_arrays(fit(utterances, text), f"{file}: fit") if fit else {})

    def __call__(self, stored: Array) -> Array:
        if not self.file:
            raise InputError("the model was trained with a transform of your own. Name its file with --transform.")
        with blaming(self.file):
            apply = load_plugin(self.file, APPLY).apply
            frames = np.ascontiguousarray(apply(self.parameters, stored.copy()), np.float32)
        if frames.ndim != 2 or not frames.size or not np.isfinite(frames).all():
            raise InputError(f"{self.file}: apply must return a (frames, values) matrix of finite numbers.")
        return frames
