"""Reading and writing video, as grey uint8 frames with the times that the container gives them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.settings import MAX_UTTERANCE_SECONDS, MAX_VIDEO_SIDE
from wordfuse.corpus.utterance import Clip
from wordfuse.errors import InputError

WORKING_SIDE = 800  # larger pictures are shrunk to this as they are decoded
END_TOLERANCE = 0.2  # seconds by which the picture may stop before its segment or its stated length does
SEEK_AFTER = 5.0  # a clip that starts sooner is reached by decoding
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Video:
    frames: Array  # (frames, height, width)
    times: Array  # (frames,) seconds on the clock of the file's sound


def read_video(clip: Clip) -> Video:
    """The frames that cover the clip, upright: from the last one at or before its start."""
    frames: list[Array] = []
    times: list[float] = []
    with _opened(clip) as (container, stream, origin):
        scale = min(WORKING_SIDE / max(stream.width, stream.height), 1)
        size = {"width": round(stream.width * scale), "height": round(stream.height * scale)}
        kept: list[Any] = []

        def convert() -> None:
            while kept:
                frame = kept.pop(0)
                grey = frame.to_ndarray(format="gray", interpolation="AREA", **size)
                frames.append(np.rot90(grey, round(frame.rotation / 90)))
                times.append(frame.time - origin)

        for frame in container.decode(stream):
            if frame.time is None:
                raise InputError(f"{clip.path} has frames without times; save it as MP4")
            time = frame.time - origin
            if clip.start and time <= clip.start + _ROUNDING:
                kept = [frame]
                continue
            if not times or time > times[-1]:
                kept.append(frame)
                convert()
            if clip.end is not None and time >= clip.end - _ROUNDING:
                break
            _check_length(clip, time)
        convert()
    if len(frames) < 2:
        raise InputError(f"{clip.path} has fewer than two frames for this utterance")
    return Video(np.stack(frames), np.array(times))


def check_video(clip: Clip) -> float:
    """The clip's length in seconds. It finds what is wrong with a file without decoding all of it."""
    with _opened(clip) as (container, stream, origin):
        times, decoded = [], False
        for packet in container.demux(stream):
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
            if reached < clip.end - END_TOLERANCE:
                raise InputError(f"{clip.path} ends before its segment does ({clip.start:g} to {clip.end:g} s)")
            _check_length(clip, clip.end)
            return clip.end - clip.start
        if stream.duration and reached + origin < stream.duration * stream.time_base - END_TOLERANCE:
            raise InputError(f"{clip.path} is cut short: its header promises more frames than it has")
        return float(reached - clip.start)


def write_video(path: Path, frames: Array, fps: int) -> None:
    """Grey frames without loss, as FFV1 in Matroska (`.mkv`). The same frames give the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", format="matroska", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("ffv1", rate=fps)
        stream.height, stream.width = frames.shape[1:]
        stream.pix_fmt = "gray"
        stream.codec_context.thread_count = 1
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="gray")))
        container.mux(stream.encode())


@contextmanager
def _opened(clip: Clip) -> Iterator[tuple[Any, Any, float]]:
    """The container near the clip's start, its picture stream, and the time from which clips are measured."""
    if not Path(clip.path).is_file():
        raise InputError(f"{clip.path} does not exist")
    try:
        with av.open(f"file:{clip.path}") as container:
            if not container.streams.video:
                raise InputError(f"{clip.path} has no picture")
            stream = container.streams.video[0]
            if not stream.codec_context or not 0 < max(stream.width, stream.height) <= MAX_VIDEO_SIDE:
                raise InputError(f"{clip.path} has no readable picture of up to {MAX_VIDEO_SIDE} pixels a side")
            stream.codec_context.thread_count = 1
            clock: Any = (container.streams.audio or container.streams.video)[0]
            origin = float((clock.start_time or 0) * clock.time_base)
            if clip.start > SEEK_AFTER:
                container.seek(int((origin + clip.start - 1) * av.time_base))
            yield container, stream, origin
    except av.FFmpegError as error:
        raise InputError(f"{clip.path} cannot be read as video ({error.strerror})") from error


def _check_length(clip: Clip, time: float) -> None:
    if time - clip.start > MAX_UTTERANCE_SECONDS:
        raise InputError(f"{clip.path} lasts over {MAX_UTTERANCE_SECONDS:g} s, which is the limit; cut it into words")
