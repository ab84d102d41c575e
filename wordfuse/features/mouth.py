"""Steady mouth images, for networks.

The paper's images are rescaled and re-lit frame by frame, which turns errors in the corners into movement.
Here the crop is centred once for the whole utterance, at the scale of the face, and so is the contrast.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from wordfuse.arrays import Array
from wordfuse.features.description import Description
from wordfuse.features.lips import GREY_MEAN, MOUTH_ROW, REGION_WIDTH, at_frame_rate, crop, lip_steps
from wordfuse.features.settings import STEADY_SHAPE, LipSettings
from wordfuse.media.video import Video

SPAN = 0.95  # of the mouth region's width
BLACK_LEVEL = 10  # added before the logarithm, so that noise in the dark is not magnified
GREY_DEVIATION = 35


def steady_images(video: Video, settings: LipSettings) -> Array:
    """(frames, 24, 32) uint8, at the settings' frame rate."""
    steps, (height, width) = lip_steps(video, settings), STEADY_SHAPE
    x, y = np.median(steps.corners, axis=0).reshape(2, 2).mean(axis=0)
    span = SPAN * REGION_WIDTH
    y += (0.5 - MOUTH_ROW) * span * height / width
    logs = np.log(steps.levelled + BLACK_LEVEL).astype(np.float32)
    images = np.stack([crop(image, x, y, span, width, height) for image in logs])
    images = GREY_MEAN + GREY_DEVIATION * (images - images.mean()) / max(images.std(), 1e-3)
    return at_frame_rate(images, steps.times, settings.fps)


def extractor(description: Description) -> Callable[[Video], Array]:
    assert description.lips
    return partial(steady_images, settings=description.lips)
