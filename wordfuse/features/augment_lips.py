"""Other framings and light, applied to mouth images."""

from collections.abc import Sequence

import cv2
import numpy as np

from wordfuse.arrays import Array
from wordfuse.features.augment import frames_at
from wordfuse.features.settings import STEADY_SHAPE, AugmentSettings

MOST_CHANNELS = 4  # OpenCV warps the frames as the channels of one image, up to this many


class LipAugmenter:
    def __init__(self, utterances: Sequence[Array], settings: AugmentSettings, stride: int = 1) -> None:
        """The network looks at every `stride`-th image, so those between are only repeats."""
        self._utterances, self._settings, self._stride = utterances, settings, stride

    def __call__(self, chosen: Sequence[int], positions: Array, rng: np.random.Generator) -> Array:
        seen = zip(chosen, positions[:, :: self._stride], strict=True)
        clips = np.stack([self._moved(frames_at(self._utterances[index], at), rng) for index, at in seen])
        return clips.repeat(self._stride, axis=1)

    def _moved(self, frames: Array, rng: np.random.Generator) -> Array:
        """One shift, zoom, tilt and mirroring for the whole clip."""
        (height, width), settings = STEADY_SHAPE, self._settings
        zoom = np.exp(settings.zoom * (rng.uniform(-1, 1) + 0.6 * rng.uniform(-1, 1, 2)))
        tilt = settings.zoom * rng.uniform(-0.7, 0.7)
        side = rng.choice([-1, 1]) if settings.mirror else 1
        axes = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]]) * zoom * [side, 1]
        centre = np.array([width - 1, height - 1]) / 2
        to_source = np.column_stack([axes, centre - axes @ centre + settings.shift * width * rng.uniform(-1, 1, 2)])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP  # linear would blur what scoring sees sharp
        moved = []
        for first in range(0, len(frames), MOST_CHANNELS):
            pixels = np.ascontiguousarray(frames[first : first + MOST_CHANNELS].T).reshape(height, width, -1)
            warped = cv2.warpAffine(pixels, to_source, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
            moved.append(warped.reshape(height * width, -1).T)
        return np.concatenate(moved)
