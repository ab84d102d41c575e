"""Decoding sound with FFmpeg, on the clock that a player shows."""

import re
import sys
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.media.containers import (
    BROADCAST,
    WHOLE,
    cut_short,
    is_join,
    opened,
    origin_of,
    picture_of,
    sound_of,
    stated_seconds,
    whole_packets,
)
from wordfuse.media.parts import Part, Window

BLOCK = 1 << 18  # samples
JITTER = 0.03  # seconds by which timestamps may run ahead of the samples; more is a gap
LANDMARK_SECONDS = 1.0
MP3_TAG = re.compile(b"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)  # with the size from there on
_BARE = "mp3", "aac"  # these have no timestamps: FFmpeg makes them up, and wrongly once the rate has changed
_MATROSKA, _CLUSTER, _VOID = b"\x1a\x45\xdf\xa3", b"\x1f\x43\xb6\x75", b"\xec\x01"  # how these elements begin
_CLUSTER_REACH = 6 << 20  # bytes; FFmpeg writes clusters of up to 5 MB

Blocks = Generator[tuple[Array, int], None, float]  # (samples, channels) and the rate; returns the time reached


@dataclass(frozen=True, slots=True)
class Landmark:
    """A packet whose time is known from decoding up to it. Timestamps alone are too coarse to find a sample."""

    time: float
    position: int  # in bytes
    stamp: float  # its own timestamp, in seconds
    shift: float  # from timestamps to the clock


def decoded(part: Part, start: float, end: float) -> Blocks:
    """From `start` to `end` in seconds, with silence in the gaps."""
    target = bisect_right(part.landmarks, start, key=lambda landmark: landmark.time) - 1
    # A decoder needs a run-up of some landmarks. A seek may land too late; the last resort is the file's beginning.
    for run_up in (count for count in (2, 8, 64) if count <= target):
        earlier, landmark = part.landmarks[target - run_up], part.landmarks[target]
        with _opened(part, _matroska_head(part, earlier.position)) as container:
            if packets := _resumed(part, container, earlier, landmark):
                return (yield from _between(_timed(part, container, packets, landmark), start, end))
    with _opened(part) as container:
        return (yield from _between(_timed(part, container, whole_packets(container, part.name), None), start, end))


def measured_seconds(part: Part, enough: float) -> float:
    """About how long it lasts, without decoding it. Measuring stops at `enough`."""
    with _opened(part) as container:
        import av

        if (stated := stated_seconds(container)) > enough:
            return stated
        stream, origin, seconds = sound_of(container), origin_of(container), 0.0
        unit = float(stream.time_base)
        if container.format.name == "flac":  # its packets are slow to tell apart
            with suppress(av.FFmpegError):
                container.seek(int(enough / unit), stream=stream)
        has_gaps = container.format.name not in BROADCAST
        for packet in container.demux(stream):
            if has_gaps and packet.pts is not None:
                seconds = max(seconds, packet.pts * unit - origin)
            if (seconds := seconds + (packet.duration or 0) * unit) > enough:
                break
        return seconds


@contextmanager
def _opened(part: Part, head: bytes = b"") -> Iterator[Any]:
    with opened(Window(part, head), part.name, "audio") as container:
        if not container.streams.audio:
            raise InputError(f"{part.name} has no sound")
        yield container


def _matroska_head(part: Part, position: int) -> bytes:
    """A Matroska file's header, and an element that tells FFmpeg to skip to the cluster that holds `position`.

    A browser's recording has no index, so FFmpeg could only reach that place by reading all that comes before it.
    """
    if part.read(0, 4) != _MATROSKA:
        return b""
    header, found, _ = part.read(0, min(position, _CLUSTER_REACH)).partition(_CLUSTER)
    nearby = max(position - _CLUSTER_REACH, 0)
    cluster = part.read(nearby, position - nearby).rfind(_CLUSTER)
    skipped = nearby + cluster - len(header) - len(_VOID) - 7
    return header + _VOID + skipped.to_bytes(7) if found and cluster >= 0 and skipped >= 0 else b""


def _resumed(part: Part, container: Any, earlier: Landmark, landmark: Landmark) -> Iterator[Any] | None:
    """The packets from the landmark on, for a decoder that has run up to it; None if the seek misses it."""
    import av

    name, stream = container.format.name, sound_of(container)
    with suppress(av.FFmpegError):
        if name in (*_BARE, *BROADCAST):  # to find a time, FFmpeg would read all that comes before it
            container.seek(earlier.position, unsupported_byte_offset=True)
        elif not name.startswith("matroska"):
            container.seek(int(earlier.stamp / stream.time_base), stream=stream)
        packets, frames = whole_packets(container, part.name), 0
        for packet in packets:
            if packet.stream is not stream:
                continue
            if packet.pos is not None and packet.pos >= landmark.position:
                return chain([packet], packets) if packet.pos == landmark.position and frames > 3 else None
            with suppress(av.InvalidDataError):
                frames += len(packet.decode())
    return None


def _timed(
    part: Part, container: Any, packets: Iterator[Any], landmark: Landmark | None
) -> Iterator[tuple[float, Any]]:
    """Each frame of sound with its time. Leaves landmarks on the way, and refuses a file that turns out to be cut."""
    import av

    name, stream = container.format.name, sound_of(container)
    clock, shift = (landmark.time, landmark.shift) if landmark else (0.0, -origin_of(container))
    is_first, position, unit = landmark is None, -1, float(stream.time_base)
    for packet in packets:
        if packet.stream is not stream:
            continue
        if packet.is_corrupt and name.startswith(("mov", "caf")) and stream.frames:  # a piped file states no count
            raise cut_short(part.name)
        if packet.pos is not None and packet.pos > position:
            if name == "mp3" and is_first:
                _check_mp3(part, packet.pos)
            position = packet.pos
            if clock >= (part.landmarks[-1].time if part.landmarks else 0) + LANDMARK_SECONDS:
                part.landmarks.append(Landmark(clock, position, (packet.pts or 0) * unit, shift))
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            if name != "mp3":  # there, a tag between two joined files spoils a packet
                raise
            frames, clock = [], clock + (packet.duration or 0) * unit
        for frame in frames:
            if frame.time is not None and name not in _BARE:
                jump = frame.time + shift - clock
                if is_first and picture_of(container) is not None:  # the picture may begin before the sound
                    clock = max(jump, 0.0)
                elif is_first or is_join(container, jump):
                    shift -= jump
                elif jump > JITTER:
                    clock += jump
            yield clock, frame
            clock, is_first = clock + frame.samples / frame.sample_rate, False


def _check_mp3(part: Part, first_packet: int) -> None:
    """FFmpeg does not tell whether a length is stated or guessed. An encoder's tag states the size."""
    before = part.read(max(first_packet - 2048, 0), min(first_packet, 2048))
    tag = MP3_TAG.search(before)
    if tag and part.size - first_packet + len(before) - tag.start() < WHOLE * int.from_bytes(tag[1]):
        raise cut_short(part.name)


def _between(frames: Iterator[tuple[float, Any]], start: float, end: float) -> Blocks:
    import av

    reached, form, to_float = 0.0, None, None
    for time, frame in frames:
        rate, channels = frame.sample_rate, frame.layout.nb_channels
        begins, first, last = round(time * rate), round(start * rate), round(min(end * rate, sys.maxsize))
        silence = min(begins, last) - max(round(reached * rate), first) if time > reached else 0
        for done in range(0, silence, BLOCK):
            yield np.zeros((min(silence - done, BLOCK), channels), np.float32), rate
        wanted = slice(max(first - begins, 0), min(last - begins, frame.samples))
        if wanted.stop > wanted.start:
            if not to_float or form != (rate, frame.layout.name, frame.format.name):
                form = rate, frame.layout.name, frame.format.name
                to_float = av.AudioResampler(format="dblp" if frame.format.name.startswith("dbl") else "fltp")
            (floats,) = to_float.resample(frame)
            yield floats.to_ndarray().T[wanted].copy(), rate
        reached = time + frame.samples / rate
        if reached >= end:
            break
    return reached
