"""Reading video, as grey uint8 frames with the times that the container gives them."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.media.audio import CUT_INTO_WORDS, OVERSHOOT, too_long
from wordfuse.media.clip import MAX_UTTERANCE_SECONDS, Clip
from wordfuse.media.containers import BROADCAST, is_join, opened_file, origin_of, picture_of, whole_packets

MAX_VIDEO_SIDE = 8192
WORKING_SIDE = 800  # larger pictures are shrunk to this as they are decoded
SEEK_AFTER = 5.0  # a clip that starts sooner is reached by decoding
_ROUNDING = 1e-4
_DECODING_ORDER = "avi", "asf", "mxf"  # these store only the order of decoding, and FFmpeg guesses the rest


@dataclass(frozen=True)
class Video:
    frames: Array  # (frames, height, width)
    times: Array  # (frames,) seconds as a player shows them


def read_video(clip: Clip) -> Video:
    """The frames that cover the clip, as a player shows them: from the last one at or before its start."""
    frames: list[Array] = []
    times: list[float] = []
    with _opened(clip) as (container, stream, origin):
        scale = min(WORKING_SIDE / max(stream.width, stream.height), 1)
        size = {"width": round(stream.width * scale), "height": round(stream.height * scale)}
        before: list[tuple[float, Any]] = []  # the last frame up to the start, which alone is worth converting
        for stamp, frame in _frames(clip, container, stream):
            time = stamp - origin
            if clip.start and time <= clip.start + _ROUNDING:
                before = [(time, frame)]
                continue
            if not times or time > times[-1]:
                for at, shown in [(time, frame)] if times else [*before, (time, frame)]:
                    frames.append(_as_shown(shown.to_ndarray(format="gray", interpolation="AREA", **size), shown))
                    times.append(at)
            if clip.end is not None and time >= clip.end - _ROUNDING:
                break
            _check_length(clip, time)
    if len(frames) < 2:
        raise InputError(f"{clip.path} has fewer than two frames for this utterance")
    return Video(np.stack(frames), np.array(times))


def check_video(clip: Clip) -> float:
    """The clip's length in seconds. It finds what is wrong with a file without decoding all of it."""
    with _opened(clip) as (container, stream, origin):
        times, decoded = [], False
        for packet in _packets(clip, container, stream):
            decoded = decoded or bool(packet.decode())
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                times.append(float(stamp * stream.time_base) - origin)
                if decoded and clip.end is not None and times[-1] > clip.end:
                    break
                if clip.end is None:
                    _check_length(clip, times[-1])
        if not decoded or len(times) < 2:
            raise InputError(f"{clip.path} has fewer than two frames")
        reached = max(times) + np.median(np.diff(np.sort(times)))
        if clip.end is not None:
            if reached < clip.end - OVERSHOOT or reached <= clip.start:
                raise InputError(f"{clip.path} ends before its segment does ({clip.start:g} to {clip.end:g} s)")
            _check_length(clip, clip.end)
            return float(min(clip.end, reached) - clip.start)
        return float(reached - clip.start)


@contextmanager
def _opened(clip: Clip) -> Iterator[tuple[Any, Any, float]]:
    """The container near the clip's start, its picture stream, and the time from which clips are measured."""
    if not Path(clip.path).is_file():
        raise InputError(f"{clip.path} does not exist")
    with opened_file(clip.path, "video") as container:
        if (stream := picture_of(container)) is None:
            raise InputError(f"{clip.path} has no picture")
        if not stream.codec_context or not 0 < max(stream.width, stream.height) <= MAX_VIDEO_SIDE:
            raise InputError(f"{clip.path} has no readable picture of up to {MAX_VIDEO_SIDE} pixels a side")
        stream.codec_context.thread_count = 1
        origin = origin_of(container)
        if clip.start > SEEK_AFTER:
            _seek(clip, container, stream, origin)
        yield container, stream, origin


def _seek(clip: Clip, container: Any, stream: Any, origin: float) -> None:
    """To a key frame before the clip."""
    if container.format.name not in BROADCAST:
        container.seek(int((origin + clip.start - 1) / stream.time_base), stream=stream)
        return
    # Here FFmpeg would stop between key frames, and nothing would decode until the next.
    key_frames = _key_frames(clip.path, Path(clip.path).stat().st_ctime_ns)
    if earlier := [position for time, position in key_frames if time < origin + clip.start - 1]:
        container.seek(earlier[-1], unsupported_byte_offset=True)


@lru_cache(64)
def _key_frames(path: str, version: int) -> list[tuple[float, int]]:
    """Their times and places in bytes, as far as the file's timestamps run on without a join."""
    with opened_file(path, "video") as container:
        found = []
        stamped = (packet for packet in container.demux(picture_of(container)) if packet.dts is not None)
        for previous, packet in pairwise(stamped):
            if is_join(container, float((packet.dts - previous.dts) * packet.time_base)):
                break
            if packet.is_keyframe and packet.pos is not None:
                found.append((float(packet.dts * packet.time_base), packet.pos))
        return found


def _packets(clip: Clip, container: Any, stream: Any) -> Iterator[Any]:
    """With timestamps that run on where two files were joined."""
    shift, reached, lead = 0, None, 0
    if container.format.name == "asf" and stream.guessed_rate:  # its clock starts with decoding, before any picture
        lead = round(stream.codec_context.reorder_depth / (stream.guessed_rate * stream.time_base))
    for packet in whole_packets(container, clip.path):
        # An empty packet with a time repeats the last picture, but a decoder would take it for the end.
        if packet.stream is not stream or (not packet.size and packet.pts is not None):
            continue
        if container.format.name in _DECODING_ORDER and packet.size:
            if packet.dts is None and reached is not None:  # as one may be just after a seek
                packet.dts = reached - shift
            packet.pts = None if packet.dts is None else packet.dts + lead
        if packet.dts is not None:
            if reached is not None and is_join(container, float((packet.dts + shift - reached) * stream.time_base)):
                shift = reached - packet.dts
            packet.dts += shift
            reached = packet.dts + (packet.duration or 0)
        if packet.pts is not None:
            packet.pts += shift
        yield packet


def _frames(clip: Clip, container: Any, stream: Any) -> Iterator[tuple[float, Any]]:
    """Each with its timestamp in seconds. Where only the order of decoding is stored, they take its times in turn."""
    in_turn = container.format.name in _DECODING_ORDER
    waiting: deque[int] = deque()
    for packet in _packets(clip, container, stream):
        if in_turn and packet.pts is not None:
            waiting.append(packet.pts)
        frames = packet.decode()
        # No more can be waiting than the decoder holds back; the other packets gave no picture.
        while packet.size and len(waiting) > len(frames) + stream.codec_context.reorder_depth:
            waiting.popleft()
        for frame in frames:
            if (stamp := waiting.popleft() if waiting else frame.pts) is None:
                raise InputError(f"{clip.path} has frames without times; save it as MP4")
            yield float(stamp * stream.time_base), frame


def _as_shown(grey: Array, frame: Any) -> Array:
    """Turned and mirrored by the frame's display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return grey
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    turned, across, down = (grey.T, c, b) if abs(b) > abs(a) else (grey, a, d)
    return turned[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]


def _check_length(clip: Clip, time: float) -> None:
    if time - clip.start > MAX_UTTERANCE_SECONDS:
        raise too_long(clip.path, MAX_UTTERANCE_SECONDS, CUT_INTO_WORDS)
