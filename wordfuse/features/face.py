"""Finding the mouth region in a full face."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import cv2.data
import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import Clip
from wordfuse.errors import InputError
from wordfuse.features.smoothing import smooth
from wordfuse.media.video import Video, read_video

DETECTION_INTERVAL = 0.1  # seconds between the frames that are searched
SEARCH_SIDES = (144, 288)  # the picture's shorter side while searching: the second finds smaller faces
# The mouth region, in widths of the detector's box: its centre from the box's top left, and its size.
MOUTH_CENTRE = np.array([0.5, 0.8])
MOUTH_WIDTH = 0.52
SAMPLED_VIDEOS = 12


def track_mouth(video: Video, smoothing: float) -> Array | None:
    """(frames, 3): the mouth region's centre x, centre y and width in pixels. None if no frame shows a face."""
    _, searched = np.unique((video.times - video.times[0] + 1e-3) // DETECTION_INTERVAL, return_index=True)
    for side in SEARCH_SIDES:
        faces = {index: face for index in searched if (face := _largest_face(video.frames[index], side)) is not None}
        if faces:
            boxes = smooth(video.times[list(faces)], np.stack(list(faces.values())), video.times, smoothing)
            return np.column_stack([boxes[:, :2] + MOUTH_CENTRE * boxes[:, 2:], MOUTH_WIDTH * boxes[:, 2]])
    return None


def find_framing(clips: Sequence[Clip]) -> Literal["face", "mouth"]:
    """`face` if the middle frame shows one, in more than a third of a sample of them."""
    sample, faces = clips[:: len(clips) // SAMPLED_VIDEOS + 1], 0
    for clip in sample:
        with suppress(InputError):
            frames = read_video(clip).frames
            faces += any(_largest_face(frames[len(frames) // 2], side) is not None for side in SEARCH_SIDES)
    return "face" if 3 * faces > len(sample) else "mouth"


def _largest_face(frame: Array, side: int) -> Array | None:
    """Left, top and width."""
    scale = min(side / min(frame.shape), 1)
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    faces = _detector().detectMultiScale(small, scaleFactor=1.1, minNeighbors=3, minSize=(36, 36))
    return np.array(max(faces, key=lambda box: (box[2], *box))[:3]) / scale if len(faces) else None


@cache
def _detector() -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")))
