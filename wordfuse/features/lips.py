"""Normalised mouth images: steps 1 to 4 of Lee and Park's lip features. Steps 5 and 6 are the model's transform."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import ndtri

from wordfuse.arrays import Array
from wordfuse.errors import NoMouthError
from wordfuse.features.description import Description
from wordfuse.features.face import track_mouth
from wordfuse.features.settings import IMAGE_SHAPE, LipSettings
from wordfuse.features.smoothing import smooth
from wordfuse.media.video import Video

REGION_WIDTH, REGION_HEIGHT = 80, 60
STRIP = 8  # columns on each side that measure the light
# A fixed Gaussian in place of the training pixels' own: the same up to scale, so all folds share the images.
GREY_MEAN, GREY_DEVIATION = 128.0, 40.0
DARK_SHARE = 0.12  # of the region's pixels fall under the threshold
TEETH = 25  # columns: the widest bright gap within the dark region
MOUTH_SHARE = 0.9  # of the image's width lies between the corners
MOUTH_ROW = 0.42  # of the image's height lies above them
MAX_TILT = np.radians(30)
LEAST_CONTRAST = 1.0  # grey levels of deviation; a region with less is blank
LEAST_MOTION = 0.75  # grey levels over time, in the pixels that change most; compression alone stays under it


@dataclass(frozen=True)
class LipSteps:
    """What each step made of a video. All but `images` have one entry per frame that showed something."""

    times: Array
    region: Array  # (frames, height, width) around the mouth
    levelled: Array  # step 1
    specified: Array  # step 2
    dark: Array  # step 3: the pixels under the threshold
    corners: Array  # (frames, 4): left x, left y, right x, right y, smoothed
    aligned: Array  # step 4: (frames, 44, 50)
    images: Array  # `aligned` at the settings' frame rate, uint8


def lip_steps(video: Video, settings: LipSettings) -> LipSteps:
    region = _mouth_region(video, settings)
    shown = region.std(axis=(1, 2)) >= LEAST_CONTRAST
    if shown.sum() < 2:
        raise NoMouthError("the picture is blank")
    region, times = region[shown], video.times[shown]
    if np.quantile(region.std(axis=0), 0.99) < LEAST_MOTION:
        raise NoMouthError("the picture is frozen")
    levelled = level_sides(region)
    specified = specify_histogram(levelled)
    dark = np.stack([threshold(image) for image in specified])
    found = {index: ends for index, mask in enumerate(dark) if (ends := find_corners(mask)) is not None}
    if not found:
        raise NoMouthError("no mouth was found")
    corners = smooth(times[list(found)], np.stack(list(found.values())), times, settings.smoothing)
    aligned = np.stack([align(image, ends) for image, ends in zip(specified, corners, strict=True)])
    images = at_frame_rate(aligned, times, settings.fps)
    return LipSteps(times, region, levelled, specified, dark, corners, aligned, images)


def level_sides(images: Array) -> Array:
    """Step 1: subtract, in the log domain, the line from the left strip's mean to the right strip's."""
    logs = np.log1p(images)
    left, right = (strip.mean(axis=(1, 2), keepdims=True) for strip in (logs[..., :STRIP], logs[..., -STRIP:]))
    width = images.shape[2]
    position = (np.arange(width, dtype=np.float32) - (STRIP - 1) / 2) / (width - STRIP)
    return np.expm1(logs - (right - left) * (position - 0.5))


def specify_histogram(images: Array) -> Array:
    """Step 2: give each image's pixels a Gaussian histogram, by rank. Equal pixels stay equal."""
    pixels = images[0].size
    grey = (GREY_MEAN + GREY_DEVIATION * ndtri(np.arange(2 * pixels + 1) / (2 * pixels))).astype(np.float32)
    specified = np.empty(images.shape, np.float32)
    for image, result in zip(images, specified, strict=True):
        _, level, counts = np.unique(image.ravel(), return_inverse=True, return_counts=True)
        result[:] = grey[2 * np.cumsum(counts) - counts][level].reshape(image.shape)
    return specified


def threshold(image: Array) -> Array:
    """Step 3: the dark pixels.

    Darkness is measured against what lies above and below, so that the line between the lips stands out,
    and shadows at the sides, hair and most of a beard do not.
    """
    blurred = cv2.GaussianBlur(image, (0, 0), sigmaX=1.5, sigmaY=0.7)
    depth = cv2.morphologyEx(blurred, cv2.MORPH_BLACKHAT, np.ones((25, 1), np.uint8), borderType=cv2.BORDER_REPLICATE)
    return depth > np.quantile(depth, 1 - DARK_SHARE)


def find_corners(dark: Array) -> Array | None:
    """Step 3: the two ends of the dark region that is widest and nearest the centre, as x, y, x, y."""
    height, width = dark.shape
    # Teeth cut the dark region in two; only the middle columns are bridged, so side shadows stay apart.
    bridged = dark.astype(np.uint8)
    middle = np.s_[:, width // 4 : -width // 4]
    bridged[middle] = cv2.morphologyEx(bridged, cv2.MORPH_CLOSE, np.ones((1, TEETH), np.uint8), borderValue=0)[middle]
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(bridged)
    if count < 2:
        return None
    off_centre = np.hypot(centres[1:, 0] / width - 0.5, centres[1:, 1] / height - 0.5)
    best = 1 + np.argmax(boxes[1:, cv2.CC_STAT_WIDTH] * np.exp(-0.5 * (off_centre / 0.2) ** 2))
    rows, columns = np.nonzero(labels == best)
    left, right = columns.min(), columns.max()
    left_row, right_row = rows[columns <= left + 2].mean(), rows[columns >= right - 2].mean()
    if right - left < width / 5 or abs(np.arctan2(right_row - left_row, right - left)) > MAX_TILT:
        return None
    return np.array([left, left_row, right, right_row])


def align(image: Array, corners: Array) -> Array:
    """Step 4: rotate and scale so that the corners land on the same two points of a 44×50 image."""
    height, width = IMAGE_SHAPE
    across = (corners[2:] - corners[:2]) / (MOUTH_SHARE * width)
    axes = np.array([[across[0], -across[1]], [across[1], across[0]]])
    origin = (corners[:2] + corners[2:]) / 2 - axes @ [(width - 1) / 2, MOUTH_ROW * height]
    return _sample(image, np.column_stack([axes, origin]), width, height)


def at_frame_rate(images: Array, times: Array, fps: int) -> Array:
    """Linear interpolation to evenly spaced uint8 frames, so that a short word has a frame for each state."""
    wanted = times[0] + np.arange(int((times[-1] - times[0]) * fps + 0.1) + 1) / fps
    position = np.interp(wanted, times, np.arange(len(times)))
    before = np.minimum(position.astype(int), len(times) - 2)
    share = (position - before).astype(np.float32)[:, None, None]
    return np.rint((1 - share) * images[before] + share * images[before + 1]).clip(0, 255).astype(np.uint8)


def _mouth_region(video: Video, settings: LipSettings) -> Array:
    if settings.framing == "mouth":
        size = REGION_WIDTH, max(round(REGION_WIDTH * video.frames.shape[1] / video.frames.shape[2]), 1)
        return np.stack([cv2.resize(f.astype(np.float32), size, interpolation=cv2.INTER_AREA) for f in video.frames])
    track = track_mouth(video, settings.smoothing)
    if track is None:
        raise NoMouthError("no face was found")
    size = REGION_WIDTH, REGION_HEIGHT
    places = zip(video.frames, track, strict=True)
    return np.stack([crop(frame.astype(np.float32), x, y, span, *size) for frame, (x, y, span) in places])


def crop(image: Array, x: float, y: float, span: float, width: int, height: int) -> Array:
    """The part around (x, y) that is `span` pixels wide, in `width` × `height` pixels."""
    # Sampling at a multiple of the size and averaging down keeps it from aliasing.
    over = int(np.ceil(span / width))
    step = span / (over * width)
    to_source = np.array([[step, 0, x - span / 2], [0, step, y - step * over * height / 2]])
    sampled = _sample(image, to_source, over * width, over * height)
    return cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)


def _sample(image: Array, to_source: Array, width: int, height: int) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_source, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def extractor(description: Description) -> Callable[[Video], Array]:
    settings = description.lips
    assert settings
    return lambda video: lip_steps(video, settings).images
